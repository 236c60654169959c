/* A group of neighbouring threads for each point, where one thread would walk along a row alone.
 *
 * All of them run the point's code, and the first makes its stores. They share the iterations of
 * independent inner loops. In a loop that has to keep its order, each reads ahead for one iteration
 * of the next tile, if the loop's own count has that, so that a sum is added up as on the host. */
#include "emit/gpu/kernel.h"

/* So many elements of four bytes fill a sector of memory. */
enum { STAGING_LANES = 8, MOST_STAGED = 16, STAGED_BYTES = LD_GPU_THREADS * sizeof(int64_t) };

static const char IS_SHARED[] = "loopdep.shared-store";

static LLVMValueRef lane_of(const ld_kernel_builder *k, LLVMBuilderRef builder,
                            LLVMValueRef value) {
  return LLVMBuildAnd(builder, value, ld_i64(k->emitter, (int64_t)k->lanes - 1), "");
}

static bool share_loop(ld_kernel_builder *k, ld_marked_loop inner) {
  ld_emitter *e = k->emitter;
  if (!inner.trips || !ld_can_start_anywhere(e->program, inner.loop, NULL))
    return false;
  ld_blocks blocks = ld_blocks_of(e->program, inner.loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      ld_set_mark(instruction, IS_SHARED);
  LLVMBuilderRef builder =
      ld_builder_before(e, LLVMGetBasicBlockTerminator(ld_ir_loop_entering(inner.loop)));
  LLVMValueRef lane = lane_of(k, builder, ld_parameter_at(builder, LD_THREAD));
  ld_emit_sync(e, builder);
  LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(ld_ir_loop_exit(inner.loop)));
  ld_emit_sync(e, builder);
  LLVMDisposeBuilder(builder);
  ld_take_iterations(e, inner, lane, ld_i64(e, (int64_t)k->lanes), true);
  return true;
}

static bool share_loops(ld_kernel_builder *k, LLVMValueRef point) {
  bool shares = false;
  for (ld_marked_loop inner; (inner = ld_find_marked(k->emitter, point, LD_SHARED_LOOP)).loop;) {
    ld_ir_loop_unmark(inner.loop, LD_SHARED_LOOP);
    shares |= share_loop(k, inner);
  }
  return shares;
}

static LLVMValueRef add_counter(ld_emitter *e, ld_ir_loop *loop) {
  LLVMBasicBlockRef latch = ld_ir_loop_latch(loop);
  LLVMBuilderRef builder = ld_builder_before(e, LLVMGetFirstInstruction(ld_ir_loop_header(loop)));
  LLVMValueRef counter = LLVMBuildPhi(builder, e->i64, "staged");
  LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(latch));
  ld_add_incoming(counter, ld_i64(e, 0), ld_ir_loop_entering(loop));
  ld_add_incoming(counter, LLVMBuildNUWAdd(builder, counter, ld_i64(e, 1), ""), latch);
  LLVMDisposeBuilder(builder);
  return counter;
}

static LLVMValueRef slot_for(const ld_emitter *e, LLVMBuilderRef builder, ld_values staged, int n,
                             LLVMValueRef thread) {
  return ld_shared_element(e, builder, LD_FLAG_BYTES + (uint64_t)n * STAGED_BYTES,
                           LLVMTypeOf(staged.items[n]), thread);
}

