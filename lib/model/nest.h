/* The model of one loop nest, or of a run of consecutive ones: loops, accesses and scalar
 * recurrences, in terms of polynomials. It has no LLVM types; the `void *` fields lead back to the
 * IR for the emitter.
 *
 * Whatever is computed before the nest starts is a parameter, the counters of the loops around it
 * included. A fact that the model relies on but cannot prove is kept in an `assumes` field, as an
 * invariant condition for the guard. */
#ifndef LD_MODEL_NEST_H
#define LD_MODEL_NEST_H

#include "algebra/bounds.h"
#include "ir/operator.h"
#include "model/refusal.h"

enum { LD_MAX_DEPTH = 10, LD_MAX_ROWS = 3 };

typedef struct ld_loop {
  struct ld_loop *parent;
  int depth;                     /* 1 for an outermost loop of the nest. */
  ld_symbol *counter;            /* Its `last` is NULL if the loop is not counted. */
  bool exact;                    /* No exit is taken before the counter reaches `last`. */
  LD_LIST(void *) counted_exits; /* The branches that never leave it before `last`. */
  bool in_callee;
  bool is_hinted_sum; /* See ld_is_hinted_sum. */
  const ld_poly *assumes;
  int cost;             /* Of one iteration without its inner loops, in about a cycle each. */
  const char *variable; /* What it counts with in the source. */
  void *origin;
} ld_loop;

/* So many bytes from `base` + `offset` on. The base is invariant or an unknown, and the offset
 * changes with the outermost counter alone. */
typedef struct {
  const ld_poly *array; /* The base, or for a row, that of the pointers at the top. */
  const ld_poly *base, *offset, *bytes;
  bool is_one_row; /* All of an outermost iteration's accesses to `array` that say so share it. */
  bool is_proved;  /* The access needs no check. */
  bool is_whole; /* It is no row, but all of the array (objects.c); the access keeps its offset. */
} ld_record_check;

typedef struct ld_access {
  int index; /* Accesses are numbered in the order in which an iteration runs them. */
  bool writes;
  bool is_local;  /* It is to one of the nest's `locals`; only LD_LIFT_EVERYTHING lists those. */
  bool is_bulk;   /* A call makes it, as memset does. */
  bool hoisted;   /* The model takes its value from before the nest: nothing may overwrite it. */
  bool preloaded; /* Generated code uses that value, and never makes the load itself. */
  bool replayed;  /* It is not hoisted, but is repeated to compute an LD_FORWARDED scalar again. */
  bool retypes;   /* It writes memory that may have had another type. */
  const ld_loop *loop;
  const ld_poly *base, *offset; /* In bytes. */
  const ld_poly *size;          /* NULL if unknown. */
  const ld_poly *domain;        /* The iterations that run it. */
  const ld_poly *assumes;
  const ld_poly *facts;          /* The context, the domain and the assumptions. */
  const ld_record_check *record; /* The row that it keeps to (records.c), or NULL. */
  int64_t rows[LD_MAX_ROWS]; /* The byte sizes of the array types it indexes; 0 ends the list. */
  const char *name;
  ld_place place;
  void *instruction;
  void *site; /* The instruction itself, or the call in the nest that leads to it. */
  const struct ld_operation *operation;
} ld_access;

typedef LD_LIST(const ld_access *) ld_accesses;

/* Bytes, from `low` up to `high`. */
typedef struct {
  const ld_poly *low, *high;
} ld_span;

/* The span around both, where `all` starts as zeros. A bound that is missing stays so. */
ld_span ld_hull(ld_algebra *algebra, ld_span all, ld_span more);

/* Something that keeps iterations in order whatever memory they use: a call with side effects, a
 * volatile access, a side exit. */
typedef struct {
  ld_refusal refusal;
  void *site;   /* The instruction of the nest that has it; NULL if it is the nest as a whole. */
  bool is_tame; /* Generated code can check it, put it off, or leave it to the original loop. */
} ld_effect;

typedef enum {
  LD_INDUCTION, /* A polynomial in the counter. */
  LD_RELOADED,  /* A value that is read again from memory that does not change. */
  LD_FORWARDED, /* What the previous iteration computed, where it can be computed again. */
  LD_REDUCTION, /* Only the final value is used. */
  LD_SCAN,      /* Updated like a reduction, but the running value is used. */
  LD_RECURRENT, /* Anything else. */
} ld_scalar_kind;

