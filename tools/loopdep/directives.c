/* Spells a loop's directive, and the comments that go with it. */
#include "suggest.h"

#include <string.h>

enum { WIDTH = 100, FIXED_WIDTH = 72, DEEPEST_INDENT = 40 };

/* Breaks `text` at blanks, into lines that start with `first` or `next`. */
static const char *wrap(const source_text *source, int line, const char *text, const char *first,
                        const char *next, const char *continues) {
  const char *loop = line_of(source, line), *end = strstr(loop, "\r\n") ? "\r\n" : "\n";
  int indent = source->is_fixed_form ? 0 : (int)strspn(loop, " \t");
  indent = indent > DEEPEST_INDENT ? DEEPEST_INDENT : indent;
  size_t room = (source->is_fixed_form ? FIXED_WIDTH : WIDTH) - (size_t)indent - strlen(next) -
                strlen(continues);
  const char *all = "";
  for (const char *start = first; *text; start = next) {
    const char *blank = strlen(text) > room ? memrchr(text, ' ', room) : NULL;
    if (blank && after_prefix(blank, " long)"))
      blank = memrchr(text, ' ', (size_t)(blank - text));
    size_t length = blank ? (size_t)(blank - text) : strlen(text);
    all = ld_format(source->arena, "%s%.*s%s%.*s%s%s", all, indent, loop, start, (int)length, text,
                    blank ? continues : "", end);
    text += length + (blank != NULL);
  }
  return all;
}

static const char *comment(const source_text *source, int line, const char *text) {
  if (source->is_fortran)
    return wrap(source, line, text, "! ", "! ", "");
  char *safe = ld_format(source->arena, "%s", text);
  for (char *at = safe; (at = strchr(at, '/')); at++)
    *at = (char)(at[1] == '*' || (at > safe && at[-1] == '*') ? '|' : *at);
  return wrap(source, line, ld_format(source->arena, "%s */", safe), "/* ", " * ", "");
}

static const char *names_with(ld_arena *arena, const suggestion *loop, const char *clause) {
  const ld_json *all = ld_json_member(loop->facts, "variables");
  const char *names = NULL;
  for (int k = 0; k < ld_json_length(all); k++)
    if (!strcmp(member_text(arena, ld_json_element(all, k), "clause"), clause))
      names = ld_join(arena, names, ", ", member_text(arena, ld_json_element(all, k), "name"));
  return names;
}

static const char *data_clauses(const source_text *source, const suggestion *loop) {
  /* The plugin's word, C's and Fortran's. `firstprivate` is for a loop with no iterations. */
  static const char *const CLAUSES[][3] = {{"private", "private(", "private("},
                                           {"lastprivate", "firstprivate(", "firstprivate("},
                                           {"lastprivate", "lastprivate(", "lastprivate("},
                                           {"+", "reduction(+: ", "reduction(+: "},
                                           {"*", "reduction(*: ", "reduction(*: "},
                                           {"&", "reduction(&: ", "reduction(iand: "},
                                           {"|", "reduction(|: ", "reduction(ior: "},
                                           {"^", "reduction(^: ", "reduction(ieor: "},
                                           {"min", "reduction(min: ", "reduction(min: "},
                                           {"max", "reduction(max: ", "reduction(max: "}};
  const char *text = "";
  for (int k = 0; k < LD_COUNT(CLAUSES); k++) {
    const char *names = names_with(source->arena, loop, CLAUSES[k][0]);
    if (names)
      text = ld_format(source->arena, "%s %s%s)", text, CLAUSES[k][1 + source->is_fortran], names);
  }
  return text;
}

static const char *regrouped_names(ld_arena *arena, const suggestion *loop) {
  const ld_json *all = ld_json_member(loop->facts, "variables");
  const char *names = NULL;
  for (int k = 0; k < ld_json_length(all); k++)
    if (ld_json_is_true(ld_json_member(ld_json_element(all, k), "regroups")))
      names = ld_join(arena, names, "', '", member_text(arena, ld_json_element(all, k), "name"));
  return names;
}

/* Each is NULL if there is nothing of the kind. */
typedef struct {
  const char *test, *tested, *trusted;
} conditions;

static conditions conditions_of(const source_text *source, const suggestion *loop) {
  ld_arena *arena = source->arena;
  const ld_json *all = ld_json_member(loop->facts, "assumptions");
  words said = {0};
  conditions found = {.test = text_of(arena, ld_json_member(loop->facts, "pays"))};
  for (int k = 0; k < ld_json_length(all); k++) {
    const char *text = member_text(arena, ld_json_element(all, k), "text");
    const char *test = member_text(arena, ld_json_element(all, k), "test");
    if (!*test || source->is_fortran) {
      if (!has_word(said, text))
        found.trusted = ld_join(arena, found.trusted, "; ", text);
      LD_PUSH(arena, said, text);
      continue;
    }
    found.test = ld_join(arena, found.test, " && ", test);
    if (strstr(text, "overlap"))
      found.tested = ld_join(arena, found.tested, "; ", text);
  }
  return found;
}

void write_directive(const source_text *source, const request *r, suggestion *loop) {
  ld_arena *arena = source->arena;
  conditions needs = conditions_of(source, loop);
  const char *regrouped = regrouped_names(arena, loop), *notes = NULL;
  if (regrouped && !r->regroups)
    loop->obstacle = ld_format(
        arena, "a reduction would round '%s' differently; --regroup allows that", regrouped);
  else if (needs.trusted && !r->trusts)
    loop->obstacle = ld_format(
        arena, "no 'if' clause can test this, which --trust takes for granted: %s", needs.trusted);
  if (loop->obstacle)
    return;
  if (needs.tested)
    notes = ld_format(arena, "The 'if' tests that %s.", needs.tested);
  if (needs.trusted)
    notes = ld_join(arena, notes, " ", ld_format(arena, "Right only if %s.", needs.trusted));
  if (regrouped)
    notes = ld_join(arena, notes, " ",
                    ld_format(arena, "How '%s' is rounded depends on the threads.", regrouped));
  const char *text = ld_format(
      arena, "parallel %s%s%s%s%s", source->is_fortran ? "do" : "for",
      loop->is_collapsed ? " collapse(2)" : "", data_clauses(source, loop),
      ld_json_is_true(ld_json_member(loop->facts, "uneven")) ? " schedule(dynamic, 4)" : "",
      needs.test ? ld_format(arena, " if(%s)", needs.test) : "");
  const char *directive =
      !source->is_fortran ? wrap(source, loop->line, text, "#pragma omp ", "            ", " \\")
      : source->is_fixed_form ? wrap(source, loop->line, text, "!$omp ", "!$omp& ", "")
                              : wrap(source, loop->line, text, "!$omp ", "!$omp& ", " &");
  loop->added = ld_join(arena, notes ? comment(source, loop->line, notes) : NULL, "", directive);
}
