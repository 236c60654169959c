/* Reads what LOOPDEP_STATS has printed, and sums the lines of each loop's copies. */
#include "report.h"

#include "runtime/stats.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Each library of a process says how long it was loaded. */
typedef struct {
  double id, milliseconds;
} process;

typedef LD_LIST(process) processes;

/* Steps over the next number, and what comes before it. */
static double next_number(const char **text) {
  static const double LARGEST = 1e20;
  char *rest;
  double number = strtod(*text + strcspn(*text, "0123456789"), &rest);
  *text = rest;
  return number < LARGEST ? number : LARGEST;
}

static duration next_duration(const char **text) {
  double all = next_number(text);
  return (duration){all, next_number(text)};
}

static void add_tally(ld_arena *arena, tallies *to, tally more) {
  LD_EACH (each, *to)
    if (!strcmp(each->name, more.name)) {
      each->count += more.count;
      return;
    }
  if (more.count > 0)
    LD_PUSH(arena, *to, more);
}

/* "; 21763 used, 151 stale". */
static void add_fates(ld_arena *arena, const char *text, measures *to) {
  while (*text) {
    double count = next_number(&text);
    int length = (int)strcspn(text, ",");
    add_tally(arena, &to->outcomes,
              (tally){ld_format(arena, " iterations ahead%.*s", length, text), count});
    text += length;
  }
}

/* A part starts with "; ". One that does not go on with a number is the rest of a guard's clause.
 */
static void add_part(ld_arena *arena, const char *part, measures *to) {
  if (after_prefix(part, LD_STATS_SELF)) {
    to->self = next_duration(&part);
  } else if (after_prefix(part, "; ahead: ")) {
    add_fates(arena, part, to);
  } else if (strspn(part + strlen("; "), "0123456789")) {
    double count = next_number(&part);
    if (!strcmp(part, LD_STATS_TRIPS))
      to->trips = count;
    else if (!strcmp(part, LD_STATS_UNTIMED))
      to->untimed = count;
    else
      add_tally(arena, &to->outcomes, (tally){part, count});
  }
}

static bool is_gate(const timing *line) { return !strcmp(line->plan, "gpu inside"); }

/* The bracket that the one at `last` closes. */
static const char *opening(const char *first, const char *last) {
  for (int open = 0; last > first; last--)
    if (!(open += (*last == ')') - (*last == '(')))
      return last;
  return NULL;
}

/* The name may hold anything, so the line is split at its last colon. The program's own output may
 * come before it. Returns where the statistics start, or NULL. */
static const char *add_line(ld_arena *arena, const char *line, timings *found) {
  const char *start = strstr(line, LD_STATS_PREFIX);
  const char *counts = start ? strstr(start, " ms alone; ") : NULL;
  const char *name = counts ? start + strlen(LD_STATS_PREFIX) : NULL;
  const char *rest = name && name < counts ? memrchr(name, ':', (size_t)(counts - name)) : NULL;
  const char *plan = rest && rest[-1] == ')' ? opening(name, rest - 1) : NULL;
  if (!plan)
    return NULL;
  timing each = {ld_format(arena, "%.*s", (int)(plan - name - 1), name),
                 ld_format(arena, "%.*s", (int)(rest - plan - 2), plan + 1)};
  const char *numbers = rest;
  each.measured.calls = next_number(&numbers);
  each.measured.time = next_duration(&numbers);
  /* Without self times, only a gate is known to have other lines' time in its own. */
  if (!is_gate(&each))
    each.measured.self = each.measured.time;
  for (const char *part = strstr(rest, "; "), *next; part; part = next) {
    next = strstr(part + 1, "; ");
    int length = next ? (int)(next - part) : (int)strcspn(part, "\r\n");
    add_part(arena, ld_format(arena, "%.*s", length, part), &each.measured);
  }
  LD_PUSH(arena, *found, each);
  return start;
}

static const char *add_process(ld_arena *arena, const char *line, processes *found) {
  const char *start = strstr(line, LD_STATS_RUN), *rest = start;
  if (!start || !strstr(start, LD_STATS_PROCESS))
    return NULL;
  double milliseconds = next_number(&rest), id = next_number(&rest);
  LD_EACH (each, *found)
    if (each->id == id) {
      each->milliseconds = milliseconds > each->milliseconds ? milliseconds : each->milliseconds;
      return start;
    }
  LD_PUSH(arena, *found, (process){id, milliseconds});
  return start;
}

