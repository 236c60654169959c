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
    "       loopdep suggest [OPTION]... FILE... [-- COMPILER-FLAG...]\n"
    "       loopdep report -o PAGE [--profile FILE]... [--stats FILE]... REPORT...\n"
    "       loopdep report -o PAGE [--open] --build COMMAND --run COMMAND PROGRAM...\n"
    "       loopdep merge -o FILE [[-w WEIGHT] PROFILE]...\n"
    "       loopdep show [[-w WEIGHT] PROFILE]...\n"
    "       loopdep flags [--lto]\n"
    "       loopdep compiler [c | c++ | fortran]\n"
    "\n"
    "explain   says for each loop of C, C++ and Fortran sources whether it runs in parallel, and\n"
    "          if not, why. Sources are compiled at -O2 unless the flags say otherwise, and\n"
    "          nothing is written into their folders or the build's.\n"
    "suggest   prints a patch that adds OpenMP directives to them, for patch -p0.\n"
    "report    makes an HTML page of JSON reports, of folders of them, or of programs and\n"
    "          objects that were compiled with -loopdep-embed-report.\n"
    "merge     combines profiles, raw or combined, into one for -loopdep-profile-use.\n"
    "show      prints them, with the decision that follows for each loop.\n"
    "flags     prints the flags for compiling and linking, quoted for a shell.\n"
    "compiler  prints the compiler that goes with them.\n"
    "\n"
    "  -p, --database PATH  take files and flags from a compile_commands.json, or its folder\n"
    "      --check          exit with 1 if a loop is left sequential\n"
    "      --code           show the guard and the loops of each plan, as pseudo-code\n"
    "      --color WHEN     always, never, or auto: on a terminal, unless NO_COLOR is set\n"
    "      --all            suggest directives for loops that are too small to gain, too\n"
    "      --regroup        and floating-point reductions, which round differently\n"
    "      --trust          and those whose assumptions only a comment can state\n"
    "  -o, --output FILE    where report and merge write\n"
    "      --profile FILE   add the histograms of a profile\n"
    "      --stats FILE     use what a program printed under LOOPDEP_STATS=1\n"
    "      --build COMMAND  build the programs first, with clang or flang, for reports and "
    "timings\n"
    "      --run COMMAND    run this, and add its timings\n"
    "      --open           show the page, with $BROWSER or xdg-open\n"
    "  -w, --weight N       count each run of the next profile N times\n"
    "      --lto            give the plugin to lld too; for the link of a build with -flto\n"
    "  -h, --help           print this help\n"
    "  -V, --version        print the version\n"
    "\n"
    "Exit status: 0 done; 1 --check found a sequential loop; 2 wrong command line;\n"
    "3 a source does not compile, or a file cannot be read or written.\n";

/* Each with the options that it takes, and what it needs as operands. */
static const struct {
  const char *name, *options, *operand;
} VERBS[] = {[EXPLAIN] = {"explain", "pkcC", "a source file, or -p and a compile_commands.json"},
             [SUGGEST] = {"suggest", "agts", "a source file"},
             [REPORT] = {"report", "oPswcpBRO", "a JSON report, a folder of them, or a program"},
             [MERGE] = {"merge", "owc", "a profile"},
             [SHOW] = {"show", "wc", "a profile"},
             [FLAGS] = {"flags", "l"},
             [COMPILER] = {"compiler", ""}};

static const struct option OPTIONS[] = {{"database", required_argument, NULL, 'p'},
                                        {"check", no_argument, NULL, 'k'},
                                        {"code", no_argument, NULL, 'C'},
                                        {"color", required_argument, NULL, 'c'},
                                        {"all", no_argument, NULL, 'a'},
                                        {"regroup", no_argument, NULL, 'g'},
                                        {"trust", no_argument, NULL, 't'},
                                        {"output", required_argument, NULL, 'o'},
                                        {"profile", required_argument, NULL, 'P'},
                                        {"stats", required_argument, NULL, 's'},
                                        {"build", required_argument, NULL, 'B'},
                                        {"run", required_argument, NULL, 'R'},
                                        {"open", no_argument, NULL, 'O'},
                                        {"weight", required_argument, NULL, 'w'},
                                        {"lto", no_argument, NULL, 'l'},
                                        {"help", no_argument, NULL, 'h'},
                                        {"version", no_argument, NULL, 'V'},
                                        {0}};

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

