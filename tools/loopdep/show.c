/* Prints the verdicts, with the source lines that they are about. */
#include "tool.h"

#include "support/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  ld_arena *arena;
  bool color;
  ld_table sources;
} printer;

const char *printable(ld_arena *arena, const char *text) {
  char *copy = ld_format(arena, "%s", text);
  for (char *at = copy; *at; at++)
    if (*at != '\t' && ((unsigned char)*at < ' ' || *at == 0x7f))
      *at = '?';
  return copy;
}

static void print_text(const printer *p, const char *text) {
  fputs(printable(p->arena, text), stdout);
}

static void print_styled(const printer *p, const char *style, const char *text) {
  if (p->color)
    printf("\033[%sm", style);
  print_text(p, text);
  if (p->color)
    fputs("\033[0m", stdout);
}

const char *short_path(ld_arena *arena, const char *path) {
  char *here = getcwd(NULL, 0);
  const char *prefix = ld_format(arena, "%s/", here ? here : "/");
  free(here);
  return strncmp(path, prefix, strlen(prefix)) ? path : path + strlen(prefix);
}

static void quote(printer *p, place at, place loop) {

  const char *line = ld_source_line(p->arena, &p->sources, at.path, at.line);
  if (!line)
    return;
  line = ld_after_byte_order_mark(line);
  print_styled(p, "2", ld_format(p->arena, "%6u | ", at.line));
  print_text(p, line);
  if (strcmp(at.path, loop.path) != 0)
    print_styled(p, "2", ld_format(p->arena, "    (%s)", short_path(p->arena, at.path)));
  putchar('\n');
}

static bool same_line(place a, place b) { return a.line == b.line && !strcmp(a.path, b.path); }

static void quote_lines(printer *p, const source_loop *loop) {
  quote(p, loop->start, loop->start);
  if (!loop->evidence.count)
    return;
  place first = loop->evidence.items[0], last = loop->evidence.items[loop->evidence.count - 1];
  place upper = first.line <= last.line ? first : last,
        lower = first.line <= last.line ? last : first;
  if (!same_line(upper, loop->start))
    quote(p, upper, loop->start);
  if (!same_line(lower, loop->start) && !same_line(lower, upper))
    quote(p, lower, loop->start);
}

static void print_note(const printer *p, const char *label, const char *text) {
  print_styled(p, "1", ld_format(p->arena, "  %s: ", label));
  print_text(p, text);
  putchar('\n');
}

static void show_loop(printer *p, const source_loop *loop) {
  static const char *const styles[] = {
      [REMOVED] = "2", [SEQUENTIAL] = "1;33", [INSIDE] = "32", [PARALLEL] = "1;32"};
  const char *verdict = loop->best == SEQUENTIAL ? "left sequential" : loop->verdict;
  if (loop->best == REMOVED)
    verdict =
        "removed by the optimizer (unrolled, replaced by a library call or a formula, or unused)";
  print_styled(p, "1",
               ld_format(p->arena, "%s:%u:%u: ", short_path(p->arena, loop->start.path),
                         loop->start.line, loop->start.column));
  print_text(p, ld_format(p->arena, "in %s: ", loop->function));
  print_styled(p, styles[loop->best], verdict);
  putchar('\n');
  quote_lines(p, loop);
  if (loop->obstacle) {
    if (loop->best != SEQUENTIAL)
      print_note(p, "note",
                 ld_format(p->arena, "%d of the compiler's %d copies of it stay%s sequential",
                           loop->sequential_copies, loop->copies,
                           loop->sequential_copies == 1 ? "s" : ""));
    print_note(p, "obstacle", loop->obstacle);
    print_note(p, "remedy", loop->remedy);
  }
  putchar('\n');
}

void show_loops(ld_arena *arena, source_loops loops, bool color) {
  printer p = {arena, .color = color};
  int counts[PARALLEL + 1] = {0};
  LD_EACH (loop, loops) {
    show_loop(&p, loop);
    counts[loop->best]++;
  }
  printf("%d loop%s: %d transformed, %d inside those, %d left sequential, %d removed\n",
         loops.count, loops.count == 1 ? "" : "s", counts[PARALLEL], counts[INSIDE],
         counts[SEQUENTIAL], counts[REMOVED]);
}
