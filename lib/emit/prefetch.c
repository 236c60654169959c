/* The processor's own prefetcher stops at the end of each page. Where the rows that an inner loop
 * reads follow each other, each row starts it on the next page. */
#include "emit/outline.h"

enum { PAGE = 4096, PAIR_OF_LINES = 128, SHORTEST_ROW = 256 };

void ld_emit_prefetch(LLVMBuilderRef builder, LLVMValueRef address) {
  enum { READ = 0, ALL_LEVELS = 3, DATA = 1 };
  LLVMTypeRef i32 = LLVMInt32TypeInContext(LLVMGetValueContext(address));
  LLVMValueRef arguments[] = {address, LLVMConstInt(i32, READ, false),
                              LLVMConstInt(i32, ALL_LEVELS, false), LLVMConstInt(i32, DATA, false)};
  ld_call_intrinsic(builder, "llvm.prefetch", arguments, LD_COUNT(arguments));
}

/* The offset at which its row starts; NULL unless each row starts where the one before ends. */
static const ld_poly *start_of_row(const ld_nest *nest, const ld_access *read) {
  ld_algebra *algebra = nest->algebra;
  const ld_loop *inner = read->loop;
  if (read->writes || inner->depth != 2 || inner->in_callee || !ld_as(read->base, LD_PARAMETER))
    return NULL;
  ld_division along = ld_divide(algebra, read->offset, inner->counter->poly);
  ld_division down = ld_divide(algebra, along.remainder, inner->parent->counter->poly);
  const ld_poly *bytes = ld_mul(algebra, read->size, ld_plus(algebra, inner->counter->last, 1));
  return ld_is_invariant(bytes) && along.quotient == read->size && down.quotient == bytes &&
                 ld_is_invariant(down.remainder) && ld_range_of(bytes).high >= SHORTEST_ROW
             ? along.remainder
             : NULL;
}

void ld_prefetch_streams(ld_outline *o) {
  ld_emitter *e = o->emitter;
  const ld_nest *nest = e->plan->nest;
  /* Stores compete for the same buffers, and then nothing is gained. */
  LD_EACH (access, nest->accesses)
    if (access->writes && ld_depth_of(access->loop) > 1)
      return;
  ld_table done = {0};
  LD_EACH (read, nest->accesses) {
    const ld_poly *start = start_of_row(nest, read);
    LLVMBasicBlockRef before = start ? ld_ir_loop_entering(read->loop->origin) : NULL;
    if (!before || ld_get(&done, read->base))
      continue;
    ld_put(e->arena, &done, read->base, read);
    LLVMBuilderRef builder =
        ld_builder_before(e, LLVMGetBasicBlockTerminator(ld_copy_of_block(&o->copier, before)));
    ld_evaluator evaluator = {e, builder, .invariants = o->shared->invariants};
    ld_bind(&evaluator, nest->loops.items[0]->counter, o->counter);
    for (int ahead = PAGE; ahead <= PAGE + PAIR_OF_LINES; ahead += PAIR_OF_LINES) {
      LLVMValueRef offset = ld_evaluate(&evaluator, ld_plus(nest->algebra, start, ahead));
      ld_emit_prefetch(
          builder,
          LLVMBuildGEP2(builder, e->i8, ld_evaluate_base(&evaluator, read->base), &offset, 1, ""));
    }
    LLVMDisposeBuilder(builder);
  }
}
