#include "emit/outline.h"

ld_emitted ld_emit_pivot(const ld_parallel_loop *s, ld_launch *launch) {
  ld_emit_doall(s, launch);
  const ld_pivot *pivot = s->emitter->plan->details;
  LD_SET(launch, pivot, ld_evaluate(s->invariants, pivot->iteration));
  LD_SET(launch, produced, ld_evaluate(s->invariants, pivot->row));
  LD_SET(launch, written, ld_evaluate(s->invariants, pivot->bytes));
  return (ld_emitted){.executor = "around_pivot"};
}
