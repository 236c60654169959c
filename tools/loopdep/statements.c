/* Finds the modules that a Fortran file defines and uses. It is exact for what `flang -E` prints,
 * and a first guess for a source. */
#include "fortran.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>

#define NAME "([a-z][a-z0-9_$]*)"

/* Blanks mean nothing in fixed form, so the patterns have none. `module procedure f` then defines
 * a module that nothing uses. */
static const char STATEMENT[] = "^[0-9]*(module" NAME "$"
                                "|use(,non_intrinsic)?(::)?" NAME "(,|$)"
                                "|submodule\\(" NAME "(:" NAME ")?\\)" NAME "$)";

/* Its groups. */
enum { MODULE = 2, USED = 5, ANCESTOR = 7, PARENT = 9, SUBMODULE = 10, GROUPS };

/* Leaves each statement on one line, in lower case, without blanks or a comment. */
static void squeeze(char *text) {
  char *to = text;
  for (const char *at = text; *at; at++) {
    if (*at == '!') {
      at += strcspn(at, "\n") - 1;
    } else if (*at == '&') {
      at += strspn(at + 1, " \t\r\n");
      at += at[1] == '&';
    } else if (*at == ';' || *at == '\n') {
      *to++ = '\n';
    } else if (!isspace((unsigned char)*at)) {
      *to++ = (char)tolower((unsigned char)*at);
    }
  }
  *to = 0;
}

static void add_statement(ld_arena *arena, const regex_t *pattern, const char *line,
                          module_names *names) {
  regmatch_t found[GROUPS];
  if (regexec(pattern, line, GROUPS, found, 0))
    return;
  const char *group[GROUPS] = {0};
  for (int k = 0; k < GROUPS; k++)
    if (found[k].rm_so >= 0)
      group[k] = ld_format(arena, "%.*s", found[k].rm_eo - found[k].rm_so, line + found[k].rm_so);
  if (group[MODULE]) {
    LD_PUSH(arena, names->defined, group[MODULE]);
  } else if (group[USED]) {
    LD_PUSH(arena, names->used, group[USED]);
  } else {
    LD_PUSH(arena, names->defined, ld_join(arena, group[ANCESTOR], ":", group[SUBMODULE]));
    LD_PUSH(arena, names->used,
            group[PARENT] ? ld_join(arena, group[ANCESTOR], ":", group[PARENT]) : group[ANCESTOR]);
  }
}

module_names scan_modules(ld_arena *arena, const char *path) {
  module_names names = {0};
  ld_arena temporary = {0};
  regex_t pattern;
  char *text = read_text(&temporary, path);
  if (text && !regcomp(&pattern, STATEMENT, REG_EXTENDED)) {
    squeeze(text);
    for (const char *line; (line = strsep(&text, "\n"));)
      add_statement(arena, &pattern, line, &names);
    regfree(&pattern);
  }
  ld_arena_release(&temporary);
  return names;
}
