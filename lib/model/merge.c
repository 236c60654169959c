/* Unrolled and generated code makes thousands of accesses at constant distances from a few
 * addresses. One coarse access stands for each such series, so that the tests of pairs stay few. */
#include "model/lifter.h"

#include <stdlib.h>

/* Holes are bridged only as far as it takes to get down to so many. */
enum { FEW_ENOUGH = 128, GROWTH = 16, WIDEST_HOLE = 1 << 24 };

typedef struct {
  intptr_t series; /* The same for those whose offsets differ by a constant. */
  int64_t start, end;
  int index;
} piece;

typedef LD_LIST(piece) pieces;

/* A load whose value the model uses needs an access of its own. */
static bool can_merge(const ld_lifter *lifter, const ld_access *access) {
  const ld_operation *operation = access->operation;
  return !access->is_bulk && !access->hoisted && ld_is_constant(access->size) && access->offset &&
         ld_wide_abs(ld_constant_term(access->offset)) < INT64_MAX / 2 &&
         !ld_get2(&lifter->values, operation->frame, access->instruction) &&
         !ld_get2(&lifter->hoisted, operation->frame, access->instruction);
}

static intptr_t series_of(ld_lifter *lifter, ld_table *numbers, const ld_access *access) {
  ld_algebra *algebra = lifter->algebra;
  const void *parts[] = {ld_plus(algebra, access->offset, -ld_constant_term(access->offset)),
                         access->loop, access->domain, access->operation->frame,
                         access->writes ? algebra->one : algebra->zero};
  const void *number = access->base;
  for (int k = 0; k < LD_COUNT(parts); k++) {
    if (!ld_get2(numbers, number, parts[k]))
      ld_put2(lifter->arena, numbers, number, parts[k], (void *)(numbers->count + 1));
    number = ld_get2(numbers, number, parts[k]);
  }
  return (intptr_t)number;
}

static int compare_pieces(const void *first, const void *second) {
  const piece *a = first, *b = second;
  return a->series != b->series ? (a->series > b->series) - (a->series < b->series)
         : a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : a->index - b->index;
}

/* The one around those from `*at` on that belong together, with the least of their indices. */
static piece next_whole(pieces all, int *at, int64_t hole) {
  piece whole = all.items[(*at)++];
  for (; *at < all.count && all.items[*at].series == whole.series &&
         all.items[*at].start <= (ld_wide)whole.end + hole;
       ++*at) {
    whole.end = (int64_t)ld_wide_max(whole.end, all.items[*at].end);
    whole.index = (int)ld_wide_min(whole.index, all.items[*at].index);
  }
  return whole;
}

static int count_wholes(pieces all, int64_t hole) {
  int count = 0;
  for (int at = 0; at < all.count; count++)
    next_whole(all, &at, hole);
  return count;
}

/* The first of the accesses takes the place of all. The others lose their operations. */
static bool merge(ld_lifter *lifter, piece whole, const piece *parts, int count) {
  ld_algebra *algebra = lifter->algebra;
  ld_access *first = &lifter->nest->accesses.items[whole.index];
  ld_operation *own = LD_NEW(lifter->arena, ld_operation);
  *own = *first->operation;
  own->size = 0;
  own->is_merged = first->is_bulk = true;
  for (int k = 0; k < count; k++) {
    ld_access *access = &lifter->nest->accesses.items[parts[k].index];
    ld_put2(lifter->arena, &lifter->merged, own->frame, access->instruction, own);
    LD_PUSH(lifter->arena, own->parts, access->instruction);
    own->has_any_type |= ld_type_tag(access->instruction) != ld_type_tag(own->instruction);
    first->assumes = ld_and(algebra, first->assumes, access->assumes);
    access->operation = NULL;
  }
  first->operation = own;
  first->offset =
      ld_plus(algebra, first->offset, (ld_wide)whole.start - ld_constant_term(first->offset));
  first->size = ld_constant(algebra, (ld_wide)whole.end - whole.start);
  first->facts =
      ld_and(algebra, ld_and(algebra, lifter->nest->context, first->assumes), first->domain);
  return first->offset && first->size && first->facts;
}

bool ld_merge_accesses(ld_lifter *lifter) {
  ld_nest *nest = lifter->nest;
  ld_table numbers = {0};
  pieces all = {0};
  LD_EACH (access, nest->accesses)
    if (can_merge(lifter, access))
      LD_PUSH(lifter->arena, all,
              (piece){series_of(lifter, &numbers, access), ld_constant_term(access->offset),
                      ld_constant_term(access->offset) + ld_constant_term(access->size),
                      access->index});
  if (all.count)
    qsort(all.items, (size_t)all.count, sizeof(piece), compare_pieces);
  int64_t hole = 0;
  while (hole < WIDEST_HOLE && count_wholes(all, hole) > FEW_ENOUGH)
    hole = GROWTH * (hole ? hole : 1);
  for (int at = 0, from = 0; at < all.count; from = at) {
    piece whole = next_whole(all, &at, hole);
    if (at - from > 1 && !merge(lifter, whole, all.items + from, at - from))
      return false;
  }
  int kept = 0;
  LD_EACH (access, nest->accesses)
    if (access->operation) {
      access->index = kept;
      nest->accesses.items[kept++] = *access;
    }
  nest->accesses.count = kept;
  return kept <= LD_MAX_ACCESSES;
}
