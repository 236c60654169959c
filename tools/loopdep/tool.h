/* The `loopdep` command. Everything it allocates lives in one arena. */
#ifndef LD_TOOL_H
#define LD_TOOL_H

#include "bridge/json.h"
#include "support/arena.h"

enum { STATUS_OK, STATUS_SEQUENTIAL, STATUS_USAGE, STATUS_FAILED };

typedef LD_LIST(const char *) words;

/* How to compile one source. */
typedef struct {
  const char *directory; /* Empty for the current one. */
  const char *file;
  words flags; /* Without the compiler, the source and anything that names an output. */
} command;

typedef LD_LIST(command) commands;

typedef struct {
  const char *path; /* Absolute. */
  unsigned line, column;
} place;

/* From worst to best. */
typedef enum { REMOVED, SEQUENTIAL, INSIDE, PARALLEL } outcome;

/* One loop of the source, over all the copies that the compiler has made of it. */
typedef struct {
  place start;
  const char *function;
  outcome best;
  const char *verdict; /* Of the best copy. */
  int copies, sequential_copies;
  const char *obstacle, *remedy; /* Of the first sequential copy. */
  LD_LIST(place) evidence;
} source_loop;

typedef LD_LIST(source_loop) source_loops;

/* main.c: prints "loopdep: ..." on standard error, and returns false. */
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* NULL unless it is a string. */
const char *text_of(ld_arena *arena, const ld_json *value);

/* commands.c: the database's commands for `files`, or all of them if there are none. */
bool read_database(ld_arena *arena, const char *path, words files, commands *found);
/* Adds the flags that are not about outputs, or the source itself. */
void add_flags(ld_arena *arena, command *to, words flags);

/* run.c: compiles with the plugin, and returns its report, which the caller disposes of. */
ld_json *compile_for_report(ld_arena *arena, const command *what, bool optimize);

/* profiles.c: each returns the exit status. */
typedef struct {
  const char *path;
  int64_t weight;
} weighted_file;

typedef LD_LIST(weighted_file) weighted_files;

int merge_profiles(ld_arena *arena, weighted_files inputs, const char *output);
int show_profiles(ld_arena *arena, weighted_files inputs);

/* verdicts.c */
void add_report(ld_arena *arena, source_loops *loops, const ld_json *report, bool optimized);
void sort_loops(source_loops loops);

/* show.c */
/* With nothing in it that a terminal would act on. */
const char *printable(ld_arena *arena, const char *text);
void show_loops(ld_arena *arena, source_loops loops, bool color);

#endif
