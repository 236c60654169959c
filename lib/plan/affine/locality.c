/* A coarse model of what an instance of a statement costs, in cycles, and the tile sizes. It only
 * has to rank orders, whose costs differ by factors. */
#include "cost/vectors.h"
#include "plan/affine/reorder.h"

#include <math.h>

enum { CACHE_LINE = 64 };

static const double OPERATIONS_PER_CYCLE = 2.5;
static const double STREAMED_BYTES_PER_CYCLE = 6; /* From beyond the second-level cache. */
static const double GATHER_COST = 0.5, MISS_COST = 5;
static const double WAVEFRONT_IDLE = 0.15; /* The share of threads that have no tile. */

const ld_poly *ld_step_along(const ld_reorderer *r, const ld_affine *statement, const ld_cell *cell,
                             int axis) {
  ld_division parts =
      ld_divide(r->algebra, ld_in_axes(r, statement, cell->offset), statement->axis[axis]->poly);
  return ld_mentions(parts.remainder, statement->axis[axis]) ? NULL : parts.quotient;
}

ld_locality ld_locality_along(const ld_reorderer *r, const ld_affine *statement,
                              const ld_cell *cell, int axis) {
  const ld_poly *step = ld_step_along(r, statement, cell, axis);
  if (step == r->algebra->zero)
    return LD_STILL;
  return ld_is_constant(step) && ld_wide_abs(ld_constant_term(step)) <= CACHE_LINE / 2 ? LD_ADJACENT
                                                                                       : LD_DISTANT;
}

static int element_bytes(const ld_cell *cell) {
  return cell->access->is_bulk ? 8 : (int)ld_constant_term(cell->size);
}

static const ld_cell *cell_of(const ld_affine *statement, int k) {
  return ld_cell_of(statement->assignment, k);
}

/* Do the two walk through the same memory, a few elements or rows apart? */
static bool same_stream(const ld_reorderer *r, const ld_cell *a, const ld_cell *b) {
  const ld_poly *gap = ld_sub(r->algebra, a->offset, b->offset);
  return a->access->base == b->access->base && ld_is_invariant(gap);
}

/* The next cell from `*k` on that starts a stream of its own. */
static const ld_cell *next_stream(const ld_reorderer *r, const ld_affine *statement, int *k) {
  for (const ld_cell *cell; (cell = cell_of(statement, (*k)++));) {
    bool is_new = true;
    for (int earlier = 0; earlier < *k - 1; earlier++)
      is_new &= !same_stream(r, cell_of(statement, earlier), cell);
    if (is_new)
      return cell;
  }
  return NULL;
}

int ld_lanes_of(const ld_reorderer *r, const ld_affine *statement) {
  int widest = 1;
  for (int k = 0; cell_of(statement, k); k++)
    widest = element_bytes(cell_of(statement, k)) > widest ? element_bytes(cell_of(statement, k))
                                                           : widest;
  int lanes = r->settings->machine.vector_bytes / widest;
  return lanes > 1 && __builtin_popcount((unsigned)lanes) == 1 ? lanes : 1;
}

static int count_strided(const ld_reorderer *r, const ld_affine *statement, int axis) {
  int count = 0;
  for (int k = 0; cell_of(statement, k); k++)
    count += ld_locality_along(r, statement, cell_of(statement, k), axis) == LD_DISTANT;
  return count;
}

bool ld_is_sweep(const ld_reorderer *r, const ld_affine *statement, int axis) {
  return ld_locality_along(r, statement, cell_of(statement, 0), axis) == LD_STILL;
}

int ld_axis_without_gathers(const ld_reorderer *r, const ld_member *member) {
  const ld_affine *statement = member->statement;
  if (member->innermost >= 0 && count_strided(r, statement, member->innermost))
    for (int axis = statement->depth - 1; axis >= 0; axis--)
      if (ld_is_sweep(r, statement, axis) && !count_strided(r, statement, axis))
        return axis;
  return member->innermost;
}

static double scalar_cost(const ld_affine *statement) {
  return statement->assignment->operations / OPERATIONS_PER_CYCLE;
}

bool ld_is_short(const ld_reorderer *r, const ld_affine *statement, int axis) {
  return statement->most_trips[axis] <= 2 * (int64_t)ld_lanes_of(r, statement);
}

