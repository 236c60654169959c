#include "emit/outline.h"

ld_emitted ld_emit_chains(const ld_parallel_loop *s, ld_launch *launch) {
  ld_body_builder b = ld_start_body(s, launch);
  ld_copy_whole_loop(&b);
  ld_complete_body(&b);
  ld_emit_plain_body(s, launch);
  const ld_chains *chains = s->emitter->plan->details;
  LD_SET(launch, period, ld_i64(s->emitter, chains->period));
  return (ld_emitted){.executor = "chains"};
}
