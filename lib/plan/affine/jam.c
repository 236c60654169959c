/* Unroll-and-jam, for a statement that updates one cell again and again.
 *
 * The axes along which that cell stays put are its sweeps; each cell must see them in order, but
 * different cells are free. So a microkernel keeps some rows of a few vectors in registers
 * while the sweeps run once for all of them. Reads that every row shares are packed side by side.
 */
#include "cost/vectors.h"
#include "plan/affine/reorder.h"

enum { VECTORS = 2, MAX_HEIGHT = 8, MAX_BUFFERS = 2, STRIP_ROWS = 128 };
/* A transposed kernel has as many rows as a cache line has elements, in vectors no wider than this.
 */
enum { CACHE_LINE = 64, WIDEST_TRANSPOSED = 32, MOST_TRANSPOSED_OPERATIONS = 24 };

static const ld_cell *target_of(const ld_affine *statement) {
  return &statement->assignment->stores.items[0].cell;
}

static bool is_target(const ld_affine *statement, const ld_cell *cell) {
  const ld_cell *target = target_of(statement);
  return cell->access->base == target->access->base && cell->offset == target->offset &&
         cell->size == target->size && ld_same_type(cell->access, target->access);
}

/* The row that is the axis plus an invariant, or -1. */
static int row_of(const ld_reorderer *r, const ld_group *group, const ld_member *member, int axis) {
  for (int k = 0; k < group->rows; k++)
    if (ld_is_invariant(ld_sub(r->algebra, member->row[k], member->statement->axis[axis]->poly)))
      return k;
  return -1;
}

/* Is each tile a box of the axes, in which all but the sweeps lead to different cells? */
static bool has_boxes(ld_reorderer *r, const ld_group *group, const ld_member *member) {
  const ld_affine *s = member->statement;
  int rows = 0;
  isl_map *cells = ld_access_map(r, s, target_of(s));
  for (int axis = s->depth - 1; axis >= 0; axis--) {
    rows += row_of(r, group, member, axis) >= 0;
    if (ld_is_sweep(r, s, axis))
      cells = isl_map_project_out(cells, isl_dim_in, (unsigned)axis, 1);
  }
  bool fits = rows == group->rows && isl_map_is_injective(cells) == isl_bool_true;
  isl_map_free(cells);
  LD_EACH_CONJUNCT (part, s->condition) {
    const ld_symbol *atom = ld_as(part, LD_NONNEGATIVE);
    for (int t = 0; atom && t < atom->operand[0]->count; t++) {
      const ld_term *term = &atom->operand[0]->terms[t];
      fits &= !ld_term_depth(term) || (term->degree == 1 && term->factor[0]->kind == LD_COUNTER);
    }
    fits &= atom || !part->depth;
  }
  return fits;
}

/* Would all rows of a kernel read the same, and each lane something else? */
static bool is_shared_by_rows(const ld_reorderer *r, const ld_affine *s, const ld_cell *cell,
                              int down, int across) {
  return ld_locality_along(r, s, cell, down) == LD_STILL &&
         ld_locality_along(r, s, cell, across) != LD_STILL;
}

static int count_sweeps(const ld_reorderer *r, const ld_affine *s) {
  int count = 0;
  for (int axis = 0; axis < s->depth; axis++)
    count += ld_is_sweep(r, s, axis);
  return count;
}

/* A buffer has a row for each iteration of the one sweep, so that has to be cut by the tiles. */
static bool can_pack(const ld_reorderer *r, const ld_group *group, const ld_member *member) {
  const ld_affine *s = member->statement;
  bool can = count_sweeps(r, s) == 1 && !(r->settings->disabled & LD_PACKED);
  for (int axis = 0; axis < s->depth; axis++)
    can &= !ld_is_sweep(r, s, axis) || row_of(r, group, member, axis) >= 0;
  return can;
}

static int last_sweep(const ld_reorderer *r, const ld_affine *s) {
  int sweep = s->depth - 1;
  while (!ld_is_sweep(r, s, sweep))
    sweep--;
  return sweep;
}