double ld_cost_along(const ld_reorderer *r, const ld_affine *statement, int axis,
                     bool independent) {
  const ld_assignment *assignment = statement->assignment;
  int strided = count_strided(r, statement, axis);
  double cost = scalar_cost(statement) + GATHER_COST * strided;
  if (!independent)
    return cost > assignment->latency ? cost : assignment->latency;
  if (ld_is_short(r, statement, axis))
    return cost + 1;
  return strided || assignment->has_effects ? cost : cost / ld_lanes_of(r, statement);
}

/* Is it used again after a sweep over at most one row, or is it small altogether? */
static bool stays_cached(const ld_reorderer *r, const ld_affine *statement, const ld_cell *cell) {
  ld_span extent = ld_extent(r->plan->nest, cell->access);
  if (extent.low && ld_range_of(ld_sub(r->algebra, extent.high, extent.low)).high <=
                        r->settings->machine.level_2_bytes / 2)
    return true;
  int moving = 0;
  for (int axis = statement->depth - 1; axis >= 0; axis--) {
    if (ld_locality_along(r, statement, cell, axis) == LD_STILL && axis < statement->depth - 1)
      return moving <= 1;
    moving += ld_locality_along(r, statement, cell, axis) != LD_STILL;
  }
  return false;
}

static double streaming_cost(const ld_cell *cell) {
  return element_bytes(cell) / STREAMED_BYTES_PER_CYCLE;
}

bool ld_carries(ld_reorderer *r, const ld_affine *statement, int level, bool only_own) {
  const ld_symbol *axis = statement->axis[level];
  bool found = false;
  LD_EACH (source, r->statements)
    LD_EACH (sink, r->statements) {
      if (found || !source->to[sink->index] || source->axis[level] != axis ||
          sink->axis[level] != axis || (only_own && (source != statement || sink != statement)))
        continue;
      isl_map *pairs = isl_map_copy(source->to[sink->index]);
      for (int outer = 0; outer < level; outer++)
        pairs = isl_map_equate(pairs, isl_dim_in, outer, isl_dim_out, outer);
      pairs = isl_map_order_lt(pairs, isl_dim_in, level, isl_dim_out, level);
      found = isl_map_is_empty(pairs) != isl_bool_true;
      isl_map_free(pairs);
    }
  return found;
}

/* Does no dependence of the statement's own lead to another place along the axis? */
static bool keeps_to_columns(ld_reorderer *r, const ld_affine *statement, int axis) {
  isl_map *pairs = statement->to[statement->index];
  const ld_poly *place = statement->axis[axis]->poly;
  return pairs && !ld_any_pair(r, pairs, statement, place, LD_LESS, statement, place) &&
         !ld_any_pair(r, pairs, statement, place, LD_GREATER, statement, place);
}

/* The prefetcher works while a chain of operations keeps the processor waiting. */
static double with_streams(const ld_affine *statement, double cost, double streaming) {
  double busy = scalar_cost(statement) + streaming;
  return cost > scalar_cost(statement) && cost == statement->assignment->latency
             ? (busy > cost ? busy : cost)
             : cost + streaming;
}

/* The chains of the statements in one loop run side by side, so the longest sets the pace. */
static double share_of_waiting(ld_reorderer *r, const ld_affine *statement) {
  int longest = 0, sum = 0;
  LD_EACH (other, r->statements)
    if (other->assignment->at.loop == statement->assignment->at.loop &&
        ld_carries(r, other, other->depth - 1, true)) {
      longest = (int)ld_wide_max(longest, other->assignment->latency);
      sum += other->assignment->latency;
    }
  return sum ? (double)longest / sum : 1;
}

ld_estimate ld_original_cost(ld_reorderer *r, const ld_affine *statement, bool cached) {
  int inner = statement->depth - 1;
  if (inner < 0)
    return ld_sequential(scalar_cost(statement));
  /* LLVM also takes dependences that point forward, and sums that it may regroup. */
  bool is_vector = ld_llvm_vectorizes(r->plan->nest, statement->assignment->at.loop);
  double cost =
      ld_cost_along(r, statement, inner, is_vector || !ld_carries(r, statement, inner, true));
  if (cost < scalar_cost(statement) && !is_vector && ld_carries(r, statement, inner, false))
    cost = scalar_cost(statement);
  const ld_cell *cell;
  double memory = 0;
  for (int k = 0; !cached && (cell = next_stream(r, statement, &k));) {
    ld_locality stride = ld_locality_along(r, statement, cell, inner);
    if (stride != LD_STILL && !stays_cached(r, statement, cell))
      memory += stride == LD_DISTANT && inner > 0 ? MISS_COST : streaming_cost(cell);
  }
  double busy = scalar_cost(statement) + memory;
  cost = with_streams(statement, cost, memory);
  if (cost > busy && cost == statement->assignment->latency)
    cost = fmax(busy, cost * share_of_waiting(r, statement));
  /* An innermost loop is seldom long enough for a fork each time, where one for all would do. */
  for (int level = 0;
       level < inner || (level == inner && !(inner && keeps_to_columns(r, statement, inner)));
       level++)
    if (!ld_carries(r, statement, level, false))
      return ld_estimate_of((ld_demand){.total = cost});
  return ld_sequential(cost);
}

