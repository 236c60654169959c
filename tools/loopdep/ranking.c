/* The table at the top of the page: where the time goes, and what could be gained. */
#include "report.h"

#include <stdlib.h>
#include <string.h>

/* The other rows are folded away. */
enum { FIRST_ROWS = 12 };

/* As in 1,234,567. */
static const char *count_text(ld_arena *arena, double count) {
  const char *digits = ld_format(arena, "%.0f", count), *text = "";
  for (int group = ((int)strlen(digits) + 2) % 3 + 1; *digits; digits += group, group = 3)
    text = ld_join(arena, text, ",", ld_format(arena, "%.*s", group, digits));
  return text;
}

/* Nearly all its time has then been left to the loop around it. */
static bool is_brief(const measures *m) { return m->untimed > 0.9 * m->calls; }

/* Only sequential calls count their iterations. 0 if there were none. */
static double trips_of(const measures *m) {
  LD_EACH (each, m->outcomes)
    if (!strcmp(each->name, " sequential"))
      return m->trips / each->count;
  return 0;
}

static const char *trips_text(const page *p, const measures *m) {
  double trips = trips_of(m);
  return trips <= 0   ? ""
         : trips < 10 ? ld_format(p->arena, "%.1f", trips)
                      : count_text(p->arena, trips);
}

/* Amdahl's law, with a thread for each iteration. The loops inside are part of what is saved. */
static const char *gain_text(const page *p, const measures *m) {
  enum { MOST = 100 };
  if (!p->has_all_timings || p->milliseconds <= 0 || is_brief(m))
    return "";
  double trips = trips_of(m), saved = m->time.alone * (trips >= 1 ? 1 - 1 / trips : 1);
  double left = 1 - saved / p->milliseconds;
  return left * MOST < 1 ? ld_format(p->arena, "over %d×", MOST)
                         : ld_format(p->arena, "%.*f×", left > 0.1 ? 2 : 0, 1 / left);
}

static double percent(const page *p, double milliseconds) {
  return p->milliseconds <= 0             ? 0
         : milliseconds < p->milliseconds ? 100 * milliseconds / p->milliseconds
                                          : 100;
}

static const char *outcomes_text(const page *p, const measures *m) {
  const char *text = "";
  LD_EACH (each, m->outcomes)
    text = ld_join(p->arena, text, "; ",
                   ld_format(p->arena, "%s%s", count_text(p->arena, each->count), each->name));
  return text;
}

const char *measures_text(const page *p, const card *each) {
  const measures *m = &each->measured;
  const char *text =
      ld_format(p->arena, "%s call%s", count_text(p->arena, m->calls), m->calls == 1 ? "" : "s");
  if (trips_of(m) > 0)
    text = ld_format(p->arena, "%s of %s iterations", text, trips_text(p, m));
  if (is_brief(m))
    return ld_format(p->arena, "%s, too brief to time: they count for the loop around them", text);
  text = ld_format(p->arena, "%s; %.1f ms self (%.1f%%), %.1f ms in all", text, m->self.all,
                   percent(p, m->self.all), m->time.all);
  if (m->untimed > 0)
    text = ld_format(p->arena, "%s, without %s calls that were too brief to time", text,
                     count_text(p->arena, m->untimed));
  return each->loop->best == SEQUENTIAL || !m->outcomes.count
             ? text
             : ld_join(p->arena, text, "; ", outcomes_text(p, m));
}

/* Loops with no time of their own come last. */
static double rank_of(const card *each) {
  return !each->runs.count ? -2 : is_brief(&each->measured) ? -1 : each->measured.self.all;
}

static int by_self_time(const void *a, const void *b) {
  const card *x = a, *y = b;
  return rank_of(x) != rank_of(y) ? (rank_of(x) < rank_of(y)) - (rank_of(x) > rank_of(y))
                                  : x->number - y->number;
}

