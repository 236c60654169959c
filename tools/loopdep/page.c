/* Writes the HTML page. It has no scripts, and its policy forbids them and all requests. */
#include "report.h"

#include "support/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

__asm__(".section .rodata\n"
        "page_style: .incbin \"" LD_STYLE "\"\n"
        ".byte 0\n"
        ".previous\n");
__attribute__((visibility("hidden"))) extern const char page_style[];

typedef struct {
  ld_arena *arena;
  FILE *out;
  ld_table sources;
} page;

static const char *escaped(const page *p, const char *text) {
  char *valid = ld_valid_utf8(printable(p->arena, text));
  char *result = LD_NEW_ARRAY(p->arena, char, strlen(valid) * strlen("&#38;") + 1), *end = result;
  for (const char *at = valid; *at; at++)
    if (strchr("&<>\"'", *at))
      end += sprintf(end, "&#%d;", *at);
    else
      *end++ = *at;
  free(valid);
  return result;
}

static const char *file_name(const page *p, const source_loop *loop) {
  return loop->start.line ? escaped(p, short_path(p->arena, loop->start.path))
                          : "Loops without lines (compile with -g)";
}

static void write_histogram(const page *p, const char *title, const ld_conflicts *conflicts) {
  enum { LONGEST_BAR = 120 };
  int64_t most = 1;
  for (int k = 0; k < LD_PROBABILITY_CLASSES; k++)
    most = conflicts->runs[k] > most ? conflicts->runs[k] : most;
  fprintf(p->out, "<figure class=histogram><figcaption>%s</figcaption><table>", escaped(p, title));
  for (int k = 0; k < LD_PROBABILITY_CLASSES; k++)
    if (conflicts->runs[k])
      fprintf(p->out,
              "<tr><td>%s<td class=number>%" PRId64
              "<td><span class=bar style='width:%.0fpx'></span>",
              class_name(p->arena, k), conflicts->runs[k],
              1 + LONGEST_BAR * (double)conflicts->runs[k] / (double)most);
  fputs("</table></figure>\n", p->out);
}

static void write_profile(const page *p, const ld_loop_profile *profile) {
  ld_judgement judgement = ld_judge(p->arena, profile);
  fprintf(p->out,
          "<details open><summary>Profile: speculation %s</summary><p class=note>%s. The bars "
          "count runs, by the share of iterations that conflict.</p>\n",
          judgement.pays ? "pays" : "does not pay", escaped(p, judgement.reasons));
  write_histogram(p, "any dependence", &profile->conflicts);
  LD_EACH (pair, profile->pairs)
    write_histogram(p,
                    ld_format(p->arena, "'%s', line %" PRId64 " to %" PRId64, pair->variable,
                              pair->store_line, pair->load_line),
                    &pair->conflicts);
  fputs("</details>\n", p->out);
}

static void write_dependences(const page *p, const card *each) {
  const ld_json *edges = ld_json_member(chief_copy(each->loop), "dependences");
  if (!each->graph && ld_json_length(edges) < 1)
    return;
  fprintf(p->out, "<details%s><summary>Dependence graph</summary>\n",
          each->graph && each->loop->best == SEQUENTIAL ? " open" : "");
  if (each->graph)
    fprintf(p->out, "<figure>%s</figure>\n", each->graph);
  else
    fputs("<p class=note>It is too large to draw. The loop carries these:</p>\n", p->out);
  for (int k = 0; !each->graph && k < ld_json_length(edges); k++) {
    const ld_json *edge = ld_json_element(edges, k);
    if (is_carried(edge))
      fprintf(p->out, "<p>%s, line %" PRId64 " to %" PRId64 "</p>\n",
              escaped(p, edge_text(p->arena, edge)),
              ld_json_number(ld_json_member(ld_json_member(edge, "source"), "line")),
              ld_json_number(ld_json_member(ld_json_member(edge, "sink"), "line")));
  }
  fputs("</details>\n", p->out);
}

static void write_card(const page *p, const card *each) {
  static const char *const classes[] = {
      [SEQUENTIAL] = "sequential", [INSIDE] = "inside", [PARALLEL] = "parallel"};
  const source_loop *loop = each->loop;
  fprintf(p->out, "<div class='loop %s' id=loop%d><p><b>%s</b> <span class=note>in %s</span></p>\n",
          classes[loop->best], each->number,
          loop->best == SEQUENTIAL ? "left sequential" : escaped(p, loop->verdict),
          escaped(p, loop->function));
  if (loop->obstacle && loop->best != SEQUENTIAL)
    fprintf(p->out, "<p>Left sequential in %d of the compiler's %d copies.</p>\n",
            loop->sequential_copies, loop->copies);
  if (loop->obstacle)
    fprintf(p->out, "<p>Obstacle: %s</p><p>Remedy: %s</p>\n", escaped(p, loop->obstacle),
            escaped(p, loop->remedy));
  LD_EACH (run, each->runs)
    fprintf(p->out, "<p class=run>Measured %s: %s</p>\n", escaped(p, strrchr(run->name, '(')),
            escaped(p, run->counts));
  write_dependences(p, each);
  LD_EACH (profile, each->profiles)
    write_profile(p, *profile);
  fputs("</div>\n", p->out);
}

