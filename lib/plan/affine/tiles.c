/* The loops over a group's tiles. They cover the box around the group, and the tiles that are empty
 * are skipped as they come, so isl never has to reason about divisions by the tile sizes. */
#include "plan/affine/reorder.h"

enum {
  /* A tile that microkernels cannot take whole is cut this much finer, for them to take parts.
   */
  REFINEMENT = 4,
  /* Where one row is all that threads can share, it is cut into a multiple of so many tiles. */
  FIXED_SHARES = 4,
  MOST_SHARES = 128,
  SIZE_ALIGNMENT = 8,
};

const ld_poly *ld_least(const ld_reorderer *r, const ld_affine *statement, const ld_poly *p) {
  const ld_poly *facts = statement->assignment->facts;
  return ld_settle(r->algebra, ld_lower(r->algebra, ld_in_counters(r, statement, p), facts),
                   r->facts);
}

const ld_poly *ld_most(const ld_reorderer *r, const ld_affine *statement, const ld_poly *p) {
  return ld_times(r->algebra, ld_least(r, statement, ld_times(r->algebra, p, -1)), -1);
}

isl_set *ld_instances_in(ld_reorderer *r, const ld_group *group, const ld_member *member,
                         const ld_tile *tile) {
  ld_algebra *algebra = r->algebra;
  const ld_poly *inside = algebra->one;
  for (int k = 0; k < group->rows; k++)
    if (group->size[k])
      inside = ld_and(algebra, inside,
                      ld_and(algebra, ld_at_most(algebra, tile->low[k]->poly, member->row[k]),
                             ld_at_most(algebra, member->row[k], tile->high[k]->poly)));
  return isl_set_intersect(isl_set_copy(member->statement->domain),
                           ld_instances_where(r, member->statement, inside));
}

isl_set *ld_tile_context(ld_reorderer *r, const ld_group *group, const ld_tile *tile) {
  const ld_poly *facts = r->algebra->one;
  for (int k = 0; k < group->rows; k++)
    if (group->size[k])
      facts = ld_and(r->algebra, facts,
                     ld_at_most(r->algebra, tile->low[k]->poly, tile->high[k]->poly));
  return isl_set_intersect(
      isl_set_copy(r->context),
      isl_set_params(ld_instances_where(r, group->members.items[0].statement, facts)));
}

const ld_poly *ld_tile_condition(ld_reorderer *r, const ld_group *group, const ld_tile *tile,
                                 isl_set *set) {
  return ld_from_parameter_set(
      r->algebra, isl_set_gist(isl_set_coalesce(set), ld_tile_context(r, group, tile)));
}

ld_tile ld_new_tile(ld_algebra *algebra, const ld_group *group) {
  ld_tile tile = {0};
  for (int k = 0; k < group->rows; k++) {
    tile.low[k] = ld_new_variable(algebra);
    tile.high[k] = ld_new_variable(algebra);
  }
  return tile;
}

/* A condition that holds wherever the part has instances. */
static const ld_poly *may_have_instances(ld_reorderer *r, const ld_group *group, int part,
                                         const ld_tile *tile) {
  const ld_poly *any = r->algebra->zero;
  LD_EACH (member, group->members)
    if (member->part == part) {
      isl_set *some = isl_set_remove_divs(isl_set_params(ld_instances_in(r, group, member, tile)));
      any = ld_or(r->algebra, any, ld_tile_condition(r, group, tile, some));
    }
  return any;
}

/* Microkernels where they apply, and plain loops elsewhere. */
static ld_step *steps_for_part(ld_reorderer *r, const ld_group *group, int part,
                               const ld_tile *tile) {
  ld_algebra *algebra = r->algebra;
  const ld_poly *whole = algebra->zero;
  bool has_kernels = false;
  LD_EACH (member, group->members)
    if (member->part == part && member->jammed) {
      has_kernels = true;
      whole = ld_or(algebra, whole, ld_kernel_condition(r, group, member, tile));
    }
  if (!has_kernels)
    return ld_steps_for_part(r, group, part, tile);
  ld_tile piece = ld_new_tile(algebra, group);
  ld_step *steps = ld_steps_for_part(r, group, part, &piece);
  LD_EACH (member, group->members)
    if (member->part == part && member->jammed)
      steps = ld_if(algebra, ld_kernel_condition(r, group, member, &piece),
                    ld_steps_for_kernels(r, group, member, &piece), steps);
  for (int k = LD_MAX_BAND - 1; k >= 0; k--) {
    if (!tile->low[k] || !group->size[k])
      continue;
    const ld_poly *extent =
        ld_plus(algebra, ld_sub(algebra, tile->high[k]->poly, tile->low[k]->poly), 1);
    const ld_poly *size =
        ld_select(algebra, whole, extent, ld_constant(algebra, group->size[k] / REFINEMENT));
    const ld_poly *end = ld_plus(algebra, ld_add(algebra, piece.low[k]->poly, size), -1);
    steps = ld_let(algebra, piece.high[k], ld_min(algebra, end, tile->high[k]->poly), steps);
    steps = ld_for(algebra, piece.low[k], tile->low[k]->poly, tile->high[k]->poly, size, steps);
  }
  return ld_if(algebra, may_have_instances(r, group, part, tile), steps, NULL);
}

