#include "emit/outline.h"

ld_emitted ld_emit_pivot(const ld_parallel_loop *s, ld_launch *launch) {
  ld_emit_doall(s, launch);
  LD_SET(launch, pivot, ld_evaluate(s->invariants, s->emitter->plan->details));
  return (ld_emitted){.executor = "around_pivot"};
}
