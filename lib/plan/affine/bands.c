/* Groups and bands from isl's scheduler, which follows Pluto's algorithm, and the legality check.
 */
#include "plan/affine/reorder.h"

#include <isl/constraint.h>
#include <isl/id.h>
#include <isl/schedule.h>
#include <isl/schedule_node.h>
#include <isl/space.h>
#include <isl/union_map.h>
#include <isl/union_set.h>
#include <isl/val.h>

enum { MAX_COEFFICIENT = 4, MAX_SHIFT = 16, FAR = 32 };

/* The last parameter stands for "far". */
static isl_stat add_constraint(isl_constraint *constraint, void *user) {
  isl_basic_map **kept = user;
  isl_val *constant = isl_constraint_get_constant_val(constraint);
  if (isl_constraint_is_equality(constraint) == isl_bool_false &&
      isl_val_cmp_si(constant, FAR) > 0) {
    int far = isl_constraint_dim(constraint, isl_dim_param) - 1;
    constraint = isl_constraint_set_constant_si(
        isl_constraint_set_coefficient_si(constraint, isl_dim_param, far, 1), 0);
  }
  isl_val_free(constant);
  *kept = isl_basic_map_add_constraint(*kept, constraint);
  return isl_stat_ok;
}

static isl_stat add_with_far_ends(isl_basic_map *pairs, void *user) {
  isl_union_map **all = user;
  isl_id *far = isl_id_alloc(isl_basic_map_get_ctx(pairs), "far", NULL);
  pairs = isl_basic_map_remove_divs(pairs);
  pairs = isl_basic_map_align_params(pairs,
                                     isl_space_add_param_id(isl_basic_map_get_space(pairs), far));
  isl_basic_map *kept = isl_basic_map_universe(isl_basic_map_get_space(pairs));
  isl_stat status = isl_basic_map_foreach_constraint(pairs, add_constraint, &kept);
  isl_basic_map_free(pairs);
  *all = isl_union_map_add_map(*all, isl_map_from_basic_map(kept));
  return status;
}

/* The scheduler sees one parameter in place of the ends of long loops. They make no difference to a
 * good schedule, and they are what makes its numbers grow. */
static isl_schedule *run_scheduler(const ld_reorderer *r, bool fuse) {
  isl_options_set_schedule_max_coefficient(r->isl, MAX_COEFFICIENT);
  isl_options_set_schedule_max_constant_term(r->isl, MAX_SHIFT);
  isl_options_set_schedule_maximize_band_depth(r->isl, true);
  isl_options_set_schedule_maximize_coincidence(r->isl, true);
  isl_options_set_schedule_serialize_sccs(r->isl, !fuse);
  isl_union_set *domain = isl_union_set_empty_ctx(r->isl);
  isl_union_map *dependences = isl_union_map_empty_ctx(r->isl);
  LD_EACH (statement, r->statements) {
    domain = isl_union_set_add_set(domain, isl_set_copy(statement->domain));
    for (int k = 0; k < r->statements.count; k++)
      if (statement->to[k])
        isl_map_foreach_basic_map(statement->to[k], add_with_far_ends, &dependences);
  }
  dependences = isl_union_map_coalesce(dependences);
  isl_schedule_constraints *constraints = isl_schedule_constraints_on_domain(domain);
  constraints = isl_schedule_constraints_set_validity(constraints, isl_union_map_copy(dependences));
  constraints =
      isl_schedule_constraints_set_coincidence(constraints, isl_union_map_copy(dependences));
  constraints = isl_schedule_constraints_set_proximity(constraints, dependences);
  return isl_schedule_constraints_compute_schedule(constraints);
}

typedef struct {
  ld_algebra *algebra;
  const ld_affine *statement;
  const ld_poly *row;
} row_reader;

static isl_stat read_piece(isl_set *where, isl_aff *function, void *user) {
  row_reader *reader = user;
  ld_algebra *algebra = reader->algebra;
  const ld_poly *row = ld_from_number(algebra, isl_aff_get_constant_val(function));
  for (int d = 0; d < reader->statement->depth; d++) {
    const ld_poly *factor =
        ld_from_number(algebra, isl_aff_get_coefficient_val(function, isl_dim_in, d));
    row = ld_add(algebra, row, ld_mul(algebra, factor, reader->statement->axis[d]->poly));
  }
  for (int k = 0; k < isl_set_dim(where, isl_dim_param); k++) {
    isl_id *id = isl_set_get_dim_id(where, isl_dim_param, (unsigned)k);
    const ld_poly *factor =
        ld_from_number(algebra, isl_aff_get_coefficient_val(function, isl_dim_param, k));
    if (isl_id_get_user(id))
      row = ld_add(algebra, row, ld_mul(algebra, factor, isl_id_get_user(id)));
    isl_id_free(id);
  }
  reader->row = row;
  isl_set_free(where);
  isl_aff_free(function);
  return isl_stat_ok;
}