void scan_timings(ld_arena *arena, FILE *file, FILE *rest, statistics *found) {
  processes all = {0};
  char *line = NULL;
  size_t room = 0;
  for (ssize_t length;
       !feof(file) && !ferror(file) && (length = getline(&line, &room, file)) > 0;) {
    const char *start = add_line(arena, line, &found->lines);
    start = start ? start : add_process(arena, line, &all);
    if (rest)
      fwrite(line, 1, (size_t)(start ? start - line : length), rest);
  }
  free(line);
  LD_EACH (each, all)
    found->milliseconds += each->milliseconds;
}

bool read_timings(ld_arena *arena, const char *path, statistics *found) {
  FILE *file = fopen(path, "r");
  if (!file)
    return complain("cannot read '%s': %s", path, strerror(errno));
  int before = found->lines.count;
  scan_timings(arena, file, NULL, found);
  bool ok = !ferror(file) || complain("cannot read '%s': %s", path, strerror(errno));
  fclose(file);
  return ok && (found->lines.count > before ||
                complain("'%s' has no statistics; it should be the standard error of a run with "
                         "LOOPDEP_STATS=1",
                         path));
}

typedef enum { ELSEWHERE, SAME_LINE, SAME_FUNCTION } likeness;

static likeness likeness_of(ld_arena *arena, const timing *line, const source_loop *loop) {
  char number[sizeof ":4294967295: "];
  snprintf(number, sizeof number, LD_STATS_PLACE, "", loop->start.line);
  if (!strstr(line->place, number))
    return ELSEWHERE;
  likeness best = ELSEWHERE;
  LD_EACH (copy, loop->reported) {
    const char *function = after_prefix(
        line->place, ld_format(arena, "%s%sin ", member_text(arena, *copy, "file"), number));
    if (function && !strcmp(function, member_text(arena, *copy, "function")))
      return SAME_FUNCTION;
    best = function ? SAME_LINE : best;
  }
  return best;
}

/* Of several loops on one line, the first gets it. */
static card *owner_of(ld_arena *arena, cards all, const timing *line) {
  card *owner = NULL;
  LD_EACH (each, all) {
    likeness how = likeness_of(arena, line, each->loop);
    if (how == SAME_FUNCTION)
      return each;
    owner = !owner && how == SAME_LINE ? each : owner;
  }
  return owner;
}

static bool is_for_gpu(const timing *line) { return is_gate(line) || !strcmp(line->plan, "gpu"); }

static bool is_sequential(const timing *line) { return !strcmp(line->plan, "left sequential"); }

/* The calls in the function of `line`, if its plan is the first that each of them tries. The GPU is
 * asked before any other version, and copies that are left sequential are apart from those. */
static double calls_by_way_of(timings all, const timing *line) {
  double calls = 0;
  LD_EACH (each, all)
    if (!strcmp(each->place, line->place) &&
        (!strcmp(each->plan, line->plan) || (is_sequential(each) && !is_for_gpu(line))))
      calls += each->measured.calls;
  return calls;
}

/* A call that one version passes on to the next is in the lines of both. */
static double calls_in(timings all) {
  double calls = 0;
  LD_EACH (line, all) {
    double most = 0;
    bool is_first = true;
    LD_EACH (other, all)
      if (is_first && !strcmp(other->place, line->place)) {
        is_first = other >= line;
        double own = is_first ? calls_by_way_of(all, other) : 0;
        most = own > most ? own : most;
      }
    calls += most;
  }
  return calls;
}

static void add_duration(duration *to, duration more) {
  to->all += more.all;
  to->alone += more.alone;
}

static measures sum_of(ld_arena *arena, timings all) {
  measures sum = {.calls = calls_in(all)};
  duration in_gates = {0};
  LD_EACH (line, all) {
    const measures *own = &line->measured;
    sum.trips += own->trips;
    sum.untimed += own->untimed;
    add_duration(&sum.self, own->self);
    add_duration(is_gate(line) ? &in_gates : &sum.time, own->time);
    LD_EACH (outcome, own->outcomes)
      /* What stays on the CPU is counted again by the version that runs it. */
      if (!is_for_gpu(line) || !after_prefix(outcome->name, " on cpu"))
        add_tally(arena, &sum.outcomes, *outcome);
  }
  /* A gate that opens runs the original loop, which may have a line of its own. */
  if (in_gates.all > sum.time.all)
    sum.time = in_gates;
  return sum;
}

void share_timings(ld_arena *arena, cards all, timings lines) {
  LD_EACH (line, lines) {
    card *owner = owner_of(arena, all, line);
    if (owner)
      LD_PUSH(arena, owner->runs, *line);
  }
  LD_EACH (each, all)
    each->measured = sum_of(arena, each->runs);
}