const char *member_text(ld_arena *arena, const ld_json *object, const char *key) {
  const char *text = text_of(arena, ld_json_member(object, key));
  return text ? text : "";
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

static void add_profile(ld_arena *arena, request *r, const char *path) {
  LD_PUSH(arena, r->profiles, (weighted_file){path, r->weight ? r->weight : 1});
  r->weight = 0;
}

static bool choose_verb(request *r, const char *word) {
  for (int k = EXPLAIN; k < LD_COUNT(VERBS); k++)
    r->verb = strcmp(word, VERBS[k].name) ? r->verb : (verb)k;
  return r->verb || complain("unknown command '%s'", word);
}

static bool add_operand(ld_arena *arena, request *r, const char *word) {
  if (!r->verb)
    return choose_verb(r, word);
  if (r->verb == MERGE || r->verb == SHOW)
    add_profile(arena, r, word);
  else if (r->verb == EXPLAIN && !r->database && !strcmp(basename(word), "compile_commands.json"))
    r->database = word;
  else if (r->verb == FLAGS || (r->verb == COMPILER && r->files.count))
    return complain("%s does not take '%s'", VERBS[r->verb].name, word);
  else
    LD_PUSH(arena, r->files, word);
  return true;
}

/* `given` is indexed by an option's letter. */
static bool is_complete(const request *r, const bool *given) {
  if (!r->verb)
    return complain("no command given");
  const char *name = VERBS[r->verb].name, *allowed = VERBS[r->verb].options;
  for (const struct option *option = OPTIONS; option->name; option++)
    if (given[option->val] && !strchr(allowed, option->val))
      return complain("%s does not take --%s", name, option->name);
  if (strchr(allowed, 'o') && !r->output)
    return complain("%s needs -o and a file to write", name);
  if (r->weight)
    return complain("--weight must come before a profile");
  return !VERBS[r->verb].operand || r->files.count ||
         ((r->database || r->profiles.count) && r->verb != REPORT) ||
         complain("%s needs %s", name, VERBS[r->verb].operand);
}

static bool take_option(ld_arena *arena, request *r, int option) {
  r->check |= option == 'k';
  r->shows_code |= option == 'C';
  r->takes_all |= option == 'a';
  r->regroups |= option == 'g';
  r->trusts |= option == 't';
  r->for_linker |= option == 'l';
  r->database = option == 'p' ? optarg : r->database;
  r->output = option == 'o' ? optarg : r->output;
  r->build = option == 'B' ? optarg : r->build;
  r->run = option == 'R' ? optarg : r->run;
  r->opens |= option == 'O';
  if (option == 'P')
    add_profile(arena, r, optarg);
  if (option == 's')
    LD_PUSH(arena, r->statistics, optarg);
  return option != '?' && (option != 'c' || choose_color(optarg, &r->color)) &&
         (option != 'w' || choose_weight(optarg, &r->weight)) &&
         (option != 1 || add_operand(arena, r, optarg));
}

/* Returns the exit status if there is nothing more to do, and -1 otherwise. */
static int parse(ld_arena *arena, int argc, char **argv, request *r) {
  bool given[UINT8_MAX + 1] = {0};
  choose_color("auto", &r->color);
  for (int option; (option = getopt_long(argc, argv, "-p:o:w:hV", OPTIONS, NULL)) != -1;) {
    if (option == 'h' || option == 'V') {
      fputs(option == 'h' ? HELP : "loopdep " LD_VERSION "\n", stdout);
      return STATUS_OK;
    }
    given[option] = true;
    if (!take_option(arena, r, option))
      return usage_error();
  }
  for (; optind < argc; optind++)
    if (r->verb == EXPLAIN || r->verb == SUGGEST)
      LD_PUSH(arena, r->flags, argv[optind]);
    else if (!add_operand(arena, r, argv[optind]))
      return usage_error();
  return is_complete(r, given) ? -1 : usage_error();
}

static int carry_out(ld_arena *arena, const request *r) {
  switch (r->verb) {
  case EXPLAIN:
    return explain(arena, r);
  case SUGGEST:
    return suggest(arena, r);
  case MERGE:
    return merge_profiles(arena, r->profiles, r->output);
  case SHOW:
    return show_profiles(arena, r->profiles);
  case REPORT:
    return make_report(arena, r);
  case FLAGS:
    return print_flags(arena, r->for_linker);
  default:
    return print_compiler(arena, r->files.count ? r->files.items[0] : "c");
  }
}

int main(int argc, char **argv) {
  ld_arena arena = {0};
  request r = {0};
  int status = parse(&arena, argc, argv, &r);
  if (status < 0)
    status = carry_out(&arena, &r);
  ld_arena_release(&arena);
  if (fflush(stdout) && !complain("cannot write the output: %s", strerror(errno)))
    return STATUS_FAILED;
  return status;
}
