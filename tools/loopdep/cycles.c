/* Cuts a large dependence graph down to the shortest cycles through its worst carried edges. */
#include "report.h"

#include <stdlib.h>
#include <string.h>

/* What can be taken in at a glance, and a bound on the search for it. */
enum { MOST_CYCLES = 5, MOST_STATEMENTS = 12, MOST_SEARCHES = 200 };

typedef struct {
  const arrow *arrow;
  const char *variable;
  int weight;
} candidate;

typedef LD_LIST(candidate) candidates;

typedef struct {
  ld_arena *arena;
  arrows all, chosen;
  int statements, shown, searches;
  bool *is_shown;
  words variables; /* That have a cycle. */
} chooser;

static bool is_evidence(const source_loop *loop, const ld_json *edge, const char *end) {
  LD_EACH (each, loop->evidence)
    if (each->line == ld_json_number(ld_json_member(ld_json_member(edge, end), "line")))
      return true;
  return false;
}

/* Each point counts for more than all those after it. */
static int weight_of(ld_arena *arena, const source_loop *loop, const candidate *c) {
  const ld_json *edge = c->arrow->edge;
  bool points[] = {loop->obstacle && strstr(loop->obstacle, ld_format(arena, "'%s'", c->variable)),
                   is_evidence(loop, edge, "source") && is_evidence(loop, edge, "sink"),
                   !ld_json_member(edge, "absent_if"),
                   !matches(member_text(arena, edge, "kind"), WORDS("anti", "output")),
                   is_certain(arena, edge)};
  int weight = 0;
  for (int k = 0; k < LD_COUNT(points); k++)
    weight = 2 * weight + points[k];
  return weight;
}

static int by_weight(const void *a, const void *b) {
  const candidate *x = a, *y = b;
  return x->weight != y->weight ? y->weight - x->weight : (int)(x->arrow - y->arrow);
}

static candidates carried_edges(ld_arena *arena, const source_loop *loop, arrows all) {
  candidates found = {0};
  LD_EACH (each, all)
    if (is_carried(each->edge)) {
      candidate c = {each, member_text(arena, ld_json_member(each->edge, "source"), "variable")};
      c.weight = weight_of(arena, loop, &c);
      LD_PUSH(arena, found, c);
    }
  if (found.count)
    qsort(found.items, (size_t)found.count, sizeof *found.items, by_weight);
  return found;
}

/* `first` and the shortest way back to its source; nothing if there is none that could be shown. */
static arrows cycle_through(chooser *c, const arrow *first) {
  const arrow **reached_by = LD_NEW_ARRAY(c->arena, const arrow *, c->statements);
  int *steps = LD_NEW_ARRAY(c->arena, int, c->statements);
  reached_by[first->sink] = first;
  steps[first->sink] = 1;
  for (int step = 1; step < MOST_STATEMENTS && !steps[first->source]; step++)
    LD_EACH (each, c->all)
      if (steps[each->source] == step && !steps[each->sink]) {
        reached_by[each->sink] = each;
        steps[each->sink] = step + 1;
      }
  arrows cycle = {0};
  for (int at = first->source; cycle.count < steps[first->source]; at = reached_by[at]->source)
    LD_PUSH(c->arena, cycle, *reached_by[at]);
  return cycle;
}

static bool is_chosen(const chooser *c, const arrow *wanted) {
  LD_EACH (each, c->chosen)
    if (each->edge == wanted->edge)
      return true;
  return false;
}

static void show(chooser *c, int statement) {
  c->shown += !c->is_shown[statement];
  c->is_shown[statement] = true;
}

static void choose(chooser *c, const char *variable, arrows path) {
  int added = 0;
  LD_EACH (each, path)
    added += !c->is_shown[each->sink];
  if (!path.count || c->shown + added > MOST_STATEMENTS)
    return;
  LD_EACH (each, path) {
    show(c, each->source);
    show(c, each->sink);
    if (!is_chosen(c, each))
      LD_PUSH(c->arena, c->chosen, *each);
  }
  LD_PUSH(c->arena, c->variables, variable);
}

static bool is_wanted(const chooser *c, const candidate *each) {
  return c->variables.count < MOST_CYCLES && !has_word(c->variables, each->variable);
}

/* An edge that a loop further out carries closes no cycle in this one. */
static bool is_within(ld_arena *arena, const ld_json *edge, int64_t depth) {
  const ld_json *directions = ld_json_member(edge, "direction");
  for (int level = 1; level < depth && level <= ld_json_length(directions); level++) {
    const char *direction = text_of(arena, ld_json_element(directions, level - 1));
    if (direction && !strpbrk(direction, "=*"))
      return false;
  }
  return true;
}

arrows main_cycles(ld_arena *arena, const source_loop *loop, arrows listed, int statements) {
  int64_t depth = ld_json_number(ld_json_member(chief_copy(loop), "depth"));
  arrows all = {0};
  LD_EACH (each, listed)
    if (is_within(arena, each->edge, depth))
      LD_PUSH(arena, all, *each);
  chooser c = {arena, all, .statements = statements,
               .is_shown = LD_NEW_ARRAY(arena, bool, statements)};
  candidates ranked = carried_edges(arena, loop, all);
  LD_EACH (each, ranked) {
    if (is_wanted(&c, each) && c.searches++ < MOST_SEARCHES)
      choose(&c, each->variable, cycle_through(&c, each->arrow));
    /* The worst edge is shown even if it is on no cycle. */
    if (!c.chosen.count)
      choose(&c, each->variable, (arrows){(arrow[]){*each->arrow}, 1});
  }
  return c.chosen;
}