static bool is_cut(const ld_group *group, const ld_member *member, int axis) {
  for (int k = 0; k < group->rows; k++)
    if (group->size[k] && ld_mentions(member->row[k], member->statement->axis[axis]))
      return true;
  return false;
}

static bool has_along_band(const ld_reorderer *r, const ld_group *group, const ld_member *member,
                           const ld_cell *cell, ld_locality stride) {
  for (int axis = 0; axis < member->statement->depth; axis++)
    for (int k = 0; k < group->rows; k++)
      if (ld_mentions(member->row[k], member->statement->axis[axis]) &&
          ld_locality_along(r, member->statement, cell, axis) == stride)
        return true;
  return false;
}

static bool is_shared(const ld_group *group, const ld_member *member, const ld_cell *cell) {
  for (const ld_member *earlier = group->members.items; earlier != member; earlier++)
    for (int k = 0; cell_of(earlier->statement, k); k++)
      if (cell_of(earlier->statement, k)->access->base == cell->access->base &&
          earlier->statement->depth >= member->statement->depth)
        return true;
  return false;
}

static double memory_cost(const ld_reorderer *r, const ld_group *group, const ld_member *member,
                          const ld_cell *cell) {
  const ld_affine *statement = member->statement;
  const double reuse = 8;
  bool is_tiled = true;
  for (int axis = 0; axis < statement->depth; axis++)
    is_tiled &=
        is_cut(group, member, axis) || ld_locality_along(r, statement, cell, axis) == LD_STILL;
  if (member->innermost >= 0 &&
      ld_locality_along(r, statement, cell, member->innermost) == LD_DISTANT &&
      !has_along_band(r, group, member, cell, LD_ADJACENT) && statement->depth > 1)
    return stays_cached(r, statement, cell) ? 0 : MISS_COST;
  if (stays_cached(r, statement, cell) || (is_tiled && is_shared(group, member, cell)))
    return 0;
  return streaming_cost(cell) / (has_along_band(r, group, member, cell, LD_STILL) ? reuse : 1);
}

/* Stores that leave gaps are scattered, once the statements that fill them have loops of their own.
 */
static bool leaves_gaps(const ld_reorderer *r, const ld_affine *statement, int axis) {
  const ld_cell *cell = cell_of(statement, 0);
  return statement->assignment->stores.count == 1 &&
         ld_locality_along(r, statement, cell, axis) == LD_ADJACENT &&
         ld_wide_abs(ld_constant_term(ld_step_along(r, statement, cell, axis))) >
             element_bytes(cell);
}

ld_estimate ld_member_cost(const ld_reorderer *r, const ld_group *group, const ld_member *member,
                           bool cached) {
  const ld_affine *statement = member->statement;
  double cost = scalar_cost(statement) + 1;
  if (member->jammed)
    cost = scalar_cost(statement) / 2 /
           (member->across >= 0  ? ld_lanes_of(r, statement)
            : member->transposed ? 2
                                 : 1);
  else if (member->innermost >= 0)
    cost = ld_cost_along(r, statement, member->innermost,
                         member->independent && !leaves_gaps(r, statement, member->innermost));
  else if (!member->diagonal && statement->assignment->latency > cost)
    cost = statement->assignment->latency;
  const ld_cell *cell;
  double memory = 0;
  for (int k = 0; !cached && (cell = next_stream(r, statement, &k));)
    memory += memory_cost(r, group, member, cell);
  cost = with_streams(statement, cost, memory);
  if (ld_has_parallel_row(group))
    return ld_estimate_of((ld_demand){.total = cost});
  /* Tiles of two dimensions are too little work for a fork each, unless their chains are slow. */
  if (!group->wavefront || (group->rows <= 2 && !member->diagonal))
    return ld_sequential(cost);
  ld_estimate time = ld_estimate_of((ld_demand){.total = cost / (1 - WAVEFRONT_IDLE)});
  time.on[0] = cost;
  return time;
}

