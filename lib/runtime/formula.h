/* A floating-point expression in postfix order, of which a guard wants the range. All fields have
 * 8 bytes. */
#ifndef LD_RUNTIME_FORMULA_H
#define LD_RUNTIME_FORMULA_H

#include <stdbool.h>
#include <stdint.h>

enum { LD_LONGEST_FORMULA = 32 };

typedef enum {
  LD_TERM_INTEGER, /* Any from `low` to `high`. */
  LD_TERM_NUMBER,  /* `low` has its bits. */
  LD_TERM_ROUNDED, /* This and the next four have one operand. It goes to another precision. */
  LD_TERM_NEGATIVE,
  LD_TERM_FLOOR,
  LD_TERM_CEILING,
  LD_TERM_NEAREST,
  LD_TERM_SUM,
  LD_TERM_DIFFERENCE,
  LD_TERM_PRODUCT,
  LD_TERM_QUOTIENT,
  LD_TERM_MINIMUM,
  LD_TERM_MAXIMUM,
} ld_term_kind;

typedef struct {
  int64_t kind, is_float, low, high;
} ld_formula_term;

/* `ends` gets bounds on the integer part, in any rounding mode, and whether or not products are
 * fused. False if a value may be huge, tiny or no number. It leaves the exception flags alone. */
bool ld_runtime_enclose(const ld_formula_term *terms, uint64_t count, int64_t *ends);

#endif
