/* Turns the order within a tile into loops, with isl's code generator. */
#include "plan/affine/reorder.h"

#include <isl/ast_build.h>
#include <isl/id.h>
#include <isl/union_map.h>

typedef struct {
  ld_reorderer *r;
  const ld_group *group;
  const ld_symbol *variables[LD_MAX_ORDER];
  bool failed;
} reader;

static const ld_poly *expression(const reader *in, __isl_take isl_ast_expr *e) {
  return ld_from_expression(in->r->algebra, e);
}

static ld_step *read_node(reader *in, __isl_take isl_ast_node *node);

static ld_step *read_call(reader *in, __isl_keep isl_ast_node *node) {
  ld_algebra *algebra = in->r->algebra;
  isl_ast_expr *call = isl_ast_node_user_get_expr(node), *callee = isl_ast_expr_op_get_arg(call, 0);
  isl_id *id = isl_ast_expr_id_get_id(callee);
  const ld_affine *statement = isl_id_get_user(id);
  ld_step *step =
      statement ? ld_new_step(algebra, (ld_step){LD_ASSIGN, .assignment = statement->assignment})
                : NULL;
  for (int d = 0; step && d < ld_depth_of(step->assignment->at.loop); d++)
    step->counters[d] = statement->counter[d];
  for (int axis = 0; step && axis < statement->depth; axis++) {
    const ld_poly *value = expression(in, isl_ast_expr_op_get_arg(call, axis + 1));
    for (int d = 0; d < ld_depth_of(step->assignment->at.loop); d++)
      step->counters[d] = ld_substitute(algebra, step->counters[d], statement->axis[axis], value);
  }
  in->failed |= !step;
  isl_id_free(id);
  isl_ast_expr_free(callee);
  isl_ast_expr_free(call);
  return step;
}

/* The member whose innermost loop this is, or NULL. */
static const ld_member *innermost_of(const reader *in, const ld_symbol *variable,
                                     const ld_step *body) {
  LD_EACH (member, in->group->members)
    if (body && body->kind == LD_ASSIGN && body->assignment == member->statement->assignment)
      return member->order.count && variable == in->variables[member->order.count - 1] ? member
                                                                                       : NULL;
  return NULL;
}

static ld_step *read_for(reader *in, __isl_keep isl_ast_node *node) {
  ld_algebra *algebra = in->r->algebra;
  const ld_symbol *variable = ld_as_symbol(expression(in, isl_ast_node_for_get_iterator(node)));
  const ld_poly *from = expression(in, isl_ast_node_for_get_init(node));
  ld_step *body = read_node(in, isl_ast_node_for_get_body(node));
  if (!variable || isl_ast_node_for_is_degenerate(node) == isl_bool_true) {
    in->failed |= !variable;
    return ld_let(algebra, variable, from, body);
  }
  /* By default isl writes the test as `variable <= bound` or `variable < bound`. */
  isl_ast_expr *test = isl_ast_node_for_get_cond(node);
  enum isl_ast_expr_op_type type = isl_ast_expr_op_get_type(test);
  in->failed |= (type != isl_ast_expr_op_le && type != isl_ast_expr_op_lt) ||
                expression(in, isl_ast_expr_op_get_arg(test, 0)) != variable->poly;
  const ld_poly *to = ld_plus(algebra, expression(in, isl_ast_expr_op_get_arg(test, 1)),
                              -(type == isl_ast_expr_op_lt));
  isl_ast_expr_free(test);
  ld_step *loop =
      ld_for(algebra, variable, from, to, expression(in, isl_ast_node_for_get_inc(node)), body);
  const ld_member *member = innermost_of(in, variable, body);
  loop->independent = member && member->innermost >= 0 && member->independent;
  loop->is_diagonal = member && member->diagonal;
  return loop;
}

static ld_step *read_block(reader *in, __isl_keep isl_ast_node *node) {
  isl_ast_node_list *children = isl_ast_node_block_get_children(node);
  ld_step *all = NULL;
  in->failed |= !children;
  for (int k = 0; k < isl_ast_node_list_size(children); k++)
    all = ld_then(in->r->algebra, all, read_node(in, isl_ast_node_list_get_at(children, k)));
  isl_ast_node_list_free(children);
  return all;
}

static ld_step *read_if(reader *in, __isl_keep isl_ast_node *node) {
  const ld_poly *condition = expression(in, isl_ast_node_if_get_cond(node));
  ld_step *body = read_node(in, isl_ast_node_if_get_then_node(node));
  bool has_else = isl_ast_node_if_has_else_node(node) == isl_bool_true;
  return ld_if(in->r->algebra, condition, body,
               has_else ? read_node(in, isl_ast_node_if_get_else_node(node)) : NULL);
}

static ld_step *read_node(reader *in, isl_ast_node *node) {
  ld_step *step = NULL;
  switch (isl_ast_node_get_type(node)) {
  case isl_ast_node_for:
    step = read_for(in, node);
    break;
  case isl_ast_node_if:
    step = read_if(in, node);
    break;
  case isl_ast_node_block:
    step = read_block(in, node);
    break;
  case isl_ast_node_user:
    step = read_call(in, node);
    break;
  default:
    in->failed = true;
  }
  isl_ast_node_free(node);
  return step;
}

ld_step *ld_steps_for_part(ld_reorderer *r, const ld_group *group, int part, const ld_tile *tile) {
  reader in = {r, .group = group};
  int length = 1;
  LD_EACH (member, group->members)
    length = member->part == part && member->order.count > length ? member->order.count : length;
  r->failed |= length > LD_MAX_ORDER;
  if (r->failed)
    return NULL;
  isl_union_map *order = isl_union_map_empty_ctx(r->isl);
  LD_EACH (member, group->members) {
    const ld_poly *rows[LD_MAX_ORDER];
    for (int k = 0; k < length; k++)
      rows[k] = k < member->order.count ? member->order.items[k] : r->algebra->zero;
    if (member->part == part)
      order = isl_union_map_add_map(
          order, isl_map_intersect_domain(ld_map_to(r, member->statement, rows, length),
                                          ld_instances_in(r, group, member, tile)));
  }
  isl_id_list *iterators = isl_id_list_alloc(r->isl, length);
  for (int k = 0; k < length; k++) {
    in.variables[k] = ld_new_variable(r->algebra);
    iterators =
        isl_id_list_add(iterators, isl_id_alloc(r->isl, ld_format(r->algebra->arena, "c%d", k),
                                                (void *)in.variables[k]->poly));
  }
  isl_ast_build *build = isl_ast_build_set_iterators(
      isl_ast_build_from_context(ld_tile_context(r, group, tile)), iterators);
  ld_step *steps = read_node(&in, isl_ast_build_node_from_schedule_map(build, order));
  isl_ast_build_free(build);
  r->failed |= in.failed;
  return steps;
}
