/* The steps that cover a tile with the microkernels that jam.c has chosen. */
#include "model/lifter.h"
#include "plan/affine/jam.h"

enum { VECTORS = 2, MAX_HEIGHT = 8, STRIP_ROWS = 128 };
/* A transposed kernel has as many rows as this has elements. */
enum { CACHE_LINE = 64 };

/* The instances that kernels are given, as a range of each axis. */
typedef struct {
  const ld_poly *low[LD_MAX_DEPTH], *high[LD_MAX_DEPTH];
} box;

static box box_in(const ld_reorderer *r, const ld_group *group, const ld_member *member,
                  const ld_tile *tile) {
  ld_algebra *algebra = r->algebra;
  const ld_affine *s = member->statement;
  box b = {0};
  for (int axis = 0; axis < s->depth; axis++) {
    b.low[axis] = ld_least(r, s, s->axis[axis]->poly);
    b.high[axis] = ld_most(r, s, s->axis[axis]->poly);
    int k = ld_row_of(r, group, member, axis);
    if (k < 0 || !group->size[k])
      continue;
    const ld_poly *shift = ld_sub(algebra, member->row[k], s->axis[axis]->poly);
    b.low[axis] = ld_max(algebra, b.low[axis], ld_sub(algebra, tile->low[k]->poly, shift));
    b.high[axis] = ld_min(algebra, b.high[axis], ld_sub(algebra, tile->high[k]->poly, shift));
  }
  return b;
}

/* A linear condition holds in all of a box if it does at the worst corner. */
static const ld_poly *is_full(ld_algebra *algebra, const ld_affine *s, const box *b) {
  const ld_poly *full = algebra->one;
  for (int axis = 0; axis < s->depth; axis++)
    full = ld_and(algebra, full, ld_at_most(algebra, b->low[axis], b->high[axis]));
  LD_EACH_CONJUNCT (part, s->condition) {
    const ld_poly *p = part->depth ? ld_as_symbol(part)->operand[0] : NULL, *worst = p;
    for (int axis = 0; p && axis < s->depth; axis++) {
      bool rises = ld_constant_term(ld_divide(algebra, p, s->axis[axis]->poly).quotient) > 0;
      worst = ld_substitute(algebra, worst, s->axis[axis], rises ? b->low[axis] : b->high[axis]);
    }
    full = ld_and(algebra, full, p ? ld_nonnegative(algebra, worst) : part);
  }
  return full;
}

/* The tiles in which something else gets in the way: another statement of the part, or a read of a
 * cell that the tile writes. */
static isl_set *disturbed_tiles(ld_reorderer *r, const ld_group *group, const ld_member *member,
                                const ld_tile *tile) {
  const ld_affine *s = member->statement;
  isl_set *tiles = isl_set_empty(isl_set_get_space(r->context));
  LD_EACH (other, group->members)
    if (other != member && other->part == member->part)
      tiles = isl_set_union(tiles, isl_set_params(ld_instances_in(r, group, other, tile)));
  LD_EACH (cell, s->assignment->reads) {
    if (cell->access->base != ld_target_cell(s)->access->base || ld_is_target(s, cell))
      continue;
    isl_set *read =
        isl_set_apply(ld_instances_in(r, group, member, tile), ld_access_map(r, s, cell));
    isl_set *written = isl_set_apply(ld_instances_in(r, group, member, tile),
                                     ld_access_map(r, s, ld_target_cell(s)));
    tiles = isl_set_union(tiles, isl_set_params(isl_set_intersect(read, written)));
  }
  return isl_set_remove_divs(tiles);
}

