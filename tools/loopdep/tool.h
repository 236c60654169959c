/* The `loopdep` command. Everything it allocates lives in one arena. */
#ifndef LD_TOOL_H
#define LD_TOOL_H

#include "bridge/json.h"
#include "bridge/version.h"
#include "profile/profile.h"

#include <stdio.h>

enum { STATUS_OK, STATUS_SEQUENTIAL, STATUS_USAGE, STATUS_FAILED };

typedef LD_LIST(const char *) words;

typedef struct {
  const char *path;
  int64_t weight;
} weighted_file;

typedef LD_LIST(weighted_file) weighted_files;

typedef enum { NO_VERB, EXPLAIN, REPORT, MERGE, SHOW, FLAGS, COMPILER } verb;

/* The command line. */
typedef struct {
  verb verb;
  const char *database, *output;
  bool check, color, for_linker;
  words files, flags, statistics;
  weighted_files profiles;
  int64_t weight; /* For the next profile; 0 if none is given. */
} request;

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
  LD_LIST(const ld_json *) reported; /* The copies, for as long as their reports are open. */
} source_loop;

typedef LD_LIST(source_loop) source_loops;

/* main.c: prints "loopdep: ..." on standard error, and returns false. */
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* NULL unless it is a string. */
const char *text_of(ld_arena *arena, const ld_json *value);

/* "" unless the object has such a string. */
const char *member_text(ld_arena *arena, const ld_json *object, const char *key);

/* commands.c: the database's commands for `files`, or all of them if there are none. */
bool read_database(ld_arena *arena, const char *path, words files, commands *found);
/* Adds the flags that are not about outputs, or the source itself. */
void add_flags(ld_arena *arena, command *to, words flags);

/* flags.c: the last two return the exit status. */
const char *plugin_path(ld_arena *arena);
const char *compiler_path(ld_arena *arena, const char *name);
int print_flags(ld_arena *arena, bool for_linker);
int print_compiler(ld_arena *arena, const char *language);

/* run.c */
/* `arguments` end in NULL. `input` and `output` are descriptors, or -1 to inherit. Returns errno if
 * the program cannot be started, -1 if it fails, and else 0. */
int run_program(words arguments, const char *directory, int input, int output);
/* Compiles with the plugin, and returns its report, which the caller disposes of. */
ld_json *compile_for_report(ld_arena *arena, const command *what, bool optimize);

/* profiles.c */
bool load_profiles(ld_profile *profile, weighted_files inputs);
/* The runs in a class, as in "up to 0.1%". */
const char *class_name(ld_arena *arena, int number);
/* These return the exit status. */
int merge_profiles(ld_arena *arena, weighted_files inputs, const char *output);
int show_profiles(ld_arena *arena, weighted_files inputs);

/* verdicts.c */
/* Loops with no line get an empty path, if they are kept. */
void add_report(ld_arena *arena, source_loops *loops, const ld_json *report, bool optimized,
                bool keeps_unplaced);
outcome outcome_of(const ld_json *copy);
void sort_loops(source_loops loops);

/* show.c */
/* With nothing in it that a terminal would act on. */
const char *printable(ld_arena *arena, const char *text);
/* Relative to the current folder, if it is in it. */
const char *short_path(ld_arena *arena, const char *path);
void show_loops(ld_arena *arena, source_loops loops, bool color);

/* explain.c and report.c: each returns the exit status. */
int explain(ld_arena *arena, const request *r);
int make_report(ld_arena *arena, const request *r);

#endif
