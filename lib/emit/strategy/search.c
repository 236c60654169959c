/* Any iteration of a search may lie beyond its exit. */
#include "emit/outline.h"

ld_emitted ld_emit_search(const ld_parallel_loop *s, ld_launch *launch) {
  ld_body_builder b = ld_start_body(s, launch);
  ld_copy_whole_loop(&b);
  b.doubts.is_total = true;
  ld_close_body(&b);
  ld_secure_body(&b);
  ld_hoist_checks(s->emitter, b.outline.function, false);
  ld_finish_body(&b);
  ld_emit_plain_body(s, launch);
  return (ld_emitted){.executor = "search"};
}
