/* Why a loop stays sequential, in words that its author can act on. */
#ifndef LD_MODEL_REFUSAL_H
#define LD_MODEL_REFUSAL_H

#include "support/arena.h"
#include "support/place.h"

typedef enum {
  LD_OK,
  LD_DEPENDENCE,
  LD_NAME_REUSE,
  LD_MAY_OVERLAP,
  LD_UNKNOWN_SUBSCRIPT,
  LD_RECURRENCE,
  LD_RUNNING_VALUE,
  LD_STRICT_FLOAT,
  LD_FOLDED_PRODUCT,
  LD_HINTED_SUM,
  LD_EARLY_EXIT,
  LD_UNCOUNTED,
  LD_CALL,
  LD_THROWS,
  LD_CHECK,
  LD_ORDERED_MEMORY,
  LD_THREAD_STATE,
  LD_ERRNO,
  LD_CONTROL_FLOW,
  LD_TOO_SMALL,
  LD_INNER_BETTER,
  LD_TOO_COMPLEX,
  LD_TARGET,
  LD_SANITIZER,
  LD_UNOPTIMIZED,
  LD_FREESTANDING,
  LD_SMALLEST_CODE,
  LD_BISECTED,
  LD_REQUESTED,
  LD_ALREADY_DONE,
  LD_PROFILING,
  LD_UNPROMISING,
} ld_reason;

typedef struct {
  ld_reason reason;
  const char *obstacle;
  ld_place places[2]; /* What the obstacle refers to; unused ones have line 0. */
  /* What it is about, as far as that is known: two accesses, a variable, or an instruction. */
  const struct ld_access *accesses[2];
  const struct ld_scalar *scalar;
  void *instruction;
  bool is_proved; /* The two accesses do meet. */
  /* plan/remedies.c sets these, where it knows better than the reason does. */
  const char *remedy;
  ld_reason shown;
} ld_refusal;

typedef LD_LIST(ld_refusal) ld_refusals;

/* The obstacle once the budget is exhausted. */
#define LD_TOO_SLOW "its analysis would take too long"
#define LD_NOT_COUNTED "the number of its iterations is not known when it starts"

/* A stable name for scripts. */
const char *ld_reason_id(ld_reason reason);
const char *ld_refusal_id(const ld_refusal *refusal);
/* What would remove the obstacle. */
const char *ld_remedy_of(const ld_refusal *refusal);

/* " at line 7", or " at util.h:7" if that is not the file of `from`; nothing if it is not known. */
const char *ld_at(ld_arena *arena, ld_place place, ld_place from);

#endif