/* A variable that one iteration of the outermost loop hands to the next. */
typedef struct ld_scalar {
  ld_scalar_kind kind;
  ld_operator operation;
  bool is_float;
  bool ordered;         /* The program does not allow its updates to be regrouped. */
  const ld_poly *value; /* LD_INDUCTION: what is added to the first value. */
  const ld_poly *assumes;
  const char *name;
  ld_place written, read;
  void *phi, *next; /* Its value when an iteration starts, and when it ends. */
  LD_LIST(void *)
  chain; /* The instructions that update it; for LD_FORWARDED, the loads to repeat. */
  LD_LIST(void *) observers; /* The other instructions that use its running value. */

  bool is_deferred;   /* A plan logs its updates, and makes them later. */
  bool is_in_section; /* Or it keeps them in that ordered section. */
  int section;
  bool restarts;   /* Of an extremum: it takes a NaN, and then any value at all. */
  bool takes_ties; /* Of an extremum or its position: a later equal value wins. */
  void *leader;    /* The phi of the extremum with which it is assigned, as its position is. */
  const ld_access *cell; /* If it is handed on through memory, the load that `phi` then is. */
  /* For a count that never decreases: the unknown for it, and what an iteration adds to that. */
  const ld_symbol *monotonic;
  const ld_poly *gain;
} ld_scalar;

typedef LD_LIST(ld_scalar) ld_scalars;

/* An instruction that need not run, because its value is known before the nest starts. */
typedef struct {
  void *instruction;
  void *same_as;                /* Either a value from outside the nest, */
  const ld_poly *value, *valid; /* or a polynomial, which is right if `valid` holds. */
} ld_shortcut;

/* A comparison, an extremum or a remainder that has one outcome in all but `width` iterations at
 * each end of its loop, if `valid` holds. */
typedef struct {
  const ld_loop *loop;
  void *instruction;
  int width;
  int outcome; /* The truth, the operand that is taken, or the quotient. */
  const ld_poly *valid;
} ld_border;

/* Part of an index array that the guard reads, for an LD_LEAST and an LD_GREATEST. */
typedef struct {
  const ld_access *load;
  ld_span span;
  int64_t step;
  const ld_poly *is_read; /* Otherwise the nest does not read it, and nor may the guard. */
  int loads;              /* Those that it stands for. */
  bool is_doubtful;       /* The nest may end at a check, or change the span, before it reads it. */
  bool is_loose;          /* The nest may read only some of it. */
  bool is_unsigned;
  ld_span values; /* Symbols for the least and the greatest. */
  /* If not NULL, it loads the pointers to rows, and `span` is that of each row. */
  const ld_access *pointers;
  ld_span pointer_span;
} ld_scan;

/* A hidden check (ir/checks.h). */
typedef struct {
  const ld_poly *passes; /* Invariant; NULL if there is no such condition. */
  bool is_doubtful;      /* That may be false although the check never fails. */
  void *condition;       /* In the IR, it passes if this is `passes_if`. */
  bool passes_if;
  ld_place place;
  void *site;
} ld_lifted_check;

typedef struct ld_nest {
  ld_algebra *algebra;
  ld_place place;
  int outer_depth;        /* The number of loops around the nest. */
  const ld_poly *context; /* Holds whenever the nest starts. */
  const ld_poly *assumes;
  LD_LIST(ld_loop *) loops; /* Outer before inner. */
  LD_LIST(ld_access) accesses;
  ld_scalars scalars;
  LD_LIST(ld_shortcut) shortcuts;
  LD_LIST(ld_border) borders;
  LD_LIST(void *) locals;      /* Stack variables that no iteration hands to another. */
  LD_LIST(void *) preemptible; /* Callees that the dynamic linker may replace. */
  LD_LIST(ld_effect) effects;
  unsigned tame_effects; /* What those that are tame come to, as a summary would have it. */
  LD_LIST(ld_lifted_check) checks; /* `assumes` includes that they pass. */
  LD_LIST(const struct ld_rows *) rows;
  LD_LIST(const ld_scan *) scans;
  const struct ld_probe *probe;      /* NULL unless the guard makes one. */
  LD_LIST(const ld_symbol *) peeked; /* LD_LOADED values that may take a system call to read. */
  LD_LIST(const ld_symbol *) out_of_reach; /* Parameters that generated code cannot use. */
  ld_table *extents;                       /* What ld_extent has worked out. */
  bool has_formulas; /* See formulas.c. Their ranges may be wider than what the nest uses. */
  bool has_summarized_calls; /* What they read is not among the accesses. */
  bool is_described;         /* Its trip counts, accesses and scalars have been lifted. */
  bool incomplete;           /* The lists above are incomplete. */
  bool writes_errno;         /* Through library calls, which are not among the accesses. */
  bool is_inexact; /* Its copies may round differently, even without its spare liberties. */
  bool may_trap;   /* It has floating-point operations, or calls of code that we cannot see. */
  bool has_alien_callee;  /* One that would not compile, or not give the same bits, if inlined. */
  bool cost_varies;       /* It calls code that we cannot see. */
  bool is_vouched_for;    /* Where nothing else tells, its iterations are independent. */
  bool has_trusted_calls; /* For that reason, what they touch is not among the accesses. */
  bool has_stand_ins;     /* It calls generated code, which does what a loop in it would do. */
  bool is_rigid;          /* An iteration has to run just as it is written. */
  bool has_any_depth;     /* Beyond the next field, it may need any amount of stack. */
  const ld_poly *stack;   /* Bytes that one iteration needs for locals. */
  struct ld_lifter *lifter;
} ld_nest;

