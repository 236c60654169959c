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

const char *escaped(const page *p, const char *text) {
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

const char *file_name(const page *p, const source_loop *loop) {
  return loop->start.line ? escaped(p, short_path(p->arena, loop->start.path))
                          : "Loops without lines (compile with -g)";
}

const char *function_name(const page *p, const source_loop *loop) {
  const char *name = member_text(p->arena, chief_copy(loop), "written_in");
  return escaped(p, *name ? name : loop->function);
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
  const ld_json *copy = chief_copy(each->loop);
  int statements = ld_json_length(ld_json_member(copy, "statements"));
  if (!each->graph) {
    if (each->loop->best == SEQUENTIAL)
      fprintf(p->out, "<p class=note>No graph: %s.</p>\n",
              statements > 0 && ld_json_is_true(ld_json_member(copy, "analyzed"))
                  ? "the loop is large, and carries no dependence"
                  : "the loop's body was not analyzed");
    return;
  }
  fprintf(p->out, "<details%s><summary>Dependence graph",
          each->loop->best == SEQUENTIAL ? " open" : "");
  if (each->shown)
    fprintf(p->out, ": the main cycles, through %d of its %d statements", each->shown, statements);
  fprintf(p->out, "</summary>\n<figure>%s</figure>\n</details>\n", each->graph);
}

static void write_obstacle(const page *p, const char *text, const char *remedy) {
  fprintf(p->out, "<p>Obstacle: %s</p><p class=remedy>Remedy: %s</p>\n", escaped(p, text),
          escaped(p, remedy));
}

static void write_obstacles(const page *p, const source_loop *loop) {
  for (int k = 0; k < loop->obstacles.count; k++)
    write_obstacle(p, loop->obstacles.items[k], loop->remedies.items[k]);
}

static void write_card(const page *p, const card *each) {
  static const char *const classes[] = {[REMOVED] = "removed",
                                        [SEQUENTIAL] = "sequential",
                                        [INSIDE] = "inside",
                                        [PARALLEL] = "parallel"};
  const source_loop *loop = each->loop;
  const char *verdict = loop->best == REMOVED      ? "removed by the optimizer"
                        : loop->best == SEQUENTIAL ? "left sequential"
                                                   : loop->verdict;
  fprintf(p->out, "<div class='loop %s' id=loop%d><p><b>%s</b> <span class=note>in %s</span></p>\n",
          classes[loop->best], each->number, escaped(p, verdict), function_name(p, loop));
  if (loop->obstacle && loop->best != SEQUENTIAL)
    fprintf(p->out, "<p>Left sequential in %d of the compiler's %d copies.</p>\n",
            loop->sequential_copies, loop->copies);
  if (loop->obstacle)
    write_obstacles(p, loop);
  if (each->runs.count)
    fprintf(p->out, "<p class=run>Measured: %s</p>\n", escaped(p, measures_text(p, each)));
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

static void write_summary(const page *p) {
  int counts[PARALLEL + 1] = {0};
  LD_EACH (each, p->all)
    counts[each->loop->best]++;
  fprintf(p->out,
          "<h1>loopdep report</h1>\n<p>%d loop%s: %d transformed, %d inside those, %d left "
          "sequential",
          p->all.count, p->all.count == 1 ? "" : "s", counts[PARALLEL], counts[INSIDE],
          counts[SEQUENTIAL]);
  if (p->has_removed || counts[REMOVED])
    fprintf(p->out, ", %d removed</p>\n", counts[REMOVED]);
  else
    fputs(" <span class=note>(explain also counts those that the optimizer has removed; for C and "
          "C++, -p or --build adds them here)</span></p>\n",
          p->out);
}

static void write_contents(const page *p) {
  cards all = p->all;
  fputs("<h2>Sources</h2>\n<p>", p->out);
  LD_EACH (each, all)
    if (each == all.items || strcmp(each[-1].loop->start.path, each->loop->start.path) != 0)
      fprintf(p->out, "%s<a href=#file%d>%s</a>", each == all.items ? "" : ", ", each->number,
              file_name(p, each->loop));
  fputs(
      "</p>\n<p class=note>In the graphs, red edges are carried by the loop, dashed ones may not "
      "occur, and dotted ones are control. Each has a distance or a direction for each loop.</p>\n",
      p->out);
}

void write_page(page *p) {
  cards all = p->all;
  fprintf(p->out,
          "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
          "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
          "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
          "'unsafe-inline'\">\n"
          "<title>loopdep report</title>\n<style>\n%s</style>\n",
          page_style);
  write_summary(p);
  write_ranking(p);
  write_contents(p);
  for (const card *each = all.items; each && each != all.items + all.count;)
    each = write_file(p, each, all.items + all.count);
  fputs("</html>\n", p->out);
}
