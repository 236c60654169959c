/* The command line. */
#include "profile/profile.h"
#include "tool.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char HELP[] =
    "usage: loopdep explain [OPTION]... FILE... [-- COMPILER-FLAG...]\n"
    "       loopdep explain [OPTION]... -p DATABASE [FILE]... [-- COMPILER-FLAG...]\n"
    "       loopdep merge -o FILE [[-w WEIGHT] PROFILE]...\n"
    "       loopdep show [[-w WEIGHT] PROFILE]...\n"
    "\n"
    "explain says for each loop of C and C++ sources whether it runs in parallel, and if not,\n"
    "why. Sources are compiled at -O2 unless the flags say otherwise; no file is written.\n"
    "merge combines profiles, raw or combined, into one for -loopdep-profile-use.\n"
    "show prints them, with the decision that follows for each loop.\n"
    "\n"
    "  -p, --database PATH  take files and flags from a compile_commands.json, or its folder\n"
    "      --check          exit with 1 if a loop is left sequential\n"
    "      --color WHEN     always, never, or auto: on a terminal, unless NO_COLOR is set\n"
    "  -o, --output FILE    where merge writes\n"
    "  -w, --weight N       count each run of the next profile N times\n"
    "  -h, --help           print this help\n"
    "  -V, --version        print the version\n"
    "\n"
    "Exit status: 0 done; 1 --check found a sequential loop; 2 wrong command line;\n"
    "3 a source does not compile, or a file cannot be read or written.\n";

typedef struct {
  const char *verb, *database, *output;
  bool check, color;
  words files, flags;
  weighted_files profiles;
  int64_t weight; /* For the next profile; 0 if none is given. */
} request;

bool complain(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("loopdep: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  return false;
}

const char *text_of(ld_arena *arena, const ld_json *value) {
  size_t length;
  const char *text = ld_json_text(value, &length);
  return text ? ld_format(arena, "%.*s", (int)length, text) : NULL;
}

static int usage_error(void) {
  fputs("Try 'loopdep --help'.\n", stderr);
  return STATUS_USAGE;
}

static bool choose_color(const char *when, bool *color) {
  const char *veto = getenv("NO_COLOR"), *terminal = getenv("TERM");
  *color =
      !strcmp(when, "always") || (!strcmp(when, "auto") && isatty(STDOUT_FILENO) &&
                                  !(veto && *veto) && !(terminal && !strcmp(terminal, "dumb")));
  return !strcmp(when, "always") || !strcmp(when, "never") || !strcmp(when, "auto") ||
         complain("--color takes always, never or auto, not '%s'", when);
}

static bool choose_weight(const char *text, int64_t *weight) {
  char *end;
  *weight = strtoll(text, &end, 10);
  return (!*end && *weight >= 1 && *weight <= LD_MAX_WEIGHT) ||
         complain("--weight takes a whole number from 1 to %d, not '%s'", LD_MAX_WEIGHT, text);
}

static bool explains(const request *r) { return r->verb && !strcmp(r->verb, "explain"); }

static void add_operand(ld_arena *arena, request *r, const char *word) {
  if (!r->verb) {
    r->verb = word;
  } else if (!explains(r)) {
    LD_PUSH(arena, r->profiles, (weighted_file){word, r->weight ? r->weight : 1});
    r->weight = 0;
  } else if (!r->database && !strcmp(basename(word), "compile_commands.json")) {
    r->database = word;
  } else {
    LD_PUSH(arena, r->files, word);
  }
}

static bool is_complete(const request *r) {
  if (!r->verb)
    return complain("no command given");
  bool merges = !strcmp(r->verb, "merge");
  if (!explains(r) && !merges && strcmp(r->verb, "show") != 0)
    return complain("unknown command '%s'", r->verb);
  if (merges != (r->output != NULL))
    return complain(merges ? "merge needs -o and a file to write" : "only merge takes -o");
  if (r->weight)
    return complain("--weight must come before a profile");
  if (explains(r))
    return r->files.count || r->database ||
           complain("explain needs a source file, or -p and a compile_commands.json");
  if (r->database || r->check)
    return complain("only explain takes -p and --check");
  return r->profiles.count || complain("%s needs a profile", r->verb);
}

/* Returns the exit status if there is nothing more to do, and -1 otherwise. */
static int parse(ld_arena *arena, int argc, char **argv, request *r) {
  static const struct option options[] = {
      {"database", required_argument, NULL, 'p'}, {"check", no_argument, NULL, 'k'},
      {"color", required_argument, NULL, 'c'},    {"output", required_argument, NULL, 'o'},
      {"weight", required_argument, NULL, 'w'},   {"help", no_argument, NULL, 'h'},
      {"version", no_argument, NULL, 'V'},        {0}};
  choose_color("auto", &r->color);
  for (int option; (option = getopt_long(argc, argv, "-p:o:w:hV", options, NULL)) != -1;) {
    if (option == 'h' || option == 'V') {
      fputs(option == 'h' ? HELP : "loopdep " LD_VERSION "\n", stdout);
      return STATUS_OK;
    }
    if (option == '?' || (option == 'c' && !choose_color(optarg, &r->color)) ||
        (option == 'w' && !choose_weight(optarg, &r->weight)))
      return usage_error();
    r->check |= option == 'k';
    r->database = option == 'p' ? optarg : r->database;
    r->output = option == 'o' ? optarg : r->output;
    if (option == 1)
      add_operand(arena, r, optarg);
  }
  for (; optind < argc; optind++)
    if (explains(r))
      LD_PUSH(arena, r->flags, argv[optind]);
    else
      add_operand(arena, r, argv[optind]);
  return is_complete(r) ? -1 : usage_error();
}

/* The unoptimized build lists the loops that the optimizer removes before the plugin sees them. */
static bool examine(ld_arena *arena, const command *what, source_loops *loops) {
  for (int optimize = 1; optimize >= 0; optimize--) {
    ld_json *report = compile_for_report(arena, what, optimize);
    if (!report)
      return false;
    add_report(arena, loops, report, optimize);
    ld_json_dispose(report);
  }
  return true;
}

static int explain(ld_arena *arena, const request *r) {
  commands all = {0};
  LD_EACH (file, r->files) {
    if (access(*file, R_OK)) {
      complain("cannot read '%s': %s", *file, strerror(errno));
      return STATUS_FAILED;
    }
    if (!r->database)
      LD_PUSH(arena, all, (command){.directory = "", .file = *file});
  }
  if (r->database && !read_database(arena, r->database, r->files, &all))
    return STATUS_FAILED;
  source_loops loops = {0};
  bool failed = false;
  LD_EACH (each, all) {
    add_flags(arena, each, r->flags);
    failed |= !examine(arena, each, &loops);
  }
  sort_loops(loops);
  if (loops.count || !failed)
    show_loops(arena, loops, r->color);
  if (failed)
    return STATUS_FAILED;
  LD_EACH (loop, loops)
    if (r->check && loop->best == SEQUENTIAL)
      return STATUS_SEQUENTIAL;
  return STATUS_OK;
}

int main(int argc, char **argv) {
  ld_arena arena = {0};
  request r = {0};
  int status = parse(&arena, argc, argv, &r);
  if (status < 0 && explains(&r))
    status = explain(&arena, &r);
  else if (status < 0)
    status =
        r.output ? merge_profiles(&arena, r.profiles, r.output) : show_profiles(&arena, r.profiles);
  ld_arena_release(&arena);
  if (fflush(stdout) && !complain("cannot write the output: %s", strerror(errno)))
    return STATUS_FAILED;
  return status;
}