static void write_numbers(const page *p, const card *each) {
  const measures *m = &each->measured;
  if (!each->runs.count) {
    fputs("<td class='number note' colspan=6>not timed", p->out);
    return;
  }
  if (is_brief(m))
    fputs("<td class='number note' colspan=3>too brief to time", p->out);
  else
    fprintf(p->out,
            "<td class=number>%.1f<td class='number share' style='--share:%.0f%%'>%.1f%%"
            "<td class=number>%.1f%%",
            m->self.all, percent(p, m->self.all), percent(p, m->self.all), percent(p, m->time.all));
  fprintf(p->out, "<td class=number>%s<td class=number>%s<td class=number>%s",
          count_text(p->arena, m->calls), trips_text(p, m), gain_text(p, m));
}

static void write_row(const page *p, const card *each) {
  const source_loop *loop = each->loop;
  fprintf(p->out, "<tr><td><a href=#loop%d>%s</a> in %s", each->number,
          loop->start.line ? ld_format(p->arena, "%s:%u", file_name(p, loop), loop->start.line)
                           : "a loop",
          function_name(p, loop));
  if (p->has_timings)
    write_numbers(p, each);
  if (loop->best == SEQUENTIAL)
    fprintf(p->out, "<td>%s\n", escaped(p, loop->obstacle));
  else
    fprintf(p->out, "<td class=done>transformed; calls: %s\n",
            escaped(p, outcomes_text(p, &each->measured)));
}

static void write_table(const page *p, const card *first, int count) {
  fprintf(p->out, "<table class=ranking><tr><th>Loop%s<th>Why\n",
          p->has_timings ? "<th class=number>Self, ms<th class=number>Self<th class=number>In all"
                           "<th class=number>Calls<th class=number>Trips<th class=number>Most gain"
                         : "");
  for (int k = 0; k < count; k++)
    write_row(p, first + k);
  fputs("</table>\n", p->out);
}

static void write_how_to_time(const page *p) {
  fprintf(p->out,
          "<div class=hint><p><b>%s</b> This rebuilds a program, runs it, and ranks its loops by "
          "time:</p>\n<pre>loopdep report -o report.html --open --build 'make clean &amp;&amp; "
          "make' --run ./app app"
          "</pre>\n<p>Or compile with -g -mllvm -loopdep-time-all, run with LOOPDEP_STATS=1, and "
          "give the standard error to --stats. In CMake, write \"SHELL:-mllvm -loopdep-time-all\"."
          "</p></div>\n",
          p->has_timings ? "No sequential loop was timed." : "This page has no timings.");
}

static void write_legend(const page *p) {
  double in_loops = 0;
  LD_EACH (each, p->all)
    in_loops += each->measured.self.all;
  if (p->has_all_timings)
    fprintf(p->out, "<p>The run took %.1f ms, %.1f%% of it in these loops.</p>\n", p->milliseconds,
            percent(p, in_loops));
  else
    fprintf(p->out, "<p>Percentages are of the %.1f ms in the timed loops.</p>\n", p->milliseconds);
  fputs(
      "<p class=note><b>Self</b> leaves out the timed loops that ran inside a loop; <b>in all</b> "
      "includes them. <b>Trips</b> is the mean number of iterations in a call. <b>Most gain</b> "
      "is how much faster the whole run would be with a thread for each, at no cost.</p>\n",
      p->out);
}

void write_ranking(const page *p) {
  cards ranked = {0};
  int timed = 0;
  LD_EACH (each, p->all) {
    if (each->loop->best == SEQUENTIAL || each->runs.count)
      LD_PUSH(p->arena, ranked, *each);
    timed += each->runs.count > 0;
  }
  if (!p->has_all_timings)
    write_how_to_time(p);
  if (!ranked.count)
    return;
  qsort(ranked.items, (size_t)ranked.count, sizeof *ranked.items, by_self_time);
  fprintf(p->out, "<h2>%s</h2>\n", p->has_timings ? "Loops by self time" : "Sequential loops");
  if (p->has_timings)
    write_legend(p);
  int shown = ranked.count <= FIRST_ROWS    ? ranked.count
              : timed && timed < FIRST_ROWS ? timed
                                            : FIRST_ROWS;
  write_table(p, ranked.items, shown);
  if (shown == ranked.count)
    return;
  fprintf(p->out, "<details><summary>%d more</summary>\n", ranked.count - shown);
  write_table(p, ranked.items + shown, ranked.count - shown);
  fputs("</details>\n", p->out);
}
