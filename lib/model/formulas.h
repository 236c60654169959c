#ifndef LD_MODEL_FORMULAS_H
#define LD_MODEL_FORMULAS_H

#include "ir/ir.h"
#include "model/nest.h"
#include "runtime/formula.h"

/* An ld_formula_term, with polynomials for a leaf's numbers. */
typedef struct {
  ld_term_kind kind;
  bool is_float;
  ld_span ends;
} ld_planned_term;

typedef LD_LIST(ld_planned_term) ld_formula;

/* `conversion` is one to an integer, in the nest's own function. */
bool ld_may_be_formula(struct ld_lifter *lifter, LLVMValueRef conversion);
/* Its bounds, which hold under `assumes`; NULLs if there are none. */
ld_span ld_enclose(struct ld_lifter *lifter, LLVMValueRef conversion, const ld_poly **assumes);

#endif
