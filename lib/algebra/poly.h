/* Polynomials over the integers: the language of addresses, trip counts, conditions and guards.
 *
 * What is not a sum or a product (a minimum, a quotient, a comparison) is a symbol with polynomials
 * as its operands. A condition is a polynomial whose value is 0 or 1.
 *
 * Polynomials are immutable and interned, so equal ones are the same pointer. NULL stands for one
 * that is too large to represent, and flows through every function that returns a polynomial. */
#ifndef LD_ALGEBRA_POLY_H
#define LD_ALGEBRA_POLY_H

#include "support/arena.h"
#include "support/budget.h"
#include "support/integer.h"

enum { LD_MAX_DEGREE = 6, LD_MAX_TERMS = 48 };

typedef struct ld_poly ld_poly;

typedef enum {
  LD_PARAMETER,     /* A value that exists before the nest starts. */
  LD_OUTER_COUNTER, /* The iteration number of a loop around the nest. */
  LD_LOADED,        /* What address [0] holds when the nest starts; [1] tells types apart. */
  LD_ROWS,          /* The base of an array of rows (model/rows.h). It has no value. */
  LD_PITCH,         /* The length of those rows, which is [0]. */
  LD_LEAST,         /* Of the elements of an index array, when the nest starts, or of a formula. */
  LD_GREATEST,
  LD_PROCESSORS, /* How many the program may use. */
  LD_BLOCK_SIZE, /* A guess at the bytes that are allocated from address [0] on, or 0. */
  LD_COUNTER,    /* The iteration number of a loop of the nest, from 0 to `last`. */
  LD_UNKNOWN,    /* A value that varies in a way we cannot describe. */
  LD_VARIABLE,   /* One that generated code defines, such as the corner of a tile. */
  LD_MIN,
  LD_MAX,
  LD_DIV,         /* [0] / [1] rounded down, for a positive [1]. */
  LD_MOD,         /* What LD_DIV leaves over. */
  LD_SELECT,      /* [0] ? [1] : [2] */
  LD_NONNEGATIVE, /* [0] >= 0 */
  LD_AND,         /* [1] is never itself a conjunction. */
  LD_OR,
} ld_symbol_kind;

typedef struct ld_symbol {
  ld_symbol_kind kind;
  int id;
  int depth; /* Of the innermost loop of the nest with which it changes; 0 if it does not. */
  bool is_pointer;
  ld_range range;
  const ld_poly *operand[3];
  const ld_poly
      *last; /* LD_COUNTER and LD_UNKNOWN: a bound in terms of earlier symbols, or NULL. */
  const ld_poly *least; /* LD_UNKNOWN: the same from below. */
  /* LD_LOADED: where this does not hold, the value is taken as 0; or if it `is_needed` even then,
   * the guard reads it with care. */
  const ld_poly *readable;
  bool is_needed;
  bool is_formula;     /* LD_LEAST and LD_GREATEST: `origin` is an ld_formula. */
  const ld_poly *poly; /* The symbol as a polynomial. */
  /* The last that ld_mentions did not find here. Operands are shared, so that the paths through
   * them are too many to walk. */
  const struct ld_symbol *lacks;
  const char *name;
  int64_t first; /* The variable of that name is the symbol plus this. */
  void *origin;  /* For the emitter: the value, the loop or the load that it stands for. */
} ld_symbol;

typedef struct {
  int64_t coefficient;
  int degree;
  const ld_symbol *factor[LD_MAX_DEGREE]; /* Newest first. */
} ld_term;

struct ld_poly {
  int count;
  int depth;               /* The greatest of its symbols. */
  unsigned kinds;          /* Bit k is set if a symbol of kind k occurs, operands included. */
  uint64_t filter;         /* Bit id % 64 is set for each symbol that occurs, operands included. */
  const ld_symbol *symbol; /* If it is just that. */
  ld_term terms[];         /* In graded lexicographic order, so the constant is last. */
};

#define LD_EACH_TERM(term, p)                                                                      \
  for (const ld_term *term = (p)->terms; term != (p)->terms + (p)->count; term++)

