/* The ways of running a loop's iterations on several threads. Each is a file in plan/strategy, with
 * a row in plan/candidates.c, and one in emit/strategy, with a row in emit/parallel.c. */
#ifndef LD_PLAN_STRATEGY_H
#define LD_PLAN_STRATEGY_H

#include "model/deferral.h"
#include "plan/plan.h"

typedef struct ld_strategy {
  /* `plan` is a copy for it to complete, with the conflicts that are left. Unless it sets `demand`,
   * the iterations cost what they did. Returns false if it cannot deal with them. */
  bool (*propose)(ld_plan *plan, const ld_settings *settings, ld_demand *demand);
  /* What a remark says in brackets after the technique. Either may be NULL. */
  const char *(*describe)(ld_arena *arena, const ld_plan *plan, ld_technique technique);
  unsigned option;    /* The ld_transformation with which the user turns it off, or 0. */
  bool takes_scalars; /* It can hand variables from one chunk to the next. */
  bool takes_copies;  /* It works with private copies of arrays. */
  bool splits_body;   /* Its copies of the loop each have only some of the nodes. */
  /* It stops before a side exit, and the original loop resumes there. It is for no other loops. */
  bool resumes;
  bool tames; /* It takes tame effects. Where one is a side exit, the original loop resumes too. */
} ld_strategy;

/* Chunks of iterations in any order. */
extern const ld_strategy ld_doall_strategy;

/* The same, before and after one iteration. */
extern const ld_strategy ld_pivot_strategy;

typedef struct {
  const ld_poly *iteration;
  /* The bytes through which it can affect the others. Zeros unless the loop reads them all. */
  const ld_poly *row, *bytes;
} ld_pivot;
bool ld_meet_at_pivot(const ld_nest *nest, const ld_access *a, const ld_access *b);

/* Chunks run ahead of the exit. */
extern const ld_strategy ld_search_strategy;

/* Iterations a multiple of `period` apart stay on one thread. */
extern const ld_strategy ld_chains_strategy;

typedef struct {
  int64_t period;
} ld_chains;

/* Each iteration's `inner` loop keeps `lag` of its iterations behind that of the one before. */
extern const ld_strategy ld_doacross_strategy;

typedef struct {
  const ld_loop *inner;
  int64_t lag;
} ld_doacross;

/* Reads check their addresses, and a chunk that fails is undone. */
extern const ld_strategy ld_checked_strategy;

typedef struct {
  ld_accesses awaited;     /* Reads that wait for the iteration that writes them. */
  const ld_poly *produced; /* It writes between this address plus `stride` times its number, */
  int64_t stride;          /* and the same for the next. */
  const ld_poly *written;  /* About how many bytes. */
} ld_checked;

/* What the address checks add to the loop's time. */
double ld_share_of_checks(const ld_plan *plan);

/* The same, with side exits, the heap, output, summarized calls, and updates that are put off. */
extern const ld_strategy ld_tentative_strategy;

/* What the loop writes of one array. */
typedef struct {
  const ld_poly *base;
  ld_span span; /* As an address check has it. */
  /* Unless these are NULL, iteration i writes only within `record` + i * `stride`. */
  ld_span record;
  const ld_poly *stride;
  bool is_lent;   /* Callees may write the records. */
  bool is_hidden; /* The program neither stores its address nor passes it on. */
} ld_written_array;

/* From before the `first` instruction to before the one `after`; `start` and `end` number those. */
typedef struct {
  int start, end;
  void *first, *after;
} ld_section;

typedef struct {
  ld_deferral deferral;
  ld_accesses ordered;
  LD_LIST(ld_section) sections;
  LD_LIST(ld_written_array) written;
  ld_accesses unmodelled; /* Reads that are checked as if the model lacked them. */
  bool checks_scratch;
  bool defers, has_sections;
  bool has_plain;  /* Stretches without threads run in a plain copy of the loop. */
  bool runs_ahead; /* A chunk may have values that the program never computes. */
  int ordered_percent;
} ld_tentative;