bool ld_kernels_apply(ld_reorderer *r, const ld_group *group, const ld_member *member) {
  ld_algebra *algebra = r->algebra;
  if (!group->size[0])
    return false;
  ld_tile tile = ld_new_tile(algebra, group);
  /* Tiles with instances at two opposite corners, some way apart. */
  const ld_poly *corners[] = {algebra->one, algebra->one};
  for (int k = 0; k < group->rows; k++) {
    corners[0] = ld_and(algebra, corners[0], ld_equal(algebra, member->row[k], tile.low[k]->poly));
    corners[1] = ld_and(algebra, corners[1], ld_equal(algebra, member->row[k], tile.high[k]->poly));
    corners[1] =
        ld_and(algebra, corners[1],
               ld_below(algebra, ld_plus(algebra, tile.low[k]->poly, 1), tile.high[k]->poly));
  }
  isl_set *tiles = isl_set_copy(r->context);
  for (int k = 0; k < 2; k++)
    tiles = isl_set_intersect(tiles, isl_set_params(isl_set_intersect(
                                         isl_set_copy(member->statement->domain),
                                         ld_instances_where(r, member->statement, corners[k]))));
  isl_set *disturbed = disturbed_tiles(r, group, member, &tile);

  bool apply = isl_set_is_subset(tiles = isl_set_remove_divs(tiles), disturbed) == isl_bool_false;
  isl_set_free(tiles);
  isl_set_free(disturbed);
  return apply;
}

const ld_poly *ld_kernel_condition(ld_reorderer *r, const ld_group *group, const ld_member *member,
                                   const ld_tile *tile) {
  box b = box_in(r, group, member, tile);
  const ld_poly *disturbed =
      ld_tile_condition(r, group, tile, disturbed_tiles(r, group, member, tile));
  return ld_and(r->algebra, is_full(r->algebra, member->statement, &b),
                ld_not(r->algebra, disturbed));
}

typedef struct {
  ld_reorderer *r;
  const ld_group *group;
  const ld_member *member;
  box box;

  const ld_symbol *variables[LD_MAX_DEPTH];
  ld_step pattern; /* What all its kernels have in common. */
} generator;

static ld_step *over_axis(const generator *g, int axis, ld_step *body) {
  return ld_for(g->r->algebra, g->variables[axis], g->box.low[axis], g->box.high[axis],
                g->r->algebra->one, body);
}

static bool is_in_kernel(const generator *g, int axis) {
  const ld_affine *s = g->member->statement;
  return g->member->packs_strips ? axis == ld_last_sweep(g->r, s) : ld_is_sweep(g->r, s, axis);
}

static ld_step *over_sweeps(const generator *g, ld_step *body) {
  for (int axis = g->member->statement->depth - 1; axis >= 0; axis--)
    if (is_in_kernel(g, axis))
      body = over_axis(g, axis, body);
  return body;
}

/* Covers the axis from `*from` on with as many strips of `size` as fit, and moves `*from` past
 * them. */
static ld_step *in_strips(const generator *g, int axis, const ld_poly **from, int size,
                          ld_step *body) {
  ld_algebra *algebra = g->r->algebra;
  const ld_poly *step = ld_constant(algebra, size), *high = g->box.high[axis];
  ld_step *loop =
      ld_for(algebra, g->variables[axis], *from, ld_plus(algebra, high, 1 - size), step, body);
  const ld_poly *extent = ld_plus(algebra, ld_sub(algebra, high, g->box.low[axis]), 1);
  *from = ld_sub(algebra, ld_plus(algebra, high, 1), ld_mod(algebra, extent, step));
  return loop;
}

static int usual_height(const ld_reorderer *r) {
  int height = r->settings->machine.vector_registers / 2 / VECTORS;
  return height > MAX_HEIGHT ? MAX_HEIGHT : height < 4 ? 2 : height & ~3;
}

/* Is it made of values from before the nest, and of reads that all lanes share? */
static bool is_row_constant(const ld_reorderer *r, const ld_member *member,
                            const ld_operand *operand, int *fuel) {
  const ld_affine *s = member->statement;
  bool is =
      (*fuel)-- > 0 && (operand->kind == LD_GIVEN || operand->kind == LD_APPLIED ||
                        (operand->kind == LD_READ && !ld_is_target(s, &operand->cell) &&
                         ld_locality_along(r, s, &operand->cell, member->across) == LD_STILL));
  for (int k = 0; is && k < operand->count; k++)
    is = is_row_constant(r, member, operand->operands[k], fuel);
  return is;
}

