/* The processor's own prefetcher stops at the end of each page. Where the rows that an inner loop
 * reads follow each other, and are too many for the caches, each row asks for one a page ahead. */
#include "emit/outline.h"

enum { PAGE = 4096, CACHE_LINE = 64, SHORTEST_ROW = 256, LEAST_STREAM = 4 << 20 };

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

/* The lines of `bytes` from `address` on, before the end of `block`. */
static void prefetch_lines(const ld_emitter *e, LLVMBasicBlockRef block, LLVMValueRef address,
                           LLVMValueRef bytes) {
  LLVMBasicBlockRef after = ld_split_at(LLVMGetBasicBlockTerminator(block)),
                    lines = LLVMInsertBasicBlockInContext(e->context, after, "prefetch");
  LLVMBuilderRef builder = ld_builder_at_end(e, block);
  /* Only long rows get here, and they can spare a jump. */
  LLVMValueRef any = LLVMBuildICmp(builder, LLVMIntSGT, bytes, ld_i64(e, 0), "");
  ld_set_odds(e, LLVMBuildCondBr(builder, any, lines, after), false);
  LLVMPositionBuilderAtEnd(builder, lines);
  LLVMValueRef at = LLVMBuildPhi(builder, e->i64, "line");
  ld_emit_prefetch(builder, LLVMBuildGEP2(builder, e->i8, address, &at, 1, ""));
  LLVMValueRef next = LLVMBuildAdd(builder, at, ld_i64(e, CACHE_LINE), "");
  ld_add_incoming(at, ld_i64(e, 0), block);
  ld_add_incoming(at, next, lines);
  ld_mark_final(
      LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntSLT, next, bytes, ""), lines, after));
  LLVMDisposeBuilder(builder);
}

static void prefetch_row(ld_outline *o, const ld_access *read, const ld_poly *start,
                         LLVMBasicBlockRef before) {
  ld_emitter *e = o->emitter;
  ld_algebra *algebra = e->plan->nest->algebra;
  const ld_symbol *rows = read->loop->parent->counter;
  const ld_poly *row = ld_mul(algebra, read->size, ld_plus(algebra, read->loop->counter->last, 1));
  const ld_poly *is_long = ld_and(
      algebra, ld_at_most(algebra, ld_constant(algebra, SHORTEST_ROW), row),
      ld_at_most(algebra, ld_constant(algebra, LEAST_STREAM), ld_mul(algebra, row, rows->last)));
  const ld_poly *bytes =
      ld_select(algebra, is_long, ld_min(algebra, row, ld_constant(algebra, PAGE)), algebra->zero);
  if (!bytes || bytes == algebra->zero)
    return;
  LLVMBuilderRef builder = ld_builder_before(e, LLVMGetBasicBlockTerminator(before));
  ld_evaluator evaluator = {e, builder, .invariants = o->whole->invariants};
  ld_bind(&evaluator, rows, o->counter);
  LLVMValueRef offset = ld_evaluate(&evaluator, ld_plus(algebra, start, PAGE));
  LLVMValueRef address =
      LLVMBuildGEP2(builder, e->i8, ld_evaluate_base(&evaluator, read->base), &offset, 1, "");
  LLVMDisposeBuilder(builder);
  prefetch_lines(e, before, address, ld_evaluate(o->whole->invariants, bytes));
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
    prefetch_row(o, read, start, ld_copy_of_block(&o->copier, before));
  }
}