/* How one row is cut. All are invariant. */
typedef struct {
  const ld_poly *first, *last, *size, *count;
  const ld_symbol *number; /* Of the current tile. */
} cut;

static const ld_poly *divide_up(ld_algebra *algebra, const ld_poly *a, const ld_poly *b) {
  return ld_div(algebra, ld_plus(algebra, ld_add(algebra, a, b), -1), b);
}

static const ld_poly *round_up(ld_algebra *algebra, const ld_poly *p, int multiple) {
  return ld_times(algebra, divide_up(algebra, p, ld_constant(algebra, multiple)), multiple);
}

/* Narrow tiles break up the streams that the prefetcher follows, so there is one for each
 * processor, unless results may depend on them. */
static const ld_poly *count_shares(const ld_reorderer *r) {
  ld_algebra *algebra = r->algebra;
  if (!ld_is_exact(r->plan) || r->plan->forced)
    return ld_constant(algebra, FIXED_SHARES);
  ld_symbol *processors = ld_symbol_new(algebra, LD_PROCESSORS, 0, (ld_range){1, INT32_MAX});
  processors->name = "processors";
  return ld_min(algebra, processors->poly, ld_constant(algebra, MOST_SHARES));
}

/* Tiles for packed kernels are large. So they get one size, lest a small last one leave threads
 * idle; and the rows of one small product are divided among the processors. */
static const ld_poly *even_size(const ld_reorderer *r, const ld_group *group, int k,
                                const ld_poly *extent) {
  enum { LEAST_HEIGHT = 32 };
  ld_algebra *algebra = r->algebra;
  const ld_member *m = ld_heaviest(group);
  const ld_poly *size = ld_constant(algebra, group->size[k]);
  if (!ld_packs(r, group, m) || !group->parallel[k])
    return size;
  bool is_across = ld_mentions(m->row[k], m->statement->axis[m->across]);
  int alignment = is_across ? ld_kernel_width(r, m) : SIZE_ALIGNMENT;
  if (group->size[k] % alignment)
    return size;
  const ld_poly *count = ld_max(algebra, divide_up(algebra, extent, size), algebra->one);
  if (!is_across && m->statement->depth == 3)
    count = ld_max(algebra, count,
                   ld_min(algebra, count_shares(r),
                          ld_div(algebra, extent, ld_constant(algebra, LEAST_HEIGHT))));
  return ld_max(algebra, round_up(algebra, divide_up(algebra, extent, count), alignment),
                algebra->one);
}

static cut cut_row(const ld_reorderer *r, const ld_group *group, int k, bool evenly) {
  ld_algebra *algebra = r->algebra;
  cut c = {.size = ld_constant(algebra, group->size[k]), .number = ld_new_variable(algebra)};
  LD_EACH (member, group->members) {
    const ld_poly *least = ld_least(r, member->statement, member->row[k]),
                  *most = ld_most(r, member->statement, member->row[k]);
    c.first = member == group->members.items ? least : ld_min(algebra, c.first, least);
    c.last = member == group->members.items ? most : ld_max(algebra, c.last, most);
  }
  const ld_poly *extent =
      ld_max(algebra, ld_plus(algebra, ld_sub(algebra, c.last, c.first), 1), algebra->one);
  if (evenly) {
    const ld_poly *each = count_shares(r);
    const ld_poly *shares =
        ld_max(algebra,
               ld_mul(algebra, divide_up(algebra, divide_up(algebra, extent, c.size), each), each),
               algebra->one);
    c.size = ld_max(algebra, round_up(algebra, divide_up(algebra, extent, shares), SIZE_ALIGNMENT),
                    algebra->one);
  } else {
    c.size = even_size(r, group, k, extent);
  }
  c.count = ld_max(algebra, divide_up(algebra, extent, c.size), algebra->one);
  return c;
}

