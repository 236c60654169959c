/* Checks what only a loop's text shows: that it has OpenMP's canonical form, and that a directive
 * can go before it. The patterns accept less than OpenMP does. */
#include "suggest.h"

#include "support/source.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#define GAP "[[:space:]]*"
#define NAME "[A-Za-z_][A-Za-z0-9_]*"
#define OMP "^(" GAP "#" GAP "pragma" GAP "|([c*]|" GAP "!)[$])omp"
#define NUMBER "[1-9][0-9]*[uUlL]*"

enum { MOST_GROUPS = 8, MOST_HEADER_LINES = 6 };

/* A pattern that matched nothing could let a wrong directive through. */
static void compile_pattern(regex_t *compiled, const char *pattern, int flags) {
  if (regcomp(compiled, pattern, REG_EXTENDED | flags))
    abort();
}

/* `groups` may be NULL. */
static bool find(ld_arena *arena, const char *text, const char *pattern,
                 const char *groups[MOST_GROUPS]) {
  regex_t compiled;
  regmatch_t at[MOST_GROUPS];
  compile_pattern(&compiled, pattern, 0);
  bool found = !regexec(&compiled, text, MOST_GROUPS, at, 0);
  regfree(&compiled);
  for (int k = 0; found && groups && k < MOST_GROUPS; k++)
    groups[k] = at[k].rm_so < 0
                    ? ""
                    : ld_format(arena, "%.*s", at[k].rm_eo - at[k].rm_so, text + at[k].rm_so);
  return found;
}

const char *line_of(const source_text *source, int number) {
  return number < 1 || number > source->lines.count
             ? ""
             : ld_after_byte_order_mark(source->lines.items[number - 1]);
}

static int count_lines(const source_text *source, int first, int last, const char *pattern) {
  regex_t compiled;
  int count = 0;
  compile_pattern(&compiled, pattern, REG_ICASE | REG_NOSUB);
  for (int number = first; number <= last; number++)
    count += !regexec(&compiled, line_of(source, number), 0, NULL, 0);
  regfree(&compiled);
  return count;
}

const char *check_file(const source_text *source) {
  int last = source->lines.count;
  if (count_lines(source, 1, last, "^" GAP "#" GAP "(line[[:space:]]|[0-9])"))
    return "the file has #line directives";
  if (count_lines(source, 1, last, "\r[^\n]"))
    return "the file has lines that end in a carriage return alone";
  if (count_lines(source, 1, last,
                  source->is_fortran ? "_OPENMP|^([c*]|" GAP "!)\\$([[:space:]]|omp.*threadprivate)"
                                     : "^" GAP "#.*(\\<_OPENMP|omp.*threadprivate)"))
    return "-fopenmp changes what the file means";
  /* An `omp for` or a barrier, also in a callee, would bind to the new region. */
  if (count_lines(source, 1, last, OMP) >
      count_lines(source, 1, last, OMP GAP "(&|(end" GAP ")?parallel)"))
    return "the file has OpenMP directives other than 'parallel', which a new one could change";
  return NULL;
}

const char *clause_of(ld_arena *arena, const suggestion *loop, const char *variable) {
  const ld_json *all = ld_json_member(loop->facts, "variables");
  for (int k = 0; k < ld_json_length(all); k++)
    if (!strcmp(member_text(arena, ld_json_element(all, k), "name"), variable))
      return member_text(arena, ld_json_element(all, k), "clause");
  return "";
}

/* Each thread may evaluate a loop's limits, with its own copies of variables. */
static bool uses_only_shared(const source_text *source, const suggestion *loop, const char *text) {
  const char *found[MOST_GROUPS];
  for (; find(source->arena, text, "(" NAME ")(.*)", found); text = found[2])
    if (!matches(clause_of(source->arena, loop, found[1]), WORDS("", "shared")))
      return false;
  return true;
}

static bool is_counter(const source_text *source, const suggestion *loop, const char *name) {
  return !strcmp(clause_of(source->arena, loop, name), "counter");
}

/* 1 if it goes up by a constant, -1 if down, and else 0. */
static int direction_of(ld_arena *arena, const char *step, const char *name) {
  for (int sign = -1; sign <= 1; sign += 2) {
    const char *s = sign > 0 ? "[+]" : "-";
    const char *pattern = ld_format(arena,
                                    "^" GAP "(%s%s" GAP "%s|%s" GAP "(%s%s|(%s=|=" GAP "%s" GAP
                                    "%s)" GAP NUMBER "))" GAP "$",
                                    s, s, name, name, s, s, s, name, s);
    if (find(arena, step, pattern, NULL))
      return sign;
  }
  return 0;
}