/* Of several sweeps, a kernel that has to pack takes only a strip of the last. */
static bool packs_strips(const ld_reorderer *r, const ld_affine *s, int across) {
  bool gathers = false;
  LD_EACH (cell, s->assignment->reads)
    gathers |= ld_locality_along(r, s, cell, across) == LD_DISTANT;
  return gathers && count_sweeps(r, s) > 1 && !(r->settings->disabled & LD_PACKED) &&
         !ld_is_short(r, s, last_sweep(r, s));
}

/* The number of reads that a kernel of vectors shares among its rows; 0 if it would have to gather.
 */
static int sharing(const ld_reorderer *r, const ld_group *group, const ld_member *member, int down,
                   int across) {
  const ld_affine *s = member->statement;
  int shared = 0;
  LD_EACH (cell, s->assignment->reads) {
    bool is_shared = is_shared_by_rows(r, s, cell, down, across);
    shared += is_shared;
    if (!is_target(s, cell) && ld_locality_along(r, s, cell, across) == LD_DISTANT &&
        !(is_shared && shared <= MAX_BUFFERS &&
          (can_pack(r, group, member) || packs_strips(r, s, across))))
      return 0;
  }
  return shared;
}

static int transposed_lanes(const ld_reorderer *r, const ld_affine *s) {
  int wider = r->settings->machine.vector_bytes / WIDEST_TRANSPOSED;
  return ld_lanes_of(r, s) / (wider > 1 ? wider : 1);
}

/* The elements of a row to load at once; 0 unless each read that differs among the rows either
 * walks along its row or stays put. */
static int transposed_depth(const ld_reorderer *r, const ld_affine *s, int down) {
  int sweep = last_sweep(r, s), depth = 0;
  LD_EACH (cell, s->assignment->reads) {
    if (ld_locality_along(r, s, cell, down) != LD_DISTANT ||
        ld_locality_along(r, s, cell, sweep) == LD_STILL)
      continue;
    int bytes = (int)ld_constant_term(cell->size);
    if (ld_step_along(r, s, cell, sweep) != cell->size || (bytes != 4 && bytes != 8) ||
        transposed_lanes(r, s) < LD_TRANSPOSED_BYTES / bytes)
      return 0;
    depth = (int)ld_wide_max(depth, LD_TRANSPOSED_BYTES / bytes);
  }
  return s->assignment->lanewise && s->assignment->operations <= MOST_TRANSPOSED_OPERATIONS ? depth
                                                                                            : 0;
}

/* As in sums down the columns of a matrix: the cells are one row, and all reads go along it. */
static bool updates_one_row(const ld_reorderer *r, const ld_affine *s, int across) {
  bool fits = s->assignment->lanewise && ld_lanes_of(r, s) > 1 &&
              count_sweeps(r, s) == s->depth - 1 &&
              ld_locality_along(r, s, target_of(s), across) == LD_ADJACENT;
  LD_EACH (cell, s->assignment->reads)
    fits &= ld_locality_along(r, s, cell, across) != LD_DISTANT;
  return fits;
}