/* Among the operands of the statement's last operation, or of theirs; NULL if there is none. */
static const ld_operand *find_factor(const ld_reorderer *r, const ld_member *member,
                                     const ld_operand *operand, bool is_added, int depth) {
  enum { LARGEST = 12 };
  const ld_operand *found = NULL;
  if (operand->kind != LD_APPLIED || !depth)
    return NULL;
  /* A product that may yet be fused must stay with its sum. */
  bool may_fuse = is_added && ld_opcode(operand->value) == LLVMFMul &&
                  LLVMGetFastMathFlags(operand->value) & LLVMFastMathAllowContract;
  if (!may_fuse && !LLVMIsACmpInst(operand->value) &&
      is_row_constant(r, member, operand, &(int){LARGEST}))
    return operand;
  for (int k = 0; !found && k < operand->count; k++)
    found = find_factor(r, member, operand->operands[k], ld_opcode(operand->value) != LLVMFMul,
                        depth - 1);
  return found;
}

static const ld_operand *factor_of(const ld_reorderer *r, const ld_member *member) {
  return find_factor(r, member, member->statement->assignment->stores.items[0].value, false, 3);
}

/* Does the operation take its operands straight from memory? */
static bool needs_no_register(const ld_reorderer *r, const ld_member *member,
                              const ld_operand *operand, const ld_operand *but) {
  bool needs_none = true;
  for (int k = 0; k < operand->count; k++) {
    const ld_operand *own = operand->operands[k];
    needs_none &= own == but || own->kind == LD_READ || own == factor_of(r, member) ||
                  LLVMIsAFunction(own->value);
  }
  return needs_none;
}

/* Only one fused multiply-add leaves the registers for that. */
bool ld_wants_wide_kernels(const ld_reorderer *r, const ld_member *member) {
  const ld_operand *sum = member->statement->assignment->stores.items[0].value, *product = NULL;
  ld_lifter *lifter = r->plan->nest->lifter;
  for (int k = 0; k < sum->count && ld_opcode(sum->value) == LLVMFAdd; k++)
    if (sum->operands[k]->kind == LD_APPLIED && ld_opcode(sum->operands[k]->value) == LLVMFMul &&
        LLVMGetFastMathFlags(sum->value) & LLVMFastMathAllowContract)
      product = sum->operands[k];
  return usual_height(r) == MAX_HEIGHT / 2 && sum->kind == LD_APPLIED &&
         (product ? needs_no_register(r, member, product, NULL)
                  : ld_is_intrinsic(sum->value, "fmuladd")) &&
         needs_no_register(r, member, sum, product) &&
         ld_fuses(lifter->program, lifter->root->function, LLVMTypeOf(sum->value));
}

int ld_kernel_width(const ld_reorderer *r, const ld_member *member) {
  return (VECTORS + member->is_wide) * ld_lanes_of(r, member->statement);
}

/* All rows of one strip of columns. */
static ld_step *column(const generator *g, int vectors, int lanes, const ld_poly *overlap) {
  ld_algebra *algebra = g->r->algebra;
  int height =
      g->member->across < 0 || (g->member->is_wide && overlap) ? MAX_HEIGHT : usual_height(g->r);
  ld_step kernel = g->pattern, *steps = NULL;
  kernel.overlap = overlap;
  kernel.vectors = vectors;
  kernel.lanes = lanes;
  if (kernel.buffers.count) {
    kernel.kind = LD_PACK;
    steps = over_sweeps(g, ld_new_step(algebra, kernel));
  }
  kernel.kind = LD_MICROKERNEL;
  kernel.body = over_sweeps(g, NULL);
  kernel.height = 1;
  if (g->member->down < 0)
    return ld_new_step(algebra, kernel);
  const ld_poly *from = g->box.low[g->member->down];
  for (kernel.height = height; kernel.height; kernel.height = kernel.height > 1)
    steps =
        ld_then(algebra, steps,
                in_strips(g, g->member->down, &from, kernel.height, ld_new_step(algebra, kernel)));
  return steps;
}