/* Any row would do, since the schedule is checked afterwards. */
static const ld_poly *read_row(const ld_reorderer *r, isl_multi_union_pw_aff *band, int k,
                               const ld_affine *statement) {
  isl_union_pw_aff *all = isl_multi_union_pw_aff_get_at(band, k);
  isl_space *space = isl_space_add_dims(isl_space_from_domain(isl_set_get_space(statement->domain)),
                                        isl_dim_out, 1);
  isl_pw_aff *own = isl_union_pw_aff_extract_pw_aff(all, space);
  row_reader reader = {r->algebra, statement, NULL};
  isl_pw_aff_foreach_piece(own, read_piece, &reader);
  isl_pw_aff_free(own);
  isl_union_pw_aff_free(all);
  return reader.row ? reader.row : r->algebra->zero;
}

static bool moves_along(ld_reorderer *r, const ld_group *group, int k, ld_direction direction) {
  LD_EACH (source, group->members)
    LD_EACH (sink, group->members) {
      isl_map *pairs = source->statement->to[sink->statement->index];
      if (pairs && ld_any_pair(r, pairs, source->statement, source->row[k], direction,
                               sink->statement, sink->row[k]))
        return true;
    }
  return false;
}

bool ld_has_parallel_row(const ld_group *group) {
  for (int k = 0; k < group->rows; k++)
    if (group->parallel[k])
      return true;
  return false;
}

static void add_group(ld_reorderer *r, __isl_keep isl_schedule_node *node, ld_schedule *schedule) {
  bool is_band = isl_schedule_node_get_type(node) == isl_schedule_node_band;
  isl_multi_union_pw_aff *band = is_band ? isl_schedule_node_band_get_partial_schedule(node) : NULL;
  isl_union_set *domain = isl_schedule_node_get_domain(node);
  ld_group group = {.rows = is_band ? isl_schedule_node_band_n_member(node) : 0};
  if (group.rows > 1 && isl_schedule_node_band_get_permutable(node) != isl_bool_true)
    group.rows = 1;
  group.rows = group.rows > LD_MAX_BAND ? LD_MAX_BAND : group.rows;
  LD_EACH (statement, r->statements) {
    isl_space *space = isl_set_get_space(statement->domain);
    if (isl_union_set_contains(domain, space) == isl_bool_true) {
      ld_member member = {.statement = statement};
      for (int k = 0; k < group.rows; k++)
        member.row[k] = read_row(r, band, k, statement);
      LD_PUSH(r->algebra->arena, group.members, member);
    }
    isl_space_free(space);
  }
  for (int k = 0; k < group.rows; k++)
    group.parallel[k] = !moves_along(r, &group, k, LD_LESS);
  if (group.members.count)
    LD_PUSH(r->algebra->arena, schedule->groups, group);
  isl_union_set_free(domain);
  isl_multi_union_pw_aff_free(band);
}

static void add_groups(ld_reorderer *r, __isl_take isl_schedule_node *node, ld_schedule *schedule) {
  enum isl_schedule_node_type type = isl_schedule_node_get_type(node);
  if (type == isl_schedule_node_band || type == isl_schedule_node_leaf)
    add_group(r, node, schedule);
  else
    for (int k = 0; k < isl_schedule_node_n_children(node); k++)
      add_groups(r, isl_schedule_node_get_child(node, k), schedule);
  isl_schedule_node_free(node);
}

bool ld_find_bands(ld_reorderer *r, bool fuse, ld_schedule *schedule) {
  isl_schedule *tree = run_scheduler(r, fuse);
  bool found = tree != NULL;
  if (found)
    add_groups(r, isl_schedule_get_root(tree), schedule);
  isl_schedule_free(tree);
  return found && schedule->groups.count;
}

static bool is_in_order(ld_reorderer *r, const ld_member *source, const ld_member *sink) {
  isl_map *pairs = isl_map_copy(source->statement->to[sink->statement->index]);
  bool ordered = true;
  for (int k = 0; ordered && isl_map_is_empty(pairs) != isl_bool_true; k++) {
    if (k == source->order.count || k == sink->order.count) {
      ordered = false;
      break;
    }
    const ld_poly *earlier = source->order.items[k], *later = sink->order.items[k];
    ordered =
        !ld_any_pair(r, pairs, source->statement, earlier, LD_GREATER, sink->statement, later);
    pairs = ld_pairs_where(r, pairs, source->statement, earlier, LD_EQUAL, sink->statement, later);
  }
  isl_map_free(pairs);
  return ordered;
}

static bool is_legal_group(ld_reorderer *r, const ld_group *group) {
  for (int k = 0; k < group->rows; k++)
    if (moves_along(r, group, k, LD_GREATER))
      return false;
  LD_EACH (source, group->members)
    LD_EACH (sink, group->members)
      if (source->statement->to[sink->statement->index] && source->part >= sink->part &&
          (source->part > sink->part || !is_in_order(r, source, sink)))
        return false;
  return true;
}

bool ld_is_legal(ld_reorderer *r, const ld_schedule *schedule) {
  int *group_of = LD_NEW_ARRAY(r->algebra->arena, int, r->statements.count);
  for (int g = 0; g < schedule->groups.count; g++) {
    LD_EACH (member, schedule->groups.items[g].members)
      group_of[member->statement->index] = g + 1;
    if (!is_legal_group(r, &schedule->groups.items[g]))
      return false;
  }
  LD_EACH (source, r->statements) {
    if (!group_of[source->index] && isl_set_is_empty(source->domain) != isl_bool_true)
      return false;
    for (int sink = 0; sink < r->statements.count; sink++)
      if (source->to[sink] && group_of[source->index] > group_of[sink])
        return false;
  }
  return true;
}
