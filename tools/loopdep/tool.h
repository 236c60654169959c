/* The `loopdep` command. Everything it allocates lives in one arena. */
#ifndef LD_TOOL_H
#define LD_TOOL_H

#include "bridge/json.h"
#include "bridge/version.h"
#include "profile/profile.h"

#include <stdio.h>
#include <sys/types.h>

enum { STATUS_OK, STATUS_SEQUENTIAL, STATUS_USAGE, STATUS_FAILED };

typedef LD_LIST(const char *) words;

/* Lasts until the end of its block. */
#define WORDS(...)                                                                                 \
  ((words){(const char *[]){__VA_ARGS__}, LD_COUNT(((const char *[]){__VA_ARGS__}))})

typedef struct {
  const char *path;
  int64_t weight;
} weighted_file;

typedef LD_LIST(weighted_file) weighted_files;

typedef enum { NO_VERB, EXPLAIN, SUGGEST, REPORT, MERGE, SHOW, FLAGS, COMPILER } verb;

/* The command line. */
typedef struct {
  verb verb;
  const char *database, *output;
  bool check, color, for_linker;
  const char *build, *run; /* Commands for a shell, which `report` runs first. */
  bool opens, shows_code;
  bool regroups, trusts, takes_all; /* What a suggestion may do. */
  words files, flags, statistics;
  weighted_files profiles;
  int64_t weight; /* For the next profile; 0 if none is given. */
} request;

/* How to compile one source. */
typedef struct {
  const char *directory; /* Empty for the current one. */
  const char *file;
  words flags; /* Without the compiler, the source and anything that names an output. */
  const char *stated_language; /* By -x; NULL if the file's ending decides. */
  bool is_asked_for;           /* The others are there for the Fortran modules that they define. */
} command;

typedef LD_LIST(command) commands;

typedef enum { OTHER_LANGUAGE, C_OR_CPP, FORTRAN } language;

/* A compiler's command line, short of what asks for an output. */
typedef struct {
  const char *directory;
  const char *file; /* As the user knows it. */
  words arguments;  /* From the compiler to the source. */
  language language;
} invocation;

typedef struct {
  const char *path; /* Absolute. */
  pid_t cleaner;
  int in_use; /* The folder stays while a process has this descriptor open. */
} scratch;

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
  const char *obstacle; /* The first, of the sequential copy that matters most. */
  LD_LIST(place) evidence;
  words obstacles, remedies; /* All of that copy's. */
  const char *sequential_in; /* The function that has it. */
  bool encloses_transformed;
  bool is_slight; /* It would gain nothing, so another copy has more to tell. */
  bool is_idle;   /* All copies so far are for when its inner loops do not run. */
  words code;     /* Of the best copy. */
  LD_LIST(const ld_json *) reported; /* The copies, for as long as their reports are open. */
} source_loop;

typedef LD_LIST(source_loop) source_loops;

/* main.c: prints "loopdep: ..." on standard error, and returns false. */
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* NULL unless it is a string. */
const char *text_of(ld_arena *arena, const ld_json *value);

/* "" unless the object has such a string. */
const char *member_text(ld_arena *arena, const ld_json *object, const char *key);

/* words.c */
void add_words(ld_arena *arena, words *to, words more);
bool has_word(words all, const char *word);
/* The patterns are a shell's. */
bool matches(const char *word, words patterns);
/* NULL unless the word starts so. */
const char *after_prefix(const char *word, const char *prefix);
words split_words(ld_arena *arena, const char *line);
const char *absolute_path(ld_arena *arena, const char *path);
bool same_file(const char *a, const char *b);
/* NULL if it cannot be read. */
char *read_text(ld_arena *arena, const char *path);

/* commands.c: those for `files` are asked for, or all in a known language if there are none. */
bool read_database(ld_arena *arena, const char *path, words files, commands *all);

/* options.c */
/* Adds the flags that are not about outputs or sources, with those in response files. */
void add_flags(ld_arena *arena, command *to, words given);
/* Steps over `-Ivalue`, `-I=value` or `-I value`, for the `name` -I. NULL if it is not there. */
const char *option_value(words flags, int *at, const char *name);

/* languages.c: the last two are for Fortran, and give what holds unless a flag says otherwise. */
language language_of(const command *what);
bool is_source_name(const char *word);
bool is_fixed_form(const command *what);
bool needs_preprocessor(const command *what);

/* scratch.c */
bool open_scratch(ld_arena *arena, scratch *folder);
void close_scratch(const scratch *folder);

/* confine.c: for good, in this process and those it starts, if the kernel can. */
void confine_writes(const char *folder);

/* flags.c: the last two return the exit status. */
const char *plugin_path(ld_arena *arena);
const char *compiler_path(ld_arena *arena, const char *name);
int print_flags(ld_arena *arena, bool for_linker);
int print_compiler(ld_arena *arena, const char *language);

/* run.c: `input` and `output` are descriptors, or -1 to inherit. Returns errno if the program
 * cannot be started, -1 if it fails, and else 0. */
int run_program(ld_arena *arena, words arguments, const char *directory, int input, int output,
                bool hides_errors);

/* compile.c: `folder` takes whatever the compiler writes. */
invocation clang_invocation(ld_arena *arena, const command *what, const char *folder);
/* These run it with `more` flags. The first complains of a failure, and the second is silent. */
bool compile(ld_arena *arena, invocation how, words more);
bool try_to_compile(ld_arena *arena, invocation how, words more);
/* Compiles with the plugin, and returns its report, which the caller disposes of. */
ld_json *compile_for_report(ld_arena *arena, invocation how, const char *folder, bool optimize);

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
void show_loops(ld_arena *arena, source_loops loops, bool color, bool shows_code);

/* explain.c, suggest.c and report.c: each returns the exit status. */
int explain(ld_arena *arena, const request *r);
int suggest(ld_arena *arena, const request *r);
int make_report(ld_arena *arena, const request *r);

#endif