/* Writes the lines after `done`, up to `last` or the end. */
static void write_lines(page *p, const char *path, unsigned done, unsigned last) {
  fputs("<pre>", p->out);
  for (unsigned number = done + 1; number <= last; number++) {
    const char *line = ld_source_line(p->arena, &p->sources, path, number);
    if (!line)
      break;
    fprintf(p->out, "<span data-line=%u></span>%s\n", number,
            escaped(p, ld_after_byte_order_mark(line)));
  }
  fputs("</pre>\n", p->out);
}

/* Returns the first card of the next file. */
static const card *write_file(page *p, const card *each, const card *end) {
  const char *path = each->loop->start.path;
  fprintf(p->out, "<h2 id=file%d>%s</h2>\n<div class=source>\n", each->number,
          file_name(p, each->loop));
  unsigned done = 0;
  for (; each != end && !strcmp(each->loop->start.path, path); done = each++->loop->start.line) {
    unsigned line = each->loop->start.line;
    write_lines(p, path, done, line);
    if (line && !ld_source_line(p->arena, &p->sources, path, line))
      fprintf(p->out,
              "<pre class=note><span data-line=%u></span>This line cannot be read: the file is "
              "missing, or has changed.</pre>\n",
              line);
    write_card(p, each);
  }
  write_lines(p, path, done, UINT32_MAX);
  fputs("</div>\n", p->out);
  return each;
}

static int by_time(const void *a, const void *b) {
  const card *x = a, *y = b;
  return x->alone != y->alone ? (x->alone < y->alone) - (x->alone > y->alone)
                              : x->number - y->number;
}

/* A transformed loop counts for the time in which it fell back. */
static void write_ranking(const page *p, cards all, bool has_timings) {
  cards ranked = {0};
  LD_EACH (each, all)
    if (each->loop->best == SEQUENTIAL || each->alone > 0)
      LD_PUSH(p->arena, ranked, *each);
  if (!ranked.count)
    return;
  qsort(ranked.items, (size_t)ranked.count, sizeof *ranked.items, by_time);
  fprintf(p->out, "<h2>Sequential loops%s</h2>\n",
          has_timings ? ", by their time on one thread" : "");
  if (!has_timings)
    fputs("<p class=note>To rank them by time, compile with -mllvm -loopdep-time-all, run with "
          "LOOPDEP_STATS=1, and give the standard error to --stats.</p>\n",
          p->out);
  fprintf(p->out, "<table class=ranking><tr><th>Loop%s<th>Why\n",
          has_timings ? "<th class=number>ms" : "");
  LD_EACH (each, ranked) {
    const source_loop *loop = each->loop;
    fprintf(p->out, "<tr><td><a href=#loop%d>%s</a> in %s", each->number,
            loop->start.line ? ld_format(p->arena, "%s:%u", file_name(p, loop), loop->start.line)
                             : "a loop",
            escaped(p, loop->function));
    if (has_timings)
      fprintf(p->out, "<td class=number>%s",
              each->runs.count ? ld_format(p->arena, "%.1f", each->alone) : "not timed");
    const char *why = loop->best == SEQUENTIAL ? loop->obstacle : "";
    LD_EACH (run, each->runs)
      why = loop->best == SEQUENTIAL ? why
                                     : ld_join(p->arena, why, "; ", strstr(run->counts, "; ") + 2);
    fprintf(p->out, "<td>%s%s\n",
            loop->best == SEQUENTIAL ? "" : "transformed; calls: ", escaped(p, why));
  }
  fputs("</table>\n", p->out);
}

static void write_summary(const page *p, cards all) {
  int counts[PARALLEL + 1] = {0};
  LD_EACH (each, all)
    counts[each->loop->best]++;
  fprintf(p->out,
          "<h1>loopdep report</h1>\n<p>%d loop%s: %d transformed, %d inside those, %d left "
          "sequential</p>\n<p>",
          all.count, all.count == 1 ? "" : "s", counts[PARALLEL], counts[INSIDE],
          counts[SEQUENTIAL]);
  LD_EACH (each, all)
    if (each == all.items || strcmp(each[-1].loop->start.path, each->loop->start.path) != 0)
      fprintf(p->out, "%s<a href=#file%d>%s</a>", each == all.items ? "" : ", ", each->number,
              file_name(p, each->loop));
  fputs(
      "</p>\n<p class=note>In the graphs, red edges are carried by the loop, dashed ones may not "
      "occur, and dotted ones are control. Each has a distance or a direction for each loop.</p>\n",
      p->out);
}

void write_page(ld_arena *arena, FILE *out, cards all, bool has_timings) {
  page p = {arena, out};
  fprintf(out,
          "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
          "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
          "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
          "'unsafe-inline'\">\n"
          "<title>loopdep report</title>\n<style>\n%s</style>\n",
          page_style);
  write_summary(&p, all);
  write_ranking(&p, all, has_timings);
  for (const card *each = all.items; each && each != all.items + all.count;)
    each = write_file(&p, each, all.items + all.count);
  fputs("</html>\n", out);
}
