/* The command line. */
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
    "\n"
    "Says for each loop of C and C++ sources whether it runs in parallel, and if not, why.\n"
    "Sources are compiled at -O2 unless the flags say otherwise; no file is written.\n"
    "\n"
    "  -p, --database PATH  take files and flags from a compile_commands.json, or its folder\n"
    "      --check          exit with 1 if a loop is left sequential\n"
    "      --color WHEN     always, never, or auto: on a terminal, unless NO_COLOR is set\n"
    "  -h, --help           print this help\n"
    "  -V, --version        print the version\n"
    "\n"
    "Exit status: 0 done; 1 --check found a sequential loop; 2 wrong command line;\n"
    "3 a source does not compile, or an input cannot be read.\n";

typedef struct {
  const char *database;
  bool check, color;
  words files, flags;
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

/* Returns the exit status if there is nothing more to do, and -1 otherwise. */
static int parse(ld_arena *arena, int argc, char **argv, request *r) {
  static const struct option options[] = {
      {"database", required_argument, NULL, 'p'}, {"check", no_argument, NULL, 'k'},
      {"color", required_argument, NULL, 'c'},    {"help", no_argument, NULL, 'h'},
      {"version", no_argument, NULL, 'V'},        {0}};
  const char *verb = NULL;
  choose_color("auto", &r->color);
  for (int option; (option = getopt_long(argc, argv, "-p:hV", options, NULL)) != -1;) {
    if (option == 'h' || option == 'V') {
      fputs(option == 'h' ? HELP : "loopdep " LD_VERSION "\n", stdout);
      return STATUS_OK;
    }
    if (option == '?' || (option == 'c' && !choose_color(optarg, &r->color)))
      return usage_error();
    r->check |= option == 'k';
    r->database = option == 'p' ? optarg : r->database;
    if (option == 1 && !verb)
      verb = optarg;
    else if (option == 1 && !r->database && !strcmp(basename(optarg), "compile_commands.json"))
      r->database = optarg;
    else if (option == 1)
      LD_PUSH(arena, r->files, optarg);
  }
  for (; optind < argc; optind++)
    LD_PUSH(arena, r->flags, argv[optind]);
  if (!verb)
    complain("no command given");
  else if (strcmp(verb, "explain") != 0)
    complain("unknown command '%s'", verb);
  else if (!r->files.count && !r->database)
    complain("explain needs a source file, or -p and a compile_commands.json");
  else
    return -1;
  return usage_error();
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
  if (status < 0)
    status = explain(&arena, &r);
  ld_arena_release(&arena);
  if (fflush(stdout) && !complain("cannot write the output: %s", strerror(errno)))
    return STATUS_FAILED;
  return status;
}
