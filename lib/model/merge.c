/* Unrolled and generated code makes thousands of accesses at constant distances from a few
 * addresses. One coarse access stands for each such series, so that the tests of pairs stay few. */
#include "model/lifter.h"

typedef struct {
  int at; /* In the list of those that are kept. */
  int64_t low, high;
} series;

/* A load whose value the model uses needs an access of its own. */
static bool can_merge(const ld_lifter *lifter, const ld_access *access) {
  const ld_operation *operation = access->operation;
  return !access->is_bulk && !access->hoisted && ld_is_constant(access->size) && access->offset &&
         !ld_get2(&lifter->values, operation->frame, access->instruction) &&
         !ld_get2(&lifter->hoisted, operation->frame, access->instruction);
}

/* A number that is the same for two pairs only if both their parts are. */
static const void *key_for(ld_arena *arena, ld_table *keys, const void *first, const void *second) {
  const void *key = ld_get2(keys, first, second);
  if (!key)
    ld_put2(arena, keys, first, second, key = LD_NEW(arena, char));
  return key;
}

static const void *series_key(ld_lifter *lifter, ld_table *keys, const ld_access *access) {
  ld_algebra *algebra = lifter->algebra;
  const void *parts[] = {ld_plus(algebra, access->offset, -ld_constant_term(access->offset)),
                         access->loop, access->domain, access->operation->frame,
                         access->writes ? algebra->one : algebra->zero};
  const void *key = access->base;
  for (int k = 0; k < LD_COUNT(parts); k++)
    key = key_for(lifter->arena, keys, key, parts[k]);
  return key;
}

static bool absorb(ld_lifter *lifter, ld_access *whole, series *s, const ld_access *access) {
  ld_algebra *algebra = lifter->algebra;
  const ld_poly *assumes = ld_and(algebra, whole->assumes, access->assumes);
  int64_t start = ld_constant_term(access->offset);
  s->low = (int64_t)ld_wide_min(s->low, start);
  s->high = (int64_t)ld_wide_max(s->high, (ld_wide)start + ld_constant_term(access->size));
  if (!whole->is_bulk) {
    ld_operation *own = LD_NEW(lifter->arena, ld_operation);
    *own = *whole->operation;
    own->is_merged = whole->is_bulk = true;
    own->size = 0;
    whole->operation = own;
  }
  ((ld_operation *)whole->operation)->has_any_type |=
      ld_type_tag(access->instruction) != ld_type_tag(whole->instruction);
  whole->offset = ld_plus(algebra, access->offset, (ld_wide)s->low - start);
  whole->size = ld_constant(algebra, (ld_wide)s->high - s->low);
  whole->assumes = assumes;
  whole->facts = ld_and(algebra, ld_and(algebra, lifter->nest->context, assumes), whole->domain);
  return whole->offset && whole->size && whole->facts;
}

bool ld_merge_accesses(ld_lifter *lifter) {
  ld_nest *nest = lifter->nest;
  ld_table keys = {0}, open = {0};
  int kept = 0;
  LD_EACH (access, nest->accesses) {
    const void *key = can_merge(lifter, access) ? series_key(lifter, &keys, access) : NULL;
    series *s = key ? ld_get(&open, key) : NULL;
    if (key && !access->writes)
      ld_put2(lifter->arena, &lifter->merged, access->operation->frame, access->instruction, key);
    if (s && !absorb(lifter, &nest->accesses.items[s->at], s, access))
      return false;
    if (s)
      continue;
    if (key) {
      int64_t start = ld_constant_term(access->offset);
      s = LD_NEW(lifter->arena, series);
      *s = (series){kept, start, start + ld_constant_term(access->size)};
      ld_put(lifter->arena, &open, key, s);
    }
    access->index = kept;
    nest->accesses.items[kept++] = *access;
  }
  nest->accesses.count = kept;
  return kept <= LD_MAX_ACCESSES;
}