/* Is it all that LD_LIFT_EVERYTHING would give? */
bool ld_is_whole(const ld_nest *nest);
/* The first effect that is not tame, or NULL. */
const ld_effect *ld_firm_effect(const ld_nest *nest);
/* May the program end, or throw, before the nest is through? */
bool ld_may_be_cut_short(const ld_nest *nest);
/* Is the value its phi, or in its chain? */
bool ld_is_link(const ld_scalar *scalar, const void *value);
/* The scalar with that phi, or NULL. */
ld_scalar *ld_scalar_for(ld_scalars scalars, const void *phi);
bool ld_accesses_contain(ld_accesses accesses, const ld_access *access);

/* Are the values that are used after the loop the same in whatever order its iterations run? */
bool ld_results_commute(const ld_nest *nest);

typedef struct {
  const char *unit, *symbol, *hash, *function;
} ld_loop_identity;

/* As a profile has it. `more` goes into the hash. */
ld_loop_identity ld_identity_of(const ld_nest *nest, uint64_t more);

/* Can two accesses with different bases touch the same memory, in any two iterations? */
bool ld_may_alias(const ld_access *a, const ld_access *b);
/* These three go by types too. A load cannot see a store of another type, but a store may give
 * allocated memory a new type, and so overwrite what was read or written as another. */
bool ld_may_flow(const ld_access *write, const ld_access *read);
/* May `sink` have to stay after `source`? */
bool ld_may_depend(const ld_access *source, const ld_access *sink);
/* The same, in either order. */
bool ld_may_conflict(const ld_access *a, const ld_access *b);
/* Does LLVM take the two to be apart in all iterations, by tags that hold for one call only? */
bool ld_tags_mislead(const ld_access *a, const ld_access *b);
bool ld_may_be_errno(const ld_access *access);
bool ld_is_errno(const ld_access *access);
/* Are they stores whose order cannot matter, in any two iterations? */
bool ld_store_the_same(const ld_access *a, const ld_access *b);
/* Do two loads or stores move values of one type? */
bool ld_same_type(const ld_access *a, const ld_access *b);

/* The offsets that it touches in all of the nest; NULLs if there are no such bounds. */
ld_span ld_offsets_of(const ld_nest *nest, const ld_access *access);
/* The same, but NULLs too if its base changes. */
ld_span ld_extent(const ld_nest *nest, const ld_access *access);

static inline bool ld_is_bounded(const ld_nest *nest, const ld_access *access) {
  return ld_extent(nest, access).low;
}
/* Do its addresses depend on the data? */
static inline bool ld_is_irregular(const ld_nest *nest, const ld_access *access) {
  return !ld_is_bounded(nest, access) || ld_contains(access->offset, LD_UNKNOWN) || access->record;
}

/* A condition under which the two never touch the same byte; NULL if there is none. */
const ld_poly *ld_apart(const ld_nest *nest, const ld_access *a, const ld_access *b);
/* The context without its disjunctions. Those may be about values that only one path to the nest
 * computes, which generated code cannot use. */
const ld_poly *ld_certain_context(const ld_nest *nest);
/* Is it free of the parameters that generated code cannot use? Not if it is NULL. */
bool ld_is_within_reach(const ld_nest *nest, const ld_poly *p);
/* The innermost loop around both, or NULL. */
const ld_loop *ld_common_loop(const ld_loop *a, const ld_loop *b);
/* Is `inner` in `outer`, or the same? NULL stands for the whole nest. */
bool ld_encloses(const ld_loop *outer, const ld_loop *inner);
bool ld_is_innermost(const ld_nest *nest, const ld_loop *loop);
static inline int ld_depth_of(const ld_loop *loop) { return loop ? loop->depth : 0; }
/* As in the source: `a[2*i1 + 1]`, or `a[@8*i1 + 4]` with an offset in bytes. */
const char *ld_access_text(const ld_nest *nest, const ld_access *access);
const char *ld_operator_text(ld_operator operation);

#endif
