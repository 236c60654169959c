/* Gives each thread, or each group, its point. */
#include "emit/gpu/kernel.h"

/* In a grid of one loop, a point with results has a chunk of the iterations. Where they commute, it
 * has single ones, a whole grid apart, so that neighbours read neighbouring elements. */
static void run_with_results(ld_kernel_builder *k, LLVMBuilderRef builder, LLVMValueRef point,
                             LLVMValueRef x, LLVMValueRef y) {
  ld_emitter *e = k->emitter;
  LLVMValueRef thread = LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)),
               bytes = ld_i64(e, (int64_t)k->result_bytes),
               trips = LD_FRAME_WORD(e, builder, trips), chunk = LD_FRAME_WORD(e, builder, chunk),
               partials[2];
  for (int n = 0; n < 2; n++) {
    partials[n] = ld_entry_alloca(e, thread, LLVMArrayType2(e->i8, k->result_bytes), "partial");
    LLVMSetAlignment(partials[n], sizeof(int64_t));
  }
  LLVMValueRef first = LLVMBuildMul(builder, x, chunk, ""),
               end = ld_call_intrinsic(
                   builder, "llvm.umin",
                   (LLVMValueRef[]){LLVMBuildAdd(builder, first, chunk, ""), trips}, 2);
  ld_call_point(builder, point,
                (LLVMValueRef[LD_POINT_PARAMETERS]){
                    [LD_X] = first, [LD_Y] = y, [LD_STATE] = partials[0], [LD_END] = end});
  if (k->commutes) {
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder),
                      header = ld_new_block(e, thread, "more");
    LLVMBuildBr(builder, header);
    LLVMPositionBuilderAtEnd(builder, header);
    LLVMValueRef last = LLVMBuildPhi(builder, e->i64, "last"),
                 next = LLVMBuildAdd(builder, last, LD_FRAME_WORD(e, builder, extents[0]), "");
    LLVMBasicBlockRef after =
        ld_start_if(e, builder, LLVMBuildICmp(builder, LLVMIntULT, next, trips, ""));
    ld_call_point(builder, point,
                  (LLVMValueRef[LD_POINT_PARAMETERS]){
                      [LD_X] = next,
                      [LD_STATE] = partials[1],
                      [LD_END] = LLVMBuildAdd(builder, next, ld_i64(e, 1), "")});
    LLVMBuildCall2(builder, LLVMGlobalGetValueType(k->merge), k->merge, partials, 2, "");
    ld_add_incoming(last, first, before);
    ld_add_incoming(last, next, LLVMGetInsertBlock(builder));
    LLVMBuildBr(builder, header);
    ld_end_if(builder, after);
  }
  LLVMValueRef all = ld_load_from_frame(e, builder, e->pointer, offsetof(ld_gpu_frame, partials));
  LLVMValueRef plane = LLVMBuildMul(builder, ld_parameter_at(builder, LD_Z),
                                    LD_FRAME_WORD(e, builder, extents[1]), ""),
               row = LLVMBuildMul(builder, LLVMBuildAdd(builder, plane, y, ""),
                                  LD_FRAME_WORD(e, builder, extents[0]), ""),
               place = LLVMBuildMul(builder, LLVMBuildAdd(builder, row, x, ""), bytes, "");
  LLVMBuildMemCpy(builder, ld_bytes_after(e, builder, all, place), 1, partials[0], sizeof(int64_t),
                  bytes);
}

static LLVMValueRef emit_thread(ld_kernel_builder *k, LLVMValueRef point) {
  ld_emitter *e = k->emitter;
  LLVMValueRef thread = ld_new_kernel_part(k, ".gpu", LD_THREAD_PARAMETERS);
  LLVMBuilderRef builder = ld_builder_at_end(e, LLVMGetEntryBasicBlock(thread));
  LLVMValueRef shift = LD_FRAME_WORD(e, builder, shift),
               slot = LLVMBuildUDiv(builder, LLVMGetParam(thread, LD_THREAD),
                                    ld_i64(e, (int64_t)k->lanes), ""),
               row = LLVMBuildLShr(builder, slot, shift, ""),
               column = LLVMBuildSub(builder, slot, LLVMBuildShl(builder, row, shift, ""), ""),
               rows =
                   LLVMBuildLShr(builder, ld_i64(e, LD_GPU_THREADS / (int64_t)k->lanes), shift, "");
  LLVMValueRef x = LLVMBuildAdd(builder,
                                LLVMBuildShl(builder, LLVMGetParam(thread, LD_X), shift, ""),
                                column, ""),
               y = LLVMBuildAdd(
                   builder, LLVMBuildMul(builder, LLVMGetParam(thread, LD_Y), rows, ""), row, "");
  LLVMValueRef has_x =
                   LLVMBuildICmp(builder, LLVMIntULT, x, LD_FRAME_WORD(e, builder, extents[0]), ""),
               has_y =
                   LLVMBuildICmp(builder, LLVMIntULT, y, LD_FRAME_WORD(e, builder, extents[1]), "");
  LLVMBasicBlockRef after = ld_start_if(e, builder, LLVMBuildAnd(builder, has_x, has_y, ""));
  if (k->result_bytes)
    run_with_results(k, builder, point, x, y);
  else
    ld_call_point(builder, point, (LLVMValueRef[LD_POINT_PARAMETERS]){[LD_X] = x, [LD_Y] = y});
  ld_end_if(builder, after);
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
  ld_inline_parts(k, thread);
  return thread;
}

/* A careful kernel runs no operation that the program does not, and seldom runs at all. */
LLVMValueRef ld_emit_kernel_for(ld_kernel_builder *k, LLVMValueRef point, bool is_careful) {
  LLVMValueRef thread = NULL;
  k->lanes = 1;
  k->shared_bytes = 0;
  if (!is_careful) {
    ld_optimize_point(k, point);
    thread = ld_emit_tiled_thread(k, point);
  }
  if (!is_careful && !thread)
    ld_share_point(k, point);
  thread = thread ? thread : emit_thread(k, point);
  if (k->offload->has_floats)
    ld_watch_floats(k, thread, is_careful);
  ld_check_windows(k, thread);
  ld_forget_function(k->emitter->program, thread);
  return ld_register_kernel(k, thread, is_careful);
}