/* The columns from `from` on, a vector at a time from the last. That one is moved back until it
 * fits, so it computes some lanes of the one before it, from the same values as that will. */
static ld_step *last_columns(const generator *g, const ld_poly *from) {
  ld_algebra *algebra = g->r->algebra;
  int axis = g->member->across, lanes = ld_lanes_of(g->r, g->member->statement);
  const ld_poly *high = g->box.high[axis], *latest = ld_plus(algebra, high, 1 - lanes);
  const ld_poly *last = ld_div(algebra, ld_sub(algebra, high, from), ld_constant(algebra, lanes));
  const ld_symbol *number = ld_new_variable(algebra), *start = ld_new_variable(algebra);
  ld_step *vectors = column(g, 1, lanes, ld_sub(algebra, start->poly, g->variables[axis]->poly));
  vectors = ld_let(algebra, g->variables[axis], ld_min(algebra, start->poly, latest), vectors);
  vectors =
      ld_let(algebra, start,
             ld_add(algebra, from, ld_times(algebra, ld_sub(algebra, last, number->poly), lanes)),
             vectors);
  vectors = ld_if(algebra, ld_at_most(algebra, from, high),
                  ld_for(algebra, number, algebra->zero, last, algebra->one, vectors), NULL);
  return ld_if(algebra, ld_at_most(algebra, g->box.low[axis], latest), vectors,
               over_axis(g, axis, column(g, 1, 1, NULL)));
}

static ld_step *transposed_rows(const generator *g) {
  ld_algebra *algebra = g->r->algebra;
  int axis = g->member->down, lanes = ld_transposed_lanes(g->r, g->member->statement);
  int rows = CACHE_LINE / LD_TRANSPOSED_BYTES * g->member->transposed;
  const int shapes[][2] = {{rows / lanes, lanes}, {1, lanes}, {1, 1}};
  const ld_poly *from = g->box.low[axis];
  ld_step *steps = NULL;
  for (int k = 0; k < LD_COUNT(shapes); k++) {
    ld_step kernel = g->pattern;
    kernel.kind = LD_MICROKERNEL;
    kernel.across = g->variables[axis];
    kernel.height = 1;
    kernel.vectors = shapes[k][0];
    kernel.lanes = shapes[k][1];
    kernel.transposed = kernel.lanes > 1 ? g->member->transposed : 0;
    kernel.body = over_sweeps(g, NULL);
    steps = ld_then(
        algebra, steps,
        in_strips(g, axis, &from, kernel.vectors * kernel.lanes, ld_new_step(algebra, kernel)));
  }
  return steps;
}

static void add_buffers(generator *g, int sweep) {
  const ld_member *member = g->member;
  const ld_affine *s = member->statement;
  LD_EACH (cell, s->assignment->reads) {
    if (g->pattern.buffers.count == LD_MAX_BUFFERS ||
        !ld_is_shared_by_rows(g->r, s, cell, member->down, member->across))
      continue;
    ld_buffer *buffer = LD_NEW(g->r->algebra->arena, ld_buffer);
    *buffer =
        (ld_buffer){cell,
                    member->packs_strips ? STRIP_ROWS
                                         : g->group->size[ld_row_of(g->r, g->group, member, sweep)],
                    ld_kernel_width(g->r, member),
                    ld_sub(g->r->algebra, g->variables[sweep]->poly, g->box.low[sweep])};
    LD_PUSH(g->r->algebra->arena, g->pattern.buffers, buffer);
  }
}

