/* Each loop's own graph gives the dependences that the loop carries, and those that lie within one
 * of its iterations but in no inner loop. */
#include "report/listing.h"

/* What is known about two accesses over all loops. */
typedef struct {
  bool may, must;
  ld_test test; /* The dearest that it took to rule anything out. */
  const char *assumes;
} pair_summary;

typedef struct {
  ld_listing *listing;
  ld_listed_loop *loop;
  ld_table *summaries;
  ld_table *identities;
  ld_table by_alias;
} finder;

/* The same for an access in the models of all its loops. */
static const void *identity(const finder *f, const ld_access *access) {
  char *pair = ld_get2(f->identities, access->site, access->instruction);
  if (!pair) {
    pair = ld_allocate(f->listing->arena, 2);
    ld_put2(f->listing->arena, f->identities, access->site, access->instruction, pair);
  }
  return pair + access->writes;
}

static pair_summary *summary_of(const finder *f, const ld_access *a, const ld_access *b) {
  const void *x = identity(f, a), *y = identity(f, b);
  pair_summary *summary = ld_get2(f->summaries, x, y);
  if (!summary) {
    summary = LD_NEW(f->listing->arena, pair_summary);
    ld_put2(f->listing->arena, f->summaries, x, y, summary);
    ld_put2(f->listing->arena, f->summaries, y, x, summary);
  }
  return summary;
}

static ld_endpoint endpoint_of(const finder *f, const ld_access *access) {
  return (ld_endpoint){(int)(intptr_t)ld_get(&f->listing->statement_of, access->site) - 1,
                       access->name, ld_access_text(f->loop->nest, access), access->place,
                       access->site};
}

static const ld_listed_loop *scope_of(const finder *f, const ld_access *a, const ld_access *b) {
  const ld_loop *common = ld_common_loop(a->loop, b->loop);
  while (common->in_callee)
    common = common->parent;
  ld_listed_loop **loop = f->listing->loops.items + f->loop->index;
  while ((*loop)->origin != common->origin)
    loop++;
  return *loop;
}

static ld_vector with_outer_loops(const ld_vector *inner, int levels, int outer) {
  ld_vector vector = {.must = inner->must};
  for (int level = 0; level < outer + levels; level++) {
    vector.direction[level] = level < outer ? LD_EQUAL : inner->direction[level - outer];
    vector.has_distance[level] = level < outer || inner->has_distance[level - outer];
    vector.distance[level] = level < outer ? 0 : inner->distance[level - outer];
  }
  return vector;
}

/* The update whose store is `store`, if `other` is its load or the store again. */
static const ld_update *update_between(const finder *f, const ld_access *store,
                                       const ld_access **other) {
  LD_EACH (load, f->loop->nest->accesses) {
    const ld_update *update = ld_get2(&f->listing->updates, store->instruction, load->instruction);
    if (update && (*other == load || (*other == store && load->offset == store->offset))) {
      *other = load;
      return load->base == store->base ? update : NULL;
    }
  }
  return NULL;
}

static void assign_role(const finder *f, ld_dependence *dependence, const ld_access *source,
                        const ld_access *sink) {
  const ld_access *store = source->writes ? source : sink, *load = source->writes ? sink : source;
  const ld_update *update = update_between(f, store, &load);
  int level = f->loop->depth - 1;
  if (source->base != sink->base && ld_is_invariant(source->base) && ld_is_invariant(sink->base))
    dependence->role = LD_AVOIDABLE;
  else if (update && load->offset == store->offset)
    dependence->role = LD_ACCUMULATES;
  else if (update && dependence->kind == LD_FLOW && dependence->vector.has_distance[level] &&
           dependence->vector.distance[level] == 1)
    dependence->role = LD_RUNS_ON;
  dependence->ordered = update && update->ordered;
}

static ld_answer answer_of(const finder *f, const ld_edge *edge, ld_direction direction) {
  ld_algebra *algebra = f->loop->nest->algebra;
  if (edge->answer)
    return *edge->answer;
  ld_answer answer = {.levels = ld_common_levels(edge->source, edge->sink),
                      .test = LD_TEST_ALIAS,
                      .assumes = algebra->one};
  if (ld_is_present(edge))
    LD_PUSH(algebra->arena, answer.vectors, ld_unknown_vector(direction, answer.levels));
  return answer;
}

