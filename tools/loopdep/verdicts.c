/* Folds the reports' loops, which are copies after inlining and unswitching, into source loops. */
#include "tool.h"

#include "support/source.h"

#include <stdlib.h>
#include <string.h>

static place place_of(ld_arena *arena, const ld_json *object) {
  const char *path = ld_path_in(arena, member_text(arena, object, "directory"),
                                member_text(arena, object, "file"));
  char *real = realpath(path, NULL);
  place result = {ld_format(arena, "%s", real ? real : path),
                  (unsigned)ld_json_number(ld_json_member(object, "line")),
                  (unsigned)ld_json_number(ld_json_member(object, "column"))};
  free(real);
  return result;
}

static int compare_places(place a, place b) {
  if (strcmp(a.path, b.path) != 0)
    return strcmp(a.path, b.path);
  return a.line != b.line ? (int)a.line - (int)b.line : (int)a.column - (int)b.column;
}

static source_loop *loop_at(ld_arena *arena, source_loops *loops, place start) {
  LD_EACH (loop, *loops)
    if (loop->start.line == start.line && !compare_places(loop->start, start))
      return loop;
  LD_PUSH(arena, *loops, (source_loop){.start = start});
  return &loops->items[loops->count - 1];
}

outcome outcome_of(const ld_json *copy) {
  return ld_json_member(copy, "obstacle") ? SEQUENTIAL
         : ld_json_member(copy, "within") ? INSIDE
                                          : PARALLEL;
}

static void add_copy(ld_arena *arena, source_loop *loop, const ld_json *copy) {
  const ld_json *obstacle = ld_json_member(copy, "obstacle");
  outcome own = outcome_of(copy);
  loop->copies++;
  LD_PUSH(arena, loop->reported, copy);
  if (own > loop->best) {
    loop->best = own;
    loop->verdict = member_text(arena, copy, "verdict");
    loop->function = member_text(arena, copy, "function");
  }
  if (!obstacle || loop->sequential_copies++)
    return;
  loop->obstacle = member_text(arena, obstacle, "text");
  loop->remedy = member_text(arena, obstacle, "remedy");
  const ld_json *places = ld_json_member(obstacle, "places");
  for (int k = 0; k < ld_json_length(places); k++)
    LD_PUSH(arena, loop->evidence, place_of(arena, ld_json_element(places, k)));
}

void add_report(ld_arena *arena, source_loops *loops, const ld_json *report, bool optimized,
                bool keeps_unplaced) {
  const ld_json *copies = ld_json_member(report, "loops");
  for (int k = 0; k < ld_json_length(copies); k++) {
    const ld_json *copy = ld_json_element(copies, k);
    place start = place_of(arena, copy);
    if (!start.line && keeps_unplaced)
      start = (place){"", .column = (unsigned)loops->count};
    else if (!start.line || ld_is_system_path(start.path))
      continue;
    source_loop *loop = loop_at(arena, loops, start);
    if (optimized)
      add_copy(arena, loop, copy);
    else /* Before inlining, the function is the one it was written in. */
      loop->function = member_text(arena, copy, "function");
  }
}

static int compare_loops(const void *a, const void *b) {
  return compare_places(((const source_loop *)a)->start, ((const source_loop *)b)->start);
}

void sort_loops(source_loops loops) {
  if (loops.count)
    qsort(loops.items, (size_t)loops.count, sizeof *loops.items, compare_loops);
}