/* Returns the loops that compute it; NULL if there is none. */
static ld_step *add_factor(generator *g, int sweep) {
  enum { MOST_ELEMENTS = 1 << 16, ALIGNMENT = 8 };
  ld_algebra *algebra = g->r->algebra;
  int down = g->member->down, row = ld_row_of(g->r, g->group, g->member, down);
  ld_factor *f = LD_NEW(algebra->arena, ld_factor);
  f->operand = factor_of(g->r, g->member);
  f->rows = row < 0 ? 0 : (g->group->size[row] + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  f->columns = g->group->size[ld_row_of(g->r, g->group, g->member, sweep)];
  const ld_poly *rows = ld_sub(algebra, g->variables[down]->poly, g->box.low[down]);
  f->index = ld_add(algebra, ld_times(algebra, rows, f->columns),
                    ld_sub(algebra, g->variables[sweep]->poly, g->box.low[sweep]));
  if (!f->operand || !f->rows || f->rows * f->columns > MOST_ELEMENTS ||
      !ld_plus(algebra, f->index, 1))
    return NULL;
  g->pattern.factor = f;
  ld_step step = g->pattern;
  step.kind = LD_FACTOR;
  return over_axis(g, down, over_axis(g, sweep, ld_new_step(algebra, step)));
}

bool ld_packs(const ld_reorderer *r, const ld_group *group, const ld_member *member) {
  return member->jammed && member->down >= 0 && member->across >= 0 &&
         ld_can_pack(r, group, member);
}

ld_step *ld_steps_for_kernels(ld_reorderer *r, const ld_group *group, const ld_member *member,
                              const ld_tile *tile) {
  ld_algebra *algebra = r->algebra;
  const ld_affine *s = member->statement;
  generator g = {r, group, member, box_in(r, group, member, tile),
                 .pattern = {.assignment = s->assignment}};
  for (int axis = 0; axis < s->depth; axis++)
    g.variables[axis] = ld_new_variable(algebra);
  for (int d = 0; d < ld_depth_of(s->assignment->at.loop); d++) {
    g.pattern.counters[d] = s->counter[d];
    for (int axis = 0; axis < s->depth; axis++)
      g.pattern.counters[d] =
          ld_substitute(algebra, g.pattern.counters[d], s->axis[axis], g.variables[axis]->poly);
  }
  g.pattern.down = member->down < 0 ? NULL : g.variables[member->down];
  ld_step *steps = NULL;
  if (member->across < 0) {
    steps = member->transposed ? transposed_rows(&g) : column(&g, 1, 1, NULL);
  } else {
    g.pattern.across = g.variables[member->across];
    int sweep = ld_last_sweep(r, s);
    const ld_poly *first = g.box.low[sweep], *last = g.box.high[sweep];
    const ld_symbol *strip = ld_new_variable(algebra);
    if (member->packs_strips) {

      g.box.low[sweep] = strip->poly;
      g.box.high[sweep] = ld_min(algebra, last, ld_plus(algebra, strip->poly, STRIP_ROWS - 1));
    }
    if (member->packs_strips || ld_packs(r, group, member))
      add_buffers(&g, sweep);
    ld_step *factors = ld_packs(r, group, member) ? add_factor(&g, sweep) : NULL;
    int lanes = ld_lanes_of(r, s);
    int width = ld_kernel_width(r, member);
    const ld_poly *from = g.box.low[member->across];
    steps = in_strips(&g, member->across, &from, width, column(&g, width / lanes, lanes, NULL));
    steps = ld_then(algebra, factors, ld_then(algebra, last_columns(&g, from), steps));
    if (member->packs_strips)
      steps = ld_for(algebra, strip, first, last, ld_constant(algebra, STRIP_ROWS), steps);
  }
  for (int axis = s->depth - 1; axis >= 0; axis--)
    if (axis != member->down && axis != member->across && !is_in_kernel(&g, axis))
      steps = over_axis(&g, axis, steps);
  return steps;
}
