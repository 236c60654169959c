/* What the files behind `loopdep report` share. */
#ifndef LD_TOOL_REPORT_H
#define LD_TOOL_REPORT_H

#include "tool.h"

/* Milliseconds, and those of them in which no team ran. */
typedef struct {
  double all, alone;
} duration;

/* So many calls went that way, as in "2 guard failed (needs ...)". */
typedef struct {
  const char *name;
  double count;
} tally;

typedef LD_LIST(tally) tallies;

/* What was measured of a loop. Counts are only ever shown rounded, or summed. */
typedef struct {
  double calls, trips, untimed;
  duration time, self; /* With and without the loops that ran inside it. */
  tallies outcomes;
} measures;

/* A line that LOOPDEP_STATS has printed. */
typedef struct {
  const char *place; /* "FILE:LINE: in FUNCTION". */
  const char *plan;  /* What follows that, in brackets. */
  measures measured;
} timing;

typedef LD_LIST(timing) timings;

typedef struct {
  timings lines;
  double milliseconds; /* Of all runs that have said how long they took. */
} statistics;

/* A loop, with all that is known about it. */
typedef struct {
  const source_loop *loop;
  int number;
  const char *graph; /* SVG; NULL if it is not drawn. */
  int shown;         /* Statements in it, if it has just the cycles; else 0. */
  timings runs;
  measures measured; /* In all of them. */
  LD_LIST(const ld_loop_profile *) profiles;
} card;

typedef LD_LIST(card) cards;
typedef LD_LIST(ld_json *) documents;

typedef struct {
  ld_arena *arena;
  FILE *out;
  cards all;           /* In the order of their places. */
  double milliseconds; /* What percentages are of. */
  bool has_timings;
  bool has_all_timings; /* Sequential loops were timed too. */
  bool has_removed;     /* The loops that the optimizer has removed were looked for. */
  ld_table sources;
} page;

/* A dependence, between two positions in its loop's list of statements. */
typedef struct {
  const ld_json *edge;
  int source, sink;
  bool is_control;
} arrow;

typedef LD_LIST(arrow) arrows;

/* inputs.c: adds what the path holds, or complains. */
bool read_reports(ld_arena *arena, const char *path, documents *found);

/* timings.c */
/* Adds the statistics in a program's standard error. Any other lines go to `rest`, if it is given.
 */
void scan_timings(ld_arena *arena, FILE *file, FILE *rest, statistics *found);
/* The same for a file, which must have some. */
bool read_timings(ld_arena *arena, const char *path, statistics *found);
/* Gives each line to its loop, and sums them there. */
void share_timings(ld_arena *arena, cards all, timings lines);

/* project.c */
/* Says what is being done, if the request is for more than a page. `subject` may be NULL. */
void show_progress(const request *r, const char *step, const char *subject);
/* `compiled` gets the commands that the build has run. */
bool build_project(ld_arena *arena, const request *r, const scratch *folder, commands *compiled);
bool run_project(ld_arena *arena, const request *r, statistics *found);
/* Adds the loops of those sources that the plugin has not seen, as `loopdep explain` does. */
bool add_removed_loops(ld_arena *arena, commands all, const char *folder, source_loops *loops);
void open_page(ld_arena *arena, const request *r);

/* cycles.c: few enough to read, and those behind the loop's obstacle first. */
arrows main_cycles(ld_arena *arena, const source_loop *loop, arrows listed, int statements);

/* graphs.c */
/* The copy of the loop that stands for it. */
const ld_json *chief_copy(const source_loop *loop);
bool is_carried(const ld_json *edge);
bool is_certain(ld_arena *arena, const ld_json *edge);
bool draw_graphs(ld_arena *arena, cards all);

/* ranking.c */
void write_ranking(const page *p);
/* One line of text, for the loop's card. */
const char *measures_text(const page *p, const card *each);

/* page.c: the first three give HTML. */
const char *escaped(const page *p, const char *text);
const char *file_name(const page *p, const source_loop *loop);
const char *function_name(const page *p, const source_loop *loop);
void write_page(page *p);

#endif