static const char *check_for(const source_text *source, const suggestion *loop) {
  enum { COUNTER = 2, START, TESTED, RELATION, BOUND, STEP };
  static const char HEADER[] =
      "^" GAP "for" GAP "\\(([A-Za-z0-9_:*[:space:]]*[*[:space:]])?(" NAME ")" GAP "=([^;]+);" GAP
      "(" NAME ")" GAP "([<>])=?([^;]+);([^;)]+)\\)";
  ld_arena *arena = source->arena;
  const char *text = "", *part[MOST_GROUPS];
  for (int k = 0; k < MOST_HEADER_LINES; k++)
    text = ld_join(arena, text, "", line_of(source, loop->line + k));
  if (!find(arena, text, "^[ \t]*for\\>", part) || (int)strlen(part[0]) - 2 != loop->column)
    return "it is not a 'for' at the start of a line, or comes from a macro";
  if (!find(arena, text, HEADER, part) || strcmp(part[COUNTER], part[TESTED]) != 0 ||
      !is_counter(source, loop, part[COUNTER]) ||
      direction_of(arena, part[STEP], part[COUNTER]) != (*part[RELATION] == '<' ? 1 : -1))
    return "it does not have the form 'for (i = start; i < end; i += constant)'";
  /* The start is not part of the plan, so it must not read what the loop may write. */
  if (find(arena, part[START], "[][,=.#\"']|->|\\+\\+|--|(^|[-+*/(])" GAP "\\*|" NAME GAP "\\(",
           NULL) ||
      find(arena, part[BOUND], "[,=<&|^?#]|(^|[^-])>|\\+\\+|--", NULL) ||
      !uses_only_shared(source, loop, part[START]) || !uses_only_shared(source, loop, part[BOUND]))
    return "its start or its end is not a simple expression that stays the same";
  if (ld_json_is_true(ld_json_member(loop->facts, "compares_unsigned")) &&
      !find(arena, part[START], "^" GAP "[0-9]+" GAP "$", NULL))
    return "its counter may be negative, and is compared as unsigned";
  return NULL;
}

static const char *check_do(const source_text *source, const suggestion *loop, int first) {
  enum { LABEL = 3, COUNTER, LIMITS };
  ld_arena *arena = source->arena;
  char *text = ld_format(arena, "%s", line_of(source, loop->line));
  for (char *at = text; *at; at++)
    *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
  const char *part[MOST_GROUPS];
  if (!find(arena, text,
            "^" GAP "(" NAME GAP ":" GAP ")?do[[:space:]]+(([0-9]+)[,[:space:]]+)?(" NAME ")" GAP
            "=([^!&;]+,[^!&;]+)(!.*)?$",
            part) ||
      !is_counter(source, loop, part[COUNTER]) ||
      (source->is_fixed_form &&
       count_lines(source, loop->line, loop->line + 1, "^( {5}[^0[:space:]]|\t[1-9])")))
    return "it is not a counted 'do' on a line of its own, or its counter is passed to a procedure";
  if (!uses_only_shared(source, loop, part[LIMITS]) ||
      (find(arena, part[LIMITS], NAME GAP "\\(|%", NULL) &&
       !find(arena, part[LIMITS], "^[^(%]*\\<size\\([^(%]*$", NULL)))
    return "its start or its end is not a simple expression that stays the same";
  if (*part[LABEL] && count_lines(source, first, loop->line,
                                  ld_format(arena, "\\<do" GAP "%s\\>", part[LABEL])) > 1)
    return "it shares its last statement with another loop";
  if (count_lines(source, first, loop->line,
                  "^[[:space:]][^!]*\\<(pure|elemental|concurrent|associate|equivalence|select" GAP
                  "(type|rank))\\>|^(pure|elemental|associate|equivalence|do" GAP "concurrent)\\>"))
    return "it is in a pure procedure, after 'do concurrent', or has variables with two names";
  return NULL;
}

/* A directive may govern all that follows it in the function. */
static bool follows_directive(const source_text *source, int first, int line) {
  if (source->is_fortran)
    return count_lines(source, first, line, "^([c*]|" GAP "!)(\\$(omp|acc)|(dir|gcc|dec)\\$)");
  return count_lines(source, first, line,
                     "^" GAP "#" GAP "pragma" GAP "(omp|acc|clang|GCC|(no)?unroll|ivdep)|_Pragma");
}

const char *check_form(const source_text *source, const suggestion *loop) {
  int first = (int)ld_json_number(ld_json_member(loop->facts, "function_line"));
  first = first > loop->line ? 1 : first;
  if (follows_directive(source, first, loop->line))
    return "its function has a directive before it";
  if (count_lines(source, loop->line - 1, loop->line - 1, "[\\]" GAP "$"))
    return "it continues the line before it";
  return source->is_fortran ? check_do(source, loop, first) : check_for(source, loop);
}

/* Each of the inner loop's iterations must do with the variables what one of the outer loop does.
 */
static bool have_same_clauses(ld_arena *arena, const suggestion *outer, const suggestion *inner) {
  const ld_json *all = ld_json_member(outer->facts, "variables");
  for (int k = 0; k < ld_json_length(all); k++) {
    const char *own = member_text(arena, ld_json_element(all, k), "clause");
    const char *other =
        clause_of(arena, inner, member_text(arena, ld_json_element(all, k), "name"));
    if (!strcmp(own, "lastprivate") || (strcmp(own, other) != 0 && strcmp(other, "counter") != 0 &&
                                        !matches(own, WORDS("counter", "shared"))))
      return false;
  }
  return true;
}

bool can_collapse(const source_text *source, const suggestion *outer, const suggestion *inner) {
  ld_arena *arena = source->arena;
  const char *part[MOST_GROUPS];
  if (source->is_fortran || inner->line != outer->line + 1 ||
      ld_json_length(ld_json_member(inner->facts, "assumptions")) ||
      !find(arena, line_of(source, inner->line),
            "for" GAP "\\([^=]*=([^][();]*);[^<>]*[<>]([^][();.>]*);", part))
    return false;
  return !strchr(part[2], '*') && uses_only_shared(source, outer, part[1]) &&
         uses_only_shared(source, outer, part[2]) && have_same_clauses(arena, outer, inner);
}
