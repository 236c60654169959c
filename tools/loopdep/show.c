/* Prints the verdicts, with the source lines that they are about. */
#include "tool.h"

#include "support/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  ld_arena *arena;
  bool color, shows_code;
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

static bool comes_before(place a, place b) {
  return a.line != b.line ? a.line < b.line : strcmp(a.path, b.path) < 0;
}

/* The loop's own line, and then each that an obstacle refers to, from the top. */
static void quote_lines(printer *p, const source_loop *loop) {
  quote(p, loop->start, loop->start);
  for (const place *last = NULL, *next = NULL;; last = next, next = NULL) {
    LD_EACH (each, loop->evidence)
      if ((!last || comes_before(*last, *each)) && (!next || comes_before(*each, *next)))
        next = each;
    if (!next)
      return;
    if (!same_line(*next, loop->start))
      quote(p, *next, loop->start);
  }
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
                 ld_format(p->arena,
                           "%d of the compiler's %d copies of it stay%s sequential, as in %s",
                           loop->sequential_copies, loop->copies,
                           loop->sequential_copies == 1 ? "s" : "", loop->sequential_in));
    for (int k = 0; k < loop->obstacles.count; k++) {
      print_note(p, "obstacle", loop->obstacles.items[k]);
      /* Obstacles in a row share their remedy. */
      if (k + 1 == loop->obstacles.count ||
          strcmp(loop->remedies.items[k], loop->remedies.items[k + 1]) != 0)
        print_note(p, "remedy", loop->remedies.items[k]);
    }
    if (loop->encloses_transformed && !loop->is_slight)
      print_note(p, "note",
                 "loops inside it are transformed, which is enough if they do most of the work");
  }
  if (p->shows_code && loop->code.count) {
    print_styled(p, "1", "  runs as:");
    LD_EACH (line, loop->code) {
      fputs("\n    ", stdout);
      print_text(p, *line);
    }
    putchar('\n');
  }
  putchar('\n');
}

void show_loops(ld_arena *arena, source_loops loops, bool color, bool shows_code) {
  printer p = {arena, color, shows_code};
  int counts[PARALLEL + 1] = {0};
  LD_EACH (loop, loops) {
    show_loop(&p, loop);
    counts[loop->best]++;
  }
  printf("%d loop%s: %d transformed, %d inside those, %d left sequential, %d removed\n",
         loops.count, loops.count == 1 ? "" : "s", counts[PARALLEL], counts[INSIDE],
         counts[SEQUENTIAL], counts[REMOVED]);
}
