/* A function's loops, dependences and verdicts as text, JSON and DOT. docs/analysis.md has the
 * formats. */
#ifndef LD_REPORT_REPORT_H
#define LD_REPORT_REPORT_H

#include "bridge/json.h"
#include "plan/plan.h"
#include "report/listing.h"

#include <stdio.h>

/* What became of one loop. */
typedef struct ld_verdict {
  ld_place place;
  const ld_plan *plan;             /* NULL if it is `within` another. */
  const struct ld_verdict *within; /* The transformed loop around it. */
  void *loop;
  const ld_plan *fallback; /* For when the plan that it is `within` does not run; or NULL. */
  const char *gpu;         /* What there is to say about the GPU, or NULL. */
  bool has_kernel;
  /* The rest is filled in only if somebody reads it. */
  const char *function;  /* The one that the loop was written in, or NULL. */
  bool is_idle;          /* It is the copy of a loop for when its inner loops do not run. */
  ld_refusals obstacles; /* For a report: all that there are, if the plan is a refusal. */
} ld_verdict;

typedef struct {
  const ld_listing *listing;
  const ld_verdict *verdicts; /* One for each loop of the listing. */
} ld_findings;

/* The text of its remark. */
const char *ld_verdict_message(ld_arena *arena, const ld_verdict *verdict);
void ld_remark_on(ld_arena *arena, LLVMValueRef function, const ld_verdict *verdict);
/* code.c: the lines of pseudo-code for what a plan runs. */
typedef LD_LIST(const char *) ld_lines;
ld_lines ld_pseudo_code(ld_arena *arena, const ld_plan *plan);
/* "(=, <)" and "(0, ?)". */
const char *ld_directions_text(ld_arena *arena, const ld_dependence *dependence);
const char *ld_distances_text(ld_arena *arena, const ld_dependence *dependence);
/* NULL if it assumes nothing. */
const char *ld_loop_assumptions(const ld_listed_loop *loop);
const char *ld_component_text(ld_arena *arena, const ld_component *component);
const char *ld_scalar_kind_text(const ld_scalar *scalar);

void ld_print_findings(FILE *out, ld_findings findings);
void ld_print_totals(FILE *out, ld_totals totals);

ld_json_writer *ld_start_report(void);
void ld_report_findings(ld_json_writer *json, ld_findings findings);
/* Returns the text, which the caller frees. */
char *ld_finish_report(ld_json_writer *json, ld_totals totals);

void ld_start_dot(FILE *out);
/* `number` tells the functions of one file apart. */
void ld_draw_findings(FILE *out, ld_findings findings, int number);
void ld_finish_dot(FILE *out);

#endif
