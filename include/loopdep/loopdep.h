/* loopdep's dependence analysis, for other passes and tools. Link with libloopdep.so.
 *
 * docs/analysis.md explains the terms. Later releases may add fields at the end of each structure,
 * so get them from the functions below, and do not step from one to the next. */
#ifndef LOOPDEP_LOOPDEP_H
#define LOOPDEP_LOOPDEP_H

#include <llvm-c/Types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LOOPDEP_API __attribute__((visibility("default")))

typedef struct loopdep_analysis loopdep_analysis;

typedef struct loopdep_loop {
  LLVMBasicBlockRef header;
  const struct loopdep_loop *parent; /* NULL for an outermost loop. */
  unsigned depth;                    /* 1 for an outermost loop. */
  const char *file;                  /* Empty, with line 0, without debug locations. */
  unsigned line;
  bool analyzed;        /* False past the limits on size; then assume that anything may depend. */
  const char *assumes;  /* What its dependences, and the absence of others, rely on; or NULL. */
  const char *strategy; /* "sequential", "doall" and so on, as in the JSON report. */
  const char *verdict;  /* The text of its remark. */
} loopdep_loop;

typedef enum { LOOPDEP_FLOW, LOOPDEP_ANTI, LOOPDEP_OUTPUT, LOOPDEP_CONTROL } loopdep_kind;

/* The source's iteration is before the sink's, the same, or after it. */
enum { LOOPDEP_LESS = 1, LOOPDEP_EQUAL = 2, LOOPDEP_GREATER = 4 };

typedef struct {
  unsigned directions; /* Any of the three, or'ed together. */
  bool has_distance;
  int64_t distance; /* The sink's iteration number minus the source's. */
} loopdep_level;

typedef struct {
  loopdep_kind kind;
  bool through_memory;
  bool must;                 /* Some pair of iterations is proved to conflict. */
  LLVMValueRef source, sink; /* Instructions; an access inside a callee is given as the call. */
  const char *variable;
  const loopdep_loop *loop;    /* The innermost one around both. */
  const loopdep_loop *carrier; /* NULL if it is loop-independent. */
  const loopdep_level *levels; /* `loop->depth` of them, outermost first. */
  const char *test;            /* The test that decided. */
  const char *assumes;         /* What the answer relies on, or NULL. */
} loopdep_dependence;

/* Analyses a function, and does not change it. Its locals should be in registers, as after mem2reg.
 * Returns NULL if it is not a function with a body. Everything that the result leads to is valid
 * until it is disposed of; its blocks and instructions, until the function changes. */
LOOPDEP_API loopdep_analysis *loopdep_analyze(LLVMValueRef function);
LOOPDEP_API void loopdep_dispose(loopdep_analysis *analysis);

/* Both return NULL for an index past the last. Outer loops come before inner ones. */
LOOPDEP_API const loopdep_loop *loopdep_get_loop(const loopdep_analysis *analysis, size_t index);
LOOPDEP_API const loopdep_dependence *loopdep_get_dependence(const loopdep_analysis *analysis,
                                                             size_t index);

#ifdef __cplusplus
}
#endif

#endif