/* tentative_remark.c */
const char *ld_describe_tentative(ld_arena *arena, const ld_plan *plan, ld_technique technique);

/* sections.c: for the accesses that are `ordered`, and the scalars that are in a section. False if
 * the sections have most of the work. */
bool ld_find_sections(ld_plan *plan, ld_tentative *own, ld_demand *demand);

/* An inspector finds out first what the iterations touch. */
extern const ld_strategy ld_inspector_strategy;

typedef struct {
  const ld_access *access;
  int kind; /* LD_TOUCH_FIXED and so on. */
} ld_inspected;

typedef struct {
  LD_LIST(ld_inspected) inspected;
  /* The instructions that the inspector needs; and for each block, where its paths meet again. */
  const ld_table *slice;
  bool is_doubtful; /* The loop may overwrite what its addresses come from. */
} ld_inspection;

/* Each chunk goes through stages. Those with even numbers run in parallel, and odd ones in the
 * order of the chunks. A value gets to a later stage through a buffer. */
extern const ld_strategy ld_stages_strategy;

enum { LD_MAX_STAGES = 11 };

typedef enum { LD_SKIP, LD_RUN, LD_RECALL } ld_use;

typedef struct {
  const ld_nodes *nodes;
  int count;
  int *stage_of;                     /* For each node. */
  bool *is_buffered;                 /* For each node. */
  unsigned char *use[LD_MAX_STAGES]; /* For each node, an ld_use. */
  /* For each scalar that is scanned, the stage that sums up a chunk; else -1. The next stage finds
   * the value with which the chunk starts. */
  int *summary;
  int ordered_percent; /* Of the loop's time, in the longest ordered stage. */
} ld_stages;

/* Iterations run ahead into a buffer, and are validated in order. Under the second, the loop is
 * instrumented for a profile instead. */
extern const ld_strategy ld_speculation_strategy, ld_profiling_strategy;

typedef struct {
  ld_judgement judgement;
  const ld_loop_profile *used;  /* What the profile has on the loop, */
  const ld_loop_profile *other; /* or else on some loop of its function. */
} ld_advice;

typedef struct {
  ld_accesses buffered, profiled;
  int64_t buffer_bytes;
  uint8_t *pair_of; /* As an ld_profiled_loop has it. */
  ld_loop_profile description;
  ld_advice advice;
} ld_speculation;

/* See pipeline/pipeline.h. It is not among the candidates, and has no row in either table. */
extern const ld_strategy ld_pipeline_strategy;

/* candidates.c */
/* Can iterations run that turn out not to be needed, or on stale values? The emitter makes all else
 * harmless, or has the chunk give up there. */
bool ld_can_run_ahead(const ld_nest *nest);
/* The plan if the iterations are independent but for reductions in variables; else the refusal that
 * names the first edge. */
ld_plan *ld_plan_independent(ld_graph *graph, const ld_settings *settings);
/* For a loop that this has refused: the best that the strategies propose, or NULL. Either way,
 * `advice` gets what a profile says about the loop. */
ld_plan *ld_plan_dependent(ld_graph *graph, const ld_settings *settings, ld_reason obstacle,
                           ld_advice *advice);

/* What a strategy starts from that copies nothing. */
ld_plan *ld_plan_with_conflicts(ld_graph *graph, const ld_settings *settings);

/* For a plan whose guard asks that a row which all iterations read is none that they write: one
 * that does not ask that. NULL if there is none. */
ld_plan *ld_plan_around_pivot(const ld_plan *guarded, const ld_settings *settings);
/* For a loop that ld_plan_independent has refused: the plan with index arrays read ahead of it, or
 * NULL. */
ld_plan *ld_plan_with_bounded_indices(const ld_graph *graph, const ld_settings *settings,
                                      ld_reason obstacle);

/* affine/reorder.c: NULL unless the run is affine and has a better order. */
ld_plan *ld_plan_reordering(ld_nest *nest, const ld_run *run, isl_ctx *isl,
                            const ld_settings *settings);

#endif
