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

static void take_obstacles(ld_arena *arena, source_loop *loop, const ld_json *copy) {
  const ld_json *all = ld_json_member(copy, "obstacles");
  int count = ld_json_length(all) > 0 ? ld_json_length(all) : 1;
  loop->obstacles.count = loop->remedies.count = loop->evidence.count = 0;
  for (int k = 0; k < count; k++) {
    const ld_json *obstacle =
        ld_json_length(all) > 0 ? ld_json_element(all, k) : ld_json_member(copy, "obstacle");
    LD_PUSH(arena, loop->obstacles, member_text(arena, obstacle, "text"));
    LD_PUSH(arena, loop->remedies, member_text(arena, obstacle, "remedy"));
    const ld_json *places = ld_json_member(obstacle, "places");
    for (int at = 0; at < ld_json_length(places); at++)
      LD_PUSH(arena, loop->evidence, place_of(arena, ld_json_element(places, at)));
  }
  loop->obstacle = loop->obstacles.items[0];
  loop->encloses_transformed = ld_json_is_true(ld_json_member(copy, "encloses_transformed"));
  loop->sequential_in = member_text(arena, copy, "function");
}

static void take_verdict(ld_arena *arena, source_loop *loop, const ld_json *copy) {
  const ld_json *code = ld_json_member(copy, "code");
  const char *written_in = member_text(arena, copy, "written_in");
  loop->best = outcome_of(copy);
  loop->verdict = member_text(arena, copy, "verdict");
  loop->function = *written_in ? written_in : member_text(arena, copy, "function");
  loop->code.count = 0;
  for (int k = 0; k < ld_json_length(code); k++) {
    const char *line = text_of(arena, ld_json_element(code, k));
    LD_PUSH(arena, loop->code, line ? line : "");
  }
}

/* An idle copy counts only until there is one that does the work. */
static void add_copy(ld_arena *arena, source_loop *loop, const ld_json *copy) {
  bool is_idle = ld_json_is_true(ld_json_member(copy, "idle"));
  if (is_idle && loop->copies)
    return;
  if (loop->is_idle)
    *loop = (source_loop){.start = loop->start};
  loop->is_idle = is_idle;
  loop->copies++;
  LD_PUSH(arena, loop->reported, copy);
  if (outcome_of(copy) > loop->best)
    take_verdict(arena, loop, copy);
  const ld_json *obstacle = ld_json_member(copy, "obstacle");
  if (!obstacle)
    return;
  bool is_slight = after_prefix(member_text(arena, obstacle, "remedy"), "nothing needs to change");
  if (!loop->sequential_copies++ || (loop->is_slight && !is_slight)) {
    loop->is_slight = is_slight;
    take_obstacles(arena, loop, copy);
  }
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
      loop->function = member_text(arena, copy, "written_in");
  }
}

static int compare_loops(const void *a, const void *b) {
  return compare_places(((const source_loop *)a)->start, ((const source_loop *)b)->start);
}

void sort_loops(source_loops loops) {
  if (loops.count)
    qsort(loops.items, (size_t)loops.count, sizeof *loops.items, compare_loops);
}
