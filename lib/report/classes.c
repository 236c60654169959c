/* The components among the statements of each loop, and what each allows. */
#include "report/listing.h"

bool ld_loop_encloses(const ld_listed_loop *outer, const ld_listed_loop *inner) {
  while (inner && inner != outer)
    inner = inner->parent;
  return inner != NULL;
}

const char *ld_kind_text(ld_edge_kind kind) {
  static const char *const names[] = {"flow", "anti", "output", "control", "effect"};
  return names[kind];
}

const char *ld_class_text(ld_class class) {
  static const char *const names[] = {"parallel", "reduction", "scan", "recurrence", "unknown"};
  return names[class];
}

static ld_class class_of(const ld_dependence *edge, int level) {
  if (edge->role == LD_ACCUMULATES || edge->role == LD_RUNS_ON)
    return edge->role == LD_ACCUMULATES ? LD_CLASS_REDUCTION : LD_CLASS_SCAN;
  return edge->vector.has_distance[level] ? LD_CLASS_RECURRENCE : LD_CLASS_UNKNOWN;
}

static bool binds(const ld_dependence *edge, const ld_listed_loop *loop) {
  return ld_loop_encloses(loop, edge->scope) && (!edge->carrier || edge->carrier >= loop->depth) &&
         edge->role != LD_AVOIDABLE;
}

static void add_carried(ld_component *component, const ld_dependence *edge, int level) {
  ld_class class = class_of(edge, level);
  component->class = class > component->class ? class : component->class;
  component->ordered |= edge->ordered;
  int64_t distance = edge->vector.has_distance[level] ? edge->vector.distance[level] : 1;
  if (!component->distance || distance < component->distance)
    component->distance = distance;
}

/* Numbering the statements backwards leaves the components in source order, where the edges allow.
 */
static void find_in_loop(ld_listing *listing, ld_listed_loop *loop) {
  ld_arena *arena = listing->arena;
  int count = listing->statements.count, last = count - 1;
  ld_indices *sinks = LD_NEW_ARRAY(arena, ld_indices, count);
  LD_EACH (edge, listing->dependences)
    if (binds(edge, loop))
      LD_PUSH(arena, sinks[last - edge->source.statement], last - edge->sink.statement);
  ld_components found = ld_find_components(arena, sinks, count);
  ld_component *all = LD_NEW_ARRAY(arena, ld_component, found.count);
  for (int k = 0; k < count; k++)
    if (ld_loop_encloses(loop, listing->statements.items[k].loop))
      LD_PUSH(arena, all[found.of[last - k]].statements, k);
  LD_EACH (edge, listing->dependences) {
    int number = found.of[last - edge->source.statement];
    if (binds(edge, loop) && edge->carrier == loop->depth &&
        number == found.of[last - edge->sink.statement])
      add_carried(&all[number], edge, loop->depth - 1);
  }
  for (int k = found.count - 1; k >= 0; k--) {
    all[k].ordered &= all[k].class <= LD_CLASS_SCAN;
    if (all[k].statements.count)
      LD_PUSH(arena, loop->components, all[k]);
  }
}

void ld_classify_components(ld_listing *listing) {
  LD_EACH (loop, listing->loops)
    find_in_loop(listing, *loop);
}
