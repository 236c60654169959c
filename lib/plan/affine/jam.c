/* Unroll-and-jam, for a statement that updates one cell again and again.
 *
 * The axes along which that cell stays put are its sweeps; each cell must see them in order, but
 * different cells are free. So a microkernel keeps some rows of a few vectors in registers
 * while the sweeps run once for all of them. Reads that every row shares are packed side by side.
 */
#include "plan/affine/jam.h"
#include "cost/vectors.h"

/* A transposed kernel's vectors are no wider than this. */
enum { WIDEST_TRANSPOSED = 32, MOST_TRANSPOSED_OPERATIONS = 24 };

const ld_cell *ld_target_cell(const ld_affine *statement) {
  return &statement->assignment->stores.items[0].cell;
}

bool ld_is_target(const ld_affine *statement, const ld_cell *cell) {
  const ld_cell *target = ld_target_cell(statement);
  return cell->access->base == target->access->base && cell->offset == target->offset &&
         cell->size == target->size && ld_same_type(cell->access, target->access);
}

int ld_row_of(const ld_reorderer *r, const ld_group *group, const ld_member *member, int axis) {
  for (int k = 0; k < group->rows; k++)
    if (ld_is_invariant(ld_sub(r->algebra, member->row[k], member->statement->axis[axis]->poly)))
      return k;
  return -1;
}

/* Is each tile a box of the axes, in which all but the sweeps lead to different cells? */
static bool has_boxes(ld_reorderer *r, const ld_group *group, const ld_member *member) {
  const ld_affine *s = member->statement;
  int rows = 0;
  isl_map *cells = ld_access_map(r, s, ld_target_cell(s));
  for (int axis = s->depth - 1; axis >= 0; axis--) {
    rows += ld_row_of(r, group, member, axis) >= 0;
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

bool ld_is_shared_by_rows(const ld_reorderer *r, const ld_affine *s, const ld_cell *cell, int down,
                          int across) {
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
bool ld_can_pack(const ld_reorderer *r, const ld_group *group, const ld_member *member) {
  const ld_affine *s = member->statement;
  bool can = count_sweeps(r, s) == 1 && !(r->settings->disabled & LD_PACKED);
  for (int axis = 0; axis < s->depth; axis++)
    can &= !ld_is_sweep(r, s, axis) || ld_row_of(r, group, member, axis) >= 0;
  return can;
}

int ld_last_sweep(const ld_reorderer *r, const ld_affine *s) {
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
         !ld_is_short(r, s, ld_last_sweep(r, s));
}

/* The number of reads that a kernel of vectors shares among its rows; 0 if it would have to gather.
 */
static int sharing(const ld_reorderer *r, const ld_group *group, const ld_member *member, int down,
                   int across) {
  const ld_affine *s = member->statement;
  int shared = 0;
  LD_EACH (cell, s->assignment->reads) {
    bool is_shared = ld_is_shared_by_rows(r, s, cell, down, across);
    shared += is_shared;
    if (!ld_is_target(s, cell) && ld_locality_along(r, s, cell, across) == LD_DISTANT &&
        !(is_shared && shared <= LD_MAX_BUFFERS &&
          (ld_can_pack(r, group, member) || packs_strips(r, s, across))))
      return 0;
  }
  return shared;
}

int ld_transposed_lanes(const ld_reorderer *r, const ld_affine *s) {
  int wider = r->settings->machine.vector_bytes / WIDEST_TRANSPOSED;
  return ld_lanes_of(r, s) / (wider > 1 ? wider : 1);
}

/* The elements of a row to load at once; 0 unless each read that differs among the rows either
 * walks along its row or stays put. */
static int transposed_depth(const ld_reorderer *r, const ld_affine *s, int down) {
  int sweep = ld_last_sweep(r, s), depth = 0;
  LD_EACH (cell, s->assignment->reads) {
    if (ld_locality_along(r, s, cell, down) != LD_DISTANT ||
        ld_locality_along(r, s, cell, sweep) == LD_STILL)
      continue;
    int bytes = (int)ld_constant_term(cell->size);
    if (ld_step_along(r, s, cell, sweep) != cell->size || (bytes != 4 && bytes != 8) ||
        ld_transposed_lanes(r, s) < LD_TRANSPOSED_BYTES / bytes)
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
              ld_locality_along(r, s, ld_target_cell(s), across) == LD_ADJACENT;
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
    updates |= ld_is_target(s, cell);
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
      if (across == down || ld_locality_along(r, s, ld_target_cell(s), across) != LD_ADJACENT)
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