static bool is_repeat(finder *f, const ld_access *source, const ld_access *sink,
                      ld_direction direction) {
  uintptr_t seen = (uintptr_t)ld_get2(&f->by_alias, source->site, sink->site);
  uintptr_t own = (uintptr_t)1 << (4 * (direction == LD_EQUAL) + 2 * source->writes + sink->writes);
  ld_put2(f->listing->arena, &f->by_alias, source->site, sink->site, (void *)(seen | own));
  return seen & own;
}

static void test(finder *f, const ld_access *source, const ld_access *sink,
                 ld_direction direction) {
  ld_algebra *algebra = f->loop->nest->algebra;
  const ld_edge *edge = ld_edge_between(f->loop->graph, source, sink, direction == LD_LESS);
  ld_answer answer = answer_of(f, edge, direction);
  const ld_poly *assumes =
      edge->answer
          ? ld_and(algebra, ld_and(algebra, source->assumes, sink->assumes), answer.assumes)
          : algebra->one;
  f->loop->assumes = ld_and(algebra, f->loop->assumes, assumes);
  const char *assumed = assumes == algebra->one ? NULL : ld_poly_text(algebra, assumes);
  pair_summary *summary = summary_of(f, source, sink);
  summary->test = answer.test > summary->test ? answer.test : summary->test;
  summary->assumes = summary->assumes ? summary->assumes : assumed;
  /* One edge is enough between two calls whose accesses may all overlap. */
  if (answer.test == LD_TEST_ALIAS && answer.vectors.count &&
      is_repeat(f, source, sink, direction)) {
    summary->may = true;
    return;
  }
  LD_EACH (vector, answer.vectors) {
    ld_dependence dependence = {.kind = ld_kind_of(edge),
                                .source = endpoint_of(f, source),
                                .sink = endpoint_of(f, sink),
                                .scope = scope_of(f, source, sink),
                                .carrier = direction == LD_EQUAL ? 0 : f->loop->depth,
                                .vector =
                                    with_outer_loops(vector, answer.levels, f->loop->depth - 1),
                                .test = answer.test,
                                .assumes = assumed,
                                .absent_if = edge->absent_if && edge->absent_if != algebra->zero
                                                 ? ld_poly_text(algebra, edge->absent_if)
                                                 : NULL};
    assign_role(f, &dependence, source, sink);
    LD_PUSH(f->listing->arena, f->listing->dependences, dependence);
    summary->may = true;
    summary->must |= vector->must;
  }
}

static void test_pairs(finder *f) {
  const ld_nest *nest = f->loop->nest;
  f->loop->assumes = nest->assumes;
  ld_set_budget(LD_LISTING_BUDGET);
  LD_EACH (source, nest->accesses)
    LD_EACH (sink, nest->accesses) {
      if (!source->writes && !sink->writes)
        continue;
      if (source < sink && source->site != sink->site && ld_common_levels(source, sink) == 1)
        test(f, source, sink, LD_EQUAL);
      if (!source->is_local && !sink->is_local)
        test(f, source, sink, LD_LESS);
    }
}

static void add_totals(finder *f) {
  ld_listing *listing = f->listing;
  ld_table counted = {0};
  LD_EACH (first, f->loop->nest->accesses)
    LD_EACH (second, f->loop->nest->accesses) {
      const pair_summary *summary = summary_of(f, first, second);
      if (first >= second || (!first->writes && !second->writes) || ld_get(&counted, summary))
        continue;
      ld_put(listing->arena, &counted, summary, summary);
      if (first->writes != second->writes) {
        listing->totals.independent += !summary->may;
        listing->totals.must += summary->must;
        listing->totals.may += summary->may && !summary->must;
      }
      if (!summary->may && first->base == second->base)
        LD_PUSH(listing->arena, listing->independences,
                (ld_independence){endpoint_of(f, first), endpoint_of(f, second), summary->test,
                                  summary->assumes});
    }
}

void ld_list_edges(ld_listing *listing) {
  ld_table summaries = {0}, identities = {0};
  for (int pass = 0; pass < 2; pass++)
    LD_EACH (loop, listing->loops) {
      finder f = {listing, *loop, &summaries, .identities = &identities};
      if (pass == 0)
        test_pairs(&f);
      else if (!(*loop)->parent)
        add_totals(&f);
    }
}
