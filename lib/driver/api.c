/* The public C API: the dependence listing, copied into structures that stay the same. */
#include "driver/driver.h"

#include <loopdep/loopdep.h>

struct loopdep_analysis {
  ld_job job;
  LD_LIST(loopdep_loop) loops;
  LD_LIST(loopdep_dependence) dependences;
};

_Static_assert(LOOPDEP_LESS == (int)LD_LESS && LOOPDEP_EQUAL == (int)LD_EQUAL &&
                   LOOPDEP_GREATER == (int)LD_GREATER && LOOPDEP_CONTROL == (int)LD_CONTROL,
               "the public enumerations are cast from ours");

static void copy_loops(loopdep_analysis *analysis, const ld_listing *listing) {
  ld_arena *arena = &analysis->job.arena;
  analysis->loops.items = LD_NEW_ARRAY(arena, loopdep_loop, listing->loops.count);
  analysis->loops.count = listing->loops.count;
  LD_EACH (each, listing->loops) {
    const ld_listed_loop *loop = *each;
    const ld_verdict *verdict = &analysis->job.verdicts.items[loop->index];
    analysis->loops.items[loop->index] =
        (loopdep_loop){.header = ld_ir_loop_header(loop->origin),
                       .parent = loop->parent ? &analysis->loops.items[loop->parent->index] : NULL,
                       .depth = (unsigned)loop->depth,
                       .file = verdict->place.file,
                       .line = verdict->place.line,
                       .analyzed = !loop->nest->incomplete,
                       .assumes = ld_loop_assumptions(loop),
                       .strategy = verdict->plan ? ld_technique_text(verdict->plan) : "sequential",
                       .verdict = ld_verdict_message(arena, verdict)};
  }
}

static void copy_dependence(loopdep_analysis *analysis, const ld_dependence *edge) {
  ld_arena *arena = &analysis->job.arena;
  loopdep_level *levels = LD_NEW_ARRAY(arena, loopdep_level, edge->scope->depth);
  for (int k = 0; k < edge->scope->depth; k++)
    levels[k] = (loopdep_level){edge->vector.direction[k], edge->vector.has_distance[k],
                                edge->vector.distance[k]};
  const loopdep_loop *loop = &analysis->loops.items[edge->scope->index], *carrier = loop;
  while (carrier && (int)carrier->depth != edge->carrier)
    carrier = carrier->parent;
  LD_PUSH(arena, analysis->dependences,
          (loopdep_dependence){.kind = (loopdep_kind)edge->kind,
                               .through_memory = !edge->through_scalar,
                               .must = edge->vector.must,
                               .source = edge->source.instruction,
                               .sink = edge->sink.instruction,
                               .variable = edge->source.name,
                               .loop = loop,
                               .carrier = carrier,
                               .levels = levels,
                               .test = ld_test_name(edge->test),
                               .assumes = edge->assumes});
}

loopdep_analysis *loopdep_analyze(LLVMValueRef function) {
  if (!LLVMIsAFunction(function) || LLVMIsDeclaration(function))
    return NULL;
  ld_arena arena = {0};
  loopdep_analysis *analysis = LD_NEW(&arena, loopdep_analysis);
  analysis->job = (ld_job){.original = function, .arena = arena};
  ld_analyses *analyses = ld_analyses_create();
  ld_start_job(&analysis->job, analyses, function, true);
  ld_decide(&analysis->job, &(ld_options){0}, false);
  const ld_listing *listing = ld_analyze(&analysis->job);
  copy_loops(analysis, listing);
  LD_EACH (edge, listing->dependences)
    if (edge->kind != LD_EFFECT)
      copy_dependence(analysis, edge);
  ld_analyses_dispose(analyses);
  return analysis;
}

void loopdep_dispose(loopdep_analysis *analysis) {
  if (analysis)
    ld_end_job(&analysis->job);
}

const loopdep_loop *loopdep_get_loop(const loopdep_analysis *analysis, size_t index) {
  return analysis && index < (size_t)analysis->loops.count ? &analysis->loops.items[index] : NULL;
}

const loopdep_dependence *loopdep_get_dependence(const loopdep_analysis *analysis, size_t index) {
  return analysis && index < (size_t)analysis->dependences.count
             ? &analysis->dependences.items[index]
             : NULL;
}
