/* What `loopdep suggest` needs to know about each loop, to write an OpenMP directive for it.
 *
 * A directive applies to the source, where the optimizer may have removed a race. So this works on
 * the front end's IR: first on the variables while they are still in memory, and then, after
 * nothing but mem2reg and rotation, on the plan for independent iterations. */
#ifndef LD_DRIVER_CLAUSES_H
#define LD_DRIVER_CLAUSES_H

#include "bridge/variables.h"
#include "driver/driver.h"

typedef enum {
  LD_ONLY_READ,
  LD_LOOP_COUNTER,
  LD_WRITTEN_FIRST, /* In each iteration that reads it. */
  LD_READ_AFTER,    /* The same, and each iteration writes it, for code after the loop. */
  LD_HANDED_ON,
  LD_SUMMED, /* An integer that is only added to. The model may take it for an induction. */
} ld_variable_role;

/* A variable that is declared outside a loop, and named in it. */
typedef struct {
  const char *name;
  ld_type_class type;
  ld_variable_role role;
  LLVMValueRef value; /* LD_HANDED_ON: when an iteration ends. LD_ONLY_READ: when the loop does. */
} ld_variable;

typedef struct {
  LLVMBasicBlockRef header; /* Until the loop is rotated. */
  const char *mark;         /* A property that only this loop has, also afterwards. */
  LD_LIST(ld_variable) variables;
  bool compares_unsigned; /* Its test does, though its counter is signed. */
  const char *obstacle;   /* NULL if there is none so far. */
} ld_scoping;

typedef LD_LIST(ld_scoping) ld_scopings;

/* scoping.c: one for each loop. It promotes the function's variables to registers. */
ld_scopings ld_scope_variables(ld_arena *arena, ld_analyses *analyses, LLVMValueRef function);

/* conditions.c */
/* Without the parts that only an array too large for any address space could fail. If arithmetic
 * `may_wrap` by design, as in C, they become limits on the variables. */
const ld_poly *ld_without_overflow_tests(ld_algebra *algebra, const ld_poly *condition,
                                         bool may_wrap);
/* As a C expression to stand before the loop; NULL if there is none. */
const char *ld_condition_in_c(const ld_scoping *scoping, const ld_nest *nest, const ld_poly *p);

/* clauses.c: writes JSON to `options->clauses`, and leaves the module fit for nothing else. */
void ld_write_clauses(ld_analyses *analyses, LLVMModuleRef module, const ld_options *options);

#endif