void ld_choose_kernel(ld_reorderer *r, const ld_group *group, ld_member *member) {
  const ld_affine *s = member->statement;
  const ld_assignment *assignment = s->assignment;
  member->down = member->across = -1;
  bool updates = false;
  LD_EACH (cell, assignment->reads)
    updates |= is_target(s, cell);
  if (assignment->stores.count != 1 || !updates || assignment->has_effects || !count_sweeps(r, s) ||
      r->settings->disabled & (LD_JAMMED | LD_TILED))
    return;
  int best = 0, nearest = -1;
  for (int down = 0; down < s->depth; down++) {
    if (ld_is_sweep(r, s, down))
      continue;
    nearest = down;
    for (int across = 0; across < s->depth && assignment->lanewise && ld_lanes_of(r, s) > 1;
         across++) {
      if (across == down || ld_locality_along(r, s, target_of(s), across) != LD_ADJACENT)
        continue;

      int shared = sharing(r, group, member, down, across);
      if (shared > best) {
        best = shared;
        member->down = down;
        member->across = across;
      }
    }
  }
  /* Otherwise, kernels still overlap the chains of several cells. A sum that LLVM may regroup has
   * no chain. */
  bool walks_sweep = member->innermost >= 0 &&
                     (ld_is_sweep(r, s, member->innermost) ||
                      ld_cost_along(r, s, member->innermost, true) > assignment->operations / 2.0);
  if (!best && (walks_sweep || ld_axis_without_gathers(r, member) != member->innermost) &&
      assignment->latency > 1 && !ld_llvm_vectorizes(r->plan->nest, assignment->at.loop)) {
    member->down = nearest;
    member->transposed = nearest >= 0 ? transposed_depth(r, s, nearest) : 0;
  }
  if (member->down < 0 && nearest >= 0 && group->members.count == 1 && group->rows == s->depth &&
      updates_one_row(r, s, nearest))
    member->across = nearest;
  member->jammed = (member->down >= 0 || member->across >= 0) && has_boxes(r, group, member);
  member->packs_strips = member->jammed && best && packs_strips(r, s, member->across);
}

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
    int k = row_of(r, group, member, axis);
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
    if (cell->access->base != target_of(s)->access->base || is_target(s, cell))
      continue;
    isl_set *read =
        isl_set_apply(ld_instances_in(r, group, member, tile), ld_access_map(r, s, cell));
    isl_set *written =
        isl_set_apply(ld_instances_in(r, group, member, tile), ld_access_map(r, s, target_of(s)));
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
  return g->member->packs_strips ? axis == last_sweep(g->r, s) : ld_is_sweep(g->r, s, axis);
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

bool ld_wants_wide_kernels(const ld_reorderer *r) { return usual_height(r) == MAX_HEIGHT / 2; }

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
  int axis = g->member->down, lanes = transposed_lanes(g->r, g->member->statement);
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
    if (g->pattern.buffers.count == MAX_BUFFERS ||
        !is_shared_by_rows(g->r, s, cell, member->down, member->across))
      continue;
    ld_buffer *buffer = LD_NEW(g->r->algebra->arena, ld_buffer);
    *buffer = (ld_buffer){
        cell,
        member->packs_strips ? STRIP_ROWS : g->group->size[row_of(g->r, g->group, member, sweep)],
        ld_kernel_width(g->r, member),
        ld_sub(g->r->algebra, g->variables[sweep]->poly, g->box.low[sweep])};
    LD_PUSH(g->r->algebra->arena, g->pattern.buffers, buffer);
  }
}

bool ld_packs(const ld_reorderer *r, const ld_group *group, const ld_member *member) {
  return member->jammed && member->down >= 0 && member->across >= 0 && can_pack(r, group, member);
}

ld_step *ld_steps_for_kernels(ld_reorderer *r, const ld_group *group, const ld_member *member,
                              const ld_tile *tile) {
  ld_algebra *algebra = r->algebra;
  const ld_affine *s = member->statement;
  generator g = {r, group, member, box_in(r, group, member, tile),
                 .pattern = {.assignment = s->assignment}};
  for (int axis = 0; axis < s->depth; axis++)
    g.variables[axis] = ld_new_variable(algebra);
  for (int d = 0; d < s->depth; d++) {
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
    int sweep = last_sweep(r, s);
    const ld_poly *first = g.box.low[sweep], *last = g.box.high[sweep];
    const ld_symbol *strip = ld_new_variable(algebra);
    if (member->packs_strips) {

      g.box.low[sweep] = strip->poly;
      g.box.high[sweep] = ld_min(algebra, last, ld_plus(algebra, strip->poly, STRIP_ROWS - 1));
    }
    if (member->packs_strips || ld_packs(r, group, member))
      add_buffers(&g, sweep);
    int lanes = ld_lanes_of(r, s);
    int width = ld_kernel_width(r, member);
    const ld_poly *from = g.box.low[member->across];
    steps = in_strips(&g, member->across, &from, width, column(&g, width / lanes, lanes, NULL));
    steps = ld_then(algebra, last_columns(&g, from), steps);
    if (member->packs_strips)
      steps = ld_for(algebra, strip, first, last, ld_constant(algebra, STRIP_ROWS), steps);
  }
  for (int axis = s->depth - 1; axis >= 0; axis--)
    if (axis != member->down && axis != member->across && !is_in_kernel(&g, axis))
      steps = over_axis(&g, axis, steps);
  return steps;
}