/* Owns the polynomials of one nest. */
typedef struct {
  ld_arena *arena;
  ld_table polys, derived, conjunctions, negations;
  ld_table uppers, invariant_forms; /* The results of bounds.c. */
  int symbol_count;
  const ld_poly *zero, *one; /* Also false and true. */
} ld_algebra;

ld_algebra *ld_algebra_new(ld_arena *arena);

/* A table of results, in which NULL is one too. ld_remember returns `result`. */
bool ld_recall(const ld_table *table, const void *key, const void *subkey, const ld_poly **result);
const ld_poly *ld_remember(ld_algebra *algebra, ld_table *table, const void *key,
                           const void *subkey, const ld_poly *result);

/* A symbol that differs from all others. The caller may fill in the remaining fields. */
ld_symbol *ld_symbol_new(ld_algebra *algebra, ld_symbol_kind kind, int depth, ld_range range);
/* The one symbol of this kind with these operands, without any simplification. */
ld_symbol *ld_symbol_of(ld_algebra *algebra, ld_symbol_kind kind, ld_range range, const ld_poly *a,
                        const ld_poly *b, const ld_poly *c);

const ld_poly *ld_constant(ld_algebra *algebra, ld_wide value);
/* The product of the term's factors and `coefficient`. */
const ld_poly *ld_monomial(ld_algebra *algebra, const ld_term *term, ld_wide coefficient);
const ld_poly *ld_add(ld_algebra *algebra, const ld_poly *a, const ld_poly *b);
const ld_poly *ld_sub(ld_algebra *algebra, const ld_poly *a, const ld_poly *b);
const ld_poly *ld_mul(ld_algebra *algebra, const ld_poly *a, const ld_poly *b);
const ld_poly *ld_plus(ld_algebra *algebra, const ld_poly *p, ld_wide constant);
const ld_poly *ld_times(ld_algebra *algebra, const ld_poly *p, ld_wide constant);

/* p = quotient * divisor + remainder, where no term of the remainder is a multiple of the leading
 * term of the divisor. */
typedef struct {
  const ld_poly *quotient, *remainder;
} ld_division;
ld_division ld_divide(ld_algebra *algebra, const ld_poly *p, const ld_poly *divisor);

bool ld_is_constant(const ld_poly *p);
int64_t ld_constant_term(const ld_poly *p);
/* The symbol, if `p` is just that. */
static inline const ld_symbol *ld_as_symbol(const ld_poly *p) { return p ? p->symbol : NULL; }
/* The symbol, if `p` is just one of this kind. */
static inline const ld_symbol *ld_as(const ld_poly *p, ld_symbol_kind kind) {
  return p && p->symbol && p->symbol->kind == kind ? p->symbol : NULL;
}
int ld_term_depth(const ld_term *term);
/* The greatest common divisor of the coefficients, the constant's left out; 0 for a constant. */
ld_wide ld_content(const ld_poly *p);
/* Is a - sign * b a constant? */
bool ld_parallel(const ld_poly *a, const ld_poly *b, int sign);
ld_range ld_range_of(const ld_poly *p);
/* Is the range of a - factor * b all above or at 0? Proofs ask this so often that it builds
 * nothing. */
bool ld_never_below(const ld_poly *a, const ld_poly *b, ld_wide factor);
bool ld_mentions(const ld_poly *p, const ld_symbol *symbol);

static inline bool ld_contains(const ld_poly *p, ld_symbol_kind kind) {
  return p->kinds >> kind & 1;
}

static inline bool ld_is_invariant(const ld_poly *p) { return p && p->depth == 0; }

/* The number of operations that it takes to evaluate. */
int ld_size_of(ld_algebra *algebra, const ld_poly *p);

/* The terms that are a pointer: what an address is relative to. */
const ld_poly *ld_base_of(ld_algebra *algebra, const ld_poly *address);

/* In C's notation. */
const char *ld_poly_text(ld_algebra *algebra, const ld_poly *p);

#endif
