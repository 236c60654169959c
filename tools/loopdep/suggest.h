/* What the files behind `loopdep suggest` share. */
#ifndef LD_TOOL_SUGGEST_H
#define LD_TOOL_SUGGEST_H

#include "tool.h"

typedef struct {
  ld_arena *arena;
  words lines; /* Each with its line end, and the first with its byte-order mark. */
  bool is_fortran, is_fixed_form;
} source_text;

/* A loop as the plugin describes it (driver/clauses.c), and what becomes of it. */
typedef struct {
  const ld_json *facts;
  int line, column;
  const char *obstacle; /* NULL if it gets a directive. */
  const char *added;    /* The lines that go before it. */
  bool has_copies;
  bool is_collapsed; /* With the next loop. */
} suggestion;

typedef LD_LIST(suggestion) suggestions;

/* forms.c: lines count from 1. The first two return an obstacle, or NULL. */
const char *check_file(const source_text *source);
const char *check_form(const source_text *source, const suggestion *loop);
/* May `collapse(2)` join two loops that could each have a directive, if they are perfectly nested?
 */
bool can_collapse(const source_text *source, const suggestion *outer, const suggestion *inner);
const char *line_of(const source_text *source, int number);
/* "private", "counter", "+" and so on; "" if the loop has no such variable. */
const char *clause_of(ld_arena *arena, const suggestion *loop, const char *variable);

/* directives.c: sets either `added` or `obstacle`. */
void write_directive(const source_text *source, const request *r, suggestion *loop);

#endif