static bool stage_loop(ld_kernel_builder *k, LLVMValueRef point) {
  ld_emitter *e = k->emitter;
  ld_marked_loop inner = ld_find_marked(e, point, LD_STAGED_LOOP);
  ld_slicer slicer = {e->program, .loop = inner.loop};
  ld_values staged = inner.trips ? ld_find_staged(&slicer) : (ld_values){0};
  bool fits = staged.count && staged.count <= MOST_STAGED &&
              !ld_has_mark(ld_first_non_phi(ld_ir_loop_header(inner.loop)), IS_SHARED);
  LD_EACH (value, staged)
    fits &= LLVMGetTypeKind(LLVMTypeOf(*value)) != LLVMStructTypeKind;
  if (!fits)
    return false;
  /* The loop stays as it is while its values are copied, into blocks that nothing reaches yet. */
  LLVMValueRef counter = add_counter(e, inner.loop), thread = LLVMGetParam(point, LD_THREAD);
  LLVMBasicBlockRef start = ld_new_block(e, point, "stage");
  LLVMBuilderRef builder = ld_builder_at_end(e, start);
  ld_emit_sync(e, builder);
  LLVMValueRef own = LLVMBuildAdd(builder, counter, lane_of(k, builder, thread), "");
  LLVMBasicBlockRef end =
      ld_start_if(e, builder, LLVMBuildICmp(builder, LLVMIntULT, own, inner.trips, ""));
  ld_replica ahead = {e, builder, inner.loop, .iteration = own};
  for (int n = 0; n < staged.count; n++) {
    LLVMValueRef value = ld_recompute(&ahead, staged.items[n]);
    ld_mark_staged(LLVMBuildStore(builder, value, slot_for(e, builder, staged, n, thread)),
                   ld_is_factor(staged.items[n]));
  }
  ld_end_if(builder, end);
  ld_emit_sync(e, builder);

  LLVMBasicBlockRef header = ld_ir_loop_header(inner.loop),
                    rest = ld_split_at(ld_first_non_phi(header));
  LLVMBuildBr(builder, rest);
  LLVMPositionBuilderAtEnd(builder, header);
  LLVMValueRef place = lane_of(k, builder, counter),
               source = LLVMBuildAdd(builder,
                                     LLVMBuildSub(builder, thread, lane_of(k, builder, thread), ""),
                                     place, "");
  LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, place, ""), start, rest);
  for (int n = 0; n < staged.count; n++) {
    LLVMPositionBuilderBefore(builder, staged.items[n]);
    LLVMValueRef load = LLVMBuildLoad2(builder, LLVMTypeOf(staged.items[n]),
                                       slot_for(e, builder, staged, n, source), "");
    LLVMReplaceAllUsesWith(staged.items[n], ld_mark_staged(load, ld_is_factor(staged.items[n])));
  }
  LLVMDisposeBuilder(builder);
  k->shared_bytes = LD_FLAG_BYTES + (uint64_t)staged.count * STAGED_BYTES;
  ld_canonicalize(e, point, "adce");
  return true;
}

static bool is_in_array(LLVMValueRef point, LLVMValueRef access, bool writes) {
  LLVMValueRef pointer = LLVMGetOperand(access, ld_address_operand(access, writes)),
               object = ld_object_of(pointer);
  return !ld_is_local_pointer(pointer) && object != LLVMGetParam(point, LD_SHARED) &&
         object != LLVMGetParam(point, LD_STATE);
}

/* Where the others read what is written, they wait before and after. */
static void leave_stores_to_first(ld_kernel_builder *k, LLVMValueRef point, bool shares) {
  ld_emitter *e = k->emitter;
  ld_values all = ld_instructions_of(e->arena, point);
  bool waits = shares;
  LD_EACH (each, all)
    waits |= (LLVMIsALoadInst(*each) || LLVMIsAMemCpyInst(*each)) && !ld_is_invariant_load(*each) &&
             is_in_array(point, *each, false);
  LD_EACH (store, all) {
    bool stores = LLVMIsAStoreInst(*store) || LLVMIsAMemIntrinsic(*store);
    if (!(stores ? is_in_array(point, *store, true) : LLVMIsAAtomicRMWInst(*store) != NULL) ||
        ld_has_mark(*store, IS_SHARED))
      continue;
    ld_detour d = ld_start_detour(e, *store);
    if (waits)
      ld_emit_sync(e, d.builder);
    LLVMBasicBlockRef after = ld_start_if(
        e, d.builder,
        LLVMBuildIsNull(d.builder, lane_of(k, d.builder, LLVMGetParam(point, LD_THREAD)), ""));
    LLVMInstructionRemoveFromParent(*store);
    LLVMInsertIntoBuilder(d.builder, *store);
    ld_end_if(d.builder, after);
    if (waits)
      ld_emit_sync(e, d.builder);
    ld_rejoin(d);
  }
}

void ld_share_point(ld_kernel_builder *k, LLVMValueRef point) {
  k->lanes = k->offload->shared.count ? LD_GPU_WARP : STAGING_LANES;
  k->shared_bytes = LD_FLAG_BYTES;
  bool shares = share_loops(k, point), stages = stage_loop(k, point);
  if (shares || stages) {
    leave_stores_to_first(k, point, shares);
    k->mapping = ld_format(k->emitter->arena, "%d threads %s", (int)k->lanes,
                           shares ? "share an inner loop" : "read ahead for an inner loop");
  } else {
    k->lanes = 1;
    k->shared_bytes = 0;
  }
  ld_forget_function(k->emitter->program, point);
}
