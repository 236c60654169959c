/* Where in a build the pass runs. */
#ifndef LD_EMIT_PHASE_H
#define LD_EMIT_PHASE_H

typedef enum {
  LD_ALONE,       /* By name, as in `opt`: anything may follow. */
  LD_FINAL,       /* In the compiler, and the code generator is next. */
  LD_BEFORE_LINK, /* In the compiler, under -flto. */
  LD_AT_LINK,
} ld_phase;

#endif
