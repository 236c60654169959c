/* What the files behind `loopdep report` share. */
#ifndef LD_TOOL_REPORT_H
#define LD_TOOL_REPORT_H

#include "tool.h"

/* A line that LOOPDEP_STATS has printed. */
typedef struct {
  const char *name, *counts;
  double milliseconds, alone;
} timing;

typedef LD_LIST(timing) timings;

/* A loop, with all that is known about it. */
typedef struct {
  const source_loop *loop;
  int number;
  const char *graph; /* SVG; NULL if it is not drawn. */
  timings runs;
  double alone; /* Milliseconds on one thread, in all of them. */
  LD_LIST(const ld_loop_profile *) profiles;
} card;

typedef LD_LIST(card) cards;
typedef LD_LIST(ld_json *) documents;

/* inputs.c: each adds what the path holds, or complains. */
bool read_reports(ld_arena *arena, const char *path, documents *found);
bool read_timings(ld_arena *arena, const char *path, timings *found);

/* graphs.c */
/* The copy of the loop that stands for it. */
const ld_json *chief_copy(const source_loop *loop);
/* "flow a (<, =)" and so on. */
const char *edge_text(ld_arena *arena, const ld_json *edge);
bool is_carried(const ld_json *edge);
bool draw_graphs(ld_arena *arena, cards all);

/* page.c: the cards are in the order of their places. */
void write_page(ld_arena *arena, FILE *out, cards all, bool has_timings);

#endif