const ld_member *ld_heaviest(const ld_group *group) {
  const ld_member *heaviest = group->members.items;
  LD_EACH (member, group->members)
    if (member->statement->instances * member->statement->assignment->operations >
        heaviest->statement->instances * heaviest->statement->assignment->operations)
      heaviest = member;
  return heaviest;
}

bool ld_has_reuse(const ld_reorderer *r, const ld_group *group) {
  const ld_member *heaviest = ld_heaviest(group);
  const ld_cell *cell;
  for (int k = 0; group->rows > 1 && (cell = next_stream(r, heaviest->statement, &k));)
    if (has_along_band(r, group, heaviest, cell, LD_STILL) ||
        (heaviest->innermost >= 0 &&
         ld_locality_along(r, heaviest->statement, cell, heaviest->innermost) == LD_DISTANT))
      return true;
  return group->wavefront;
}

static int power_of_two_below(int64_t limit) {
  return limit < 8 ? 4 : 1 << (63 - __builtin_clzll((uint64_t)limit));
}

static int square_side(int64_t elements) {
  return power_of_two_below((int64_t)1 << (63 - __builtin_clzll((uint64_t)elements | 1)) / 2);
}

/* The last row that moves with the axis. */
static int row_along(const ld_group *group, const ld_member *member, int axis) {
  int found = group->rows - 1;
  for (int k = 0; axis >= 0 && k < group->rows; k++)
    found = ld_mentions(member->row[k], member->statement->axis[axis]) ? k : found;
  return found;
}

/* A packed strip stays in the first-level cache, and the rows that meet it in the second. Along
 * other rows, as through a batch of matrices, nothing is used again. */
static int size_for_packing(const ld_reorderer *r, const ld_group *group, const ld_member *member,
                            int k, int side) {
  enum { BATCH = 4 };
  int width = ld_kernel_width(r, member);
  if (!group->parallel[k])
    return (member->is_wide ? 3 : 4) * side;
  if (k == row_along(group, member, member->across))
    return (2 * side + width - 1) / width * width;
  return k == row_along(group, member, member->down) ? 2 * side : BATCH;
}

void ld_choose_tiles(ld_reorderer *r, ld_group *group) {
  enum { PAGE = 4096, STREAMS = 8 };
  const ld_member *heaviest = ld_heaviest(group);
  const ld_affine *statement = heaviest->statement;
  int element = element_bytes(cell_of(statement, 0));
  bool is_parallel = ld_has_parallel_row(group);
  group->wavefront = !is_parallel && group->rows > 1 && !(r->settings->disabled & LD_SKEWED);
  if (!is_parallel && group->rows < 2)
    return;
  int walked = heaviest->jammed ? ld_axis_without_gathers(r, heaviest) : heaviest->innermost;
  int inner = row_along(group, heaviest, walked);
  bool is_strided = walked >= 0 && count_strided(r, statement, walked);
  /* A square of one operand fills the first-level cache. */
  int side = square_side(r->settings->machine.level_1_bytes / element);
  /* A packed operand is needed there only a strip at a time, and larger tiles pack it less often.
   * But more of a triangle would be in tiles that kernels cannot take whole. */
  bool is_large = ld_packs(r, group, heaviest) && is_parallel && statement->is_box;
  group->members.items[heaviest - group->members.items].is_wide =
      is_large && ld_wants_wide_kernels(r, heaviest);
  for (int k = 0; k < group->rows; k++) {
    /* A kernel of one row has no reuse, but keeps as many streams going as the prefetcher can. */
    if (heaviest->jammed && heaviest->down < 0)
      group->size[k] = group->parallel[k] ? 2 * PAGE / element : STREAMS;
    else if (is_large)
      group->size[k] = size_for_packing(r, group, heaviest, k, side);
    else if (heaviest->jammed && heaviest->across >= 0)
      group->size[k] = side;
    else if (is_strided)
      group->size[k] = group->rows == 1 ? 2 * side : side / 2;
    else if (k == inner) /* Long enough for the prefetcher, while a few such rows fit the cache. */
      group->size[k] = (group->rows == 1 ? 2 : 1) * PAGE / element;
    else
      group->size[k] = power_of_two_below(r->settings->machine.level_2_bytes / 4 / PAGE) /
                       (group->rows > 3 ? 2 : 1);
  }
}