static const ld_poly *work_of(const ld_reorderer *r, const ld_group *group) {
  ld_algebra *algebra = r->algebra;
  const ld_poly *total = algebra->zero;
  LD_EACH (member, group->members) {
    const ld_assignment *assignment = member->statement->assignment;
    const ld_poly *work = ld_constant(algebra, assignment->operations);
    if (assignment->stores.items[0].cell.access->is_bulk)
      work =
          ld_add(algebra, work,
                 ld_div(algebra, ld_typical(r->plan->nest, assignment->stores.items[0].cell.size),
                        ld_constant(algebra, 8)));
    for (const ld_loop *loop = assignment->at.loop; loop; loop = loop->parent)
      work = ld_mul(algebra, work,
                    ld_typical(r->plan->nest, ld_plus(algebra, loop->counter->last, 1)));
    total = ld_add(algebra, total, work);
  }
  return total;
}

/* Shares all combinations of the tile numbers along `rows` among the threads. */
static ld_step *share(ld_algebra *algebra, const cut *cuts, const int *rows, int count,
                      const ld_poly *work, ld_step *body) {
  const ld_symbol *index = ld_new_variable(algebra);
  const ld_poly *rest = index->poly, *total = algebra->one;
  for (int k = count - 1; k >= 0; k--) {
    const cut *c = &cuts[rows[k]];
    body = ld_let(algebra, c->number, k ? ld_mod(algebra, rest, c->count) : rest, body);
    rest = ld_div(algebra, rest, c->count);
    total = ld_mul(algebra, total, c->count);
  }
  return ld_new_step(algebra, (ld_step){LD_PARALLEL, index, .to = ld_plus(algebra, total, -1),
                                        .body = body, .work = work});
}

static ld_step *in_turn(ld_algebra *algebra, const cut *c, ld_step *body) {
  return ld_for(algebra, c->number, algebra->zero, ld_plus(algebra, c->count, -1), algebra->one,
                body);
}

/* Tiles whose numbers have the same sum do not depend on each other. */
static ld_step *wavefront(ld_reorderer *r, const ld_group *group, const cut *cuts, int rows,
                          ld_step *body) {
  ld_algebra *algebra = r->algebra;
  static const int shared[] = {0, 1};
  int spanned = rows > 2 ? 3 : 2;
  for (int k = rows - 1; k >= spanned; k--)
    body = in_turn(algebra, &cuts[k], body);
  const ld_symbol *front = ld_new_variable(algebra);
  const cut *derived = &cuts[spanned - 1];
  const ld_poly *rest = front->poly, *fronts = derived->count;
  for (int k = 0; k < spanned - 1; k++) {
    rest = ld_sub(algebra, rest, cuts[k].number->poly);
    fronts = ld_add(algebra, fronts, ld_plus(algebra, cuts[k].count, -1));
  }
  const ld_poly *exists =
      ld_and(algebra, ld_nonnegative(algebra, rest), ld_below(algebra, rest, derived->count));
  body = ld_if(algebra, exists, ld_let(algebra, derived->number, rest, body), NULL);
  body =
      share(algebra, cuts, shared, spanned - 1, ld_div(algebra, work_of(r, group), fronts), body);
  body->is_uneven = true;
  return ld_for(algebra, front, algebra->zero, ld_plus(algebra, fronts, -1), algebra->one, body);
}

ld_step *ld_steps_for_group(ld_reorderer *r, const ld_group *group) {
  ld_algebra *algebra = r->algebra;
  ld_tile tile = ld_new_tile(algebra, group);
  ld_step *steps = NULL;
  for (int part = 0; part < group->parts; part++)
    steps = ld_then(algebra, steps, steps_for_part(r, group, part, &tile));
  const int rows = group->rows;
  if (rows < 1 || !group->size[0])
    return steps;

  int parallel[LD_MAX_BAND], count = 0;
  for (int k = 0; k < rows; k++)
    if (group->parallel[k])
      parallel[count++] = k;
  cut cuts[LD_MAX_BAND];
  for (int k = 0; k < rows; k++) {
    const cut *c = &cuts[k];
    cuts[k] =
        cut_row(r, group, k,
                count == 1 && group->parallel[k] && ld_heaviest(group)->statement->depth > 1 &&
                    (!ld_heaviest(group)->jammed || ld_heaviest(group)->down < 0));
    const ld_poly *end = ld_plus(algebra, ld_add(algebra, tile.low[k]->poly, c->size), -1);
    steps = ld_let(algebra, tile.high[k], end, steps);
    steps = ld_let(algebra, tile.low[k],
                   ld_add(algebra, c->first, ld_mul(algebra, c->number->poly, c->size)), steps);
  }
  if (group->wavefront && rows > 1)
    return wavefront(r, group, cuts, rows, steps);
  for (int k = rows - 1; k >= 0; k--)
    if (!group->parallel[k])
      steps = in_turn(algebra, &cuts[k], steps);
  if (!count)
    return steps;
  steps = share(algebra, cuts, parallel, count, work_of(r, group), steps);
  steps->is_uneven |= !ld_heaviest(group)->statement->is_box;
  return steps;
}
