/* Copies the loop into a function that runs one point of the grid. */
#include "emit/gpu/kernel.h"
#include "model/updates.h"

#include <string.h>

static const char *axis_mark(const ld_emitter *e, int axis) {
  return ld_format(e->arena, LD_AXIS "%d", axis);
}

/* Those of the loop itself are tagged before it is copied, since a chunk may repeat some. */
static void tag_accesses(ld_kernel_builder *k, ld_outline *o, bool sets) {
  LD_EACH (array, k->arrays)
    LD_EACH (access, array->accesses) {
      bool is_own = (*access)->site == (*access)->instruction;
      LLVMValueRef tagged = !o       ? (is_own ? (*access)->instruction : NULL)
                            : is_own ? NULL
                                     : ld_copy_in_body(o, *access);
      if (tagged)
        ld_tag_access(k->emitter, tagged, (*access)->writes,
                      sets ? (int)(array - k->arrays.items) : -1);
    }
}

static void run_once(const ld_outline *o) {
  LLVMValueRef branch =
      LLVMGetBasicBlockTerminator(ld_copy_of_block(&o->copier, ld_ir_loop_latch(o->whole->loop)));
  bool leaves_if = LLVMGetSuccessor(branch, 0) != LLVMGetInstructionParent(o->counter);
  LLVMSetCondition(branch, LLVMConstInt(o->emitter->i1, leaves_if, false));
}

/* An ld_body with no calls of the program's functions. */
static LLVMValueRef emit_body(ld_kernel_builder *k, const ld_parallel_loop *s) {
  ld_emitter *e = k->emitter;
  const ld_offload *offload = k->offload;
  ld_body_builder b = ld_start_body(s, &k->call);
  ld_outline *o = &b.outline;
  tag_accesses(k, NULL, true);
  ld_copy_whole_loop(&b);
  tag_accesses(k, NULL, false);
  if (!k->result_bytes || offload->axes.count > 1)
    run_once(o);
  LLVMValueRef body = ld_end_outline(o), context = ld_close_over_context(e, body, s->builder);
  e->output->generated.count--;
  uint64_t bytes = LLVMABISizeOfType(e->program->layout, LLVMGetAllocatedType(context));
  LD_GPU_SET(k, context, context);
  LD_GPU_SET(k, context_bytes, ld_i64(e, (int64_t)bytes));
  LD_EACH (axis, offload->axes)
    if (axis->loop->parent)
      ld_mark_copy(o, axis->loop, axis_mark(e, (int)(axis - offload->axes.items)));
  LD_EACH (loop, offload->shared)
    ld_mark_copy(o, *loop, LD_SHARED_LOOP);
  if (offload->staged)
    ld_mark_copy(o, offload->staged, LD_STAGED_LOOP);
  tag_accesses(k, o, true);
  ld_inline_callees(e, body, NULL);
  ld_strip_debug_info(body);
  if (bytes <= LD_GPU_CONTEXT_BYTES)
    return body;
  ld_delete_kernel_part(k, body);
  return NULL;
}

static LLVMValueRef call_own_version(ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef call,
                                     const char *name) {
  LLVMTypeRef wide = LLVMDoubleTypeInContext(e->context);
  LLVMValueRef arguments[2];
  int count = (int)LLVMGetNumArgOperands(call);
  for (int n = 0; n < count; n++)
    arguments[n] = LLVMBuildFPCast(builder, LLVMGetOperand(call, (unsigned)n), wide, "");
  LLVMValueRef own =
      ld_call_runtime(e, builder, ld_format(e->arena, "gpu_%s", name), wide, arguments, count);
  ld_make_pure_call(own);
  return LLVMBuildFPCast(builder, own, LLVMTypeOf(call), "");
}

/* False for a call that a device cannot make. */
static bool make_portable(ld_emitter *e, LLVMValueRef call, bool is_watched) {
  ld_portable_call known = ld_portable_call_of(e->program, call);

  if (is_watched && known.kind >= LD_ROOT && !ld_only_reads(call))
    ld_anchor_result(e, call);
  LLVMBuilderRef builder = ld_builder_before(e, call);
  if (known.kind == LD_NEEDLESS && !ld_is_intrinsic(call, "experimental.noalias.scope.decl"))
    ld_replace(call, NULL);
  else if (known.kind == LD_ROOT)
    ld_replace(call, ld_call_intrinsic(builder, "llvm.sqrt",
                                       (LLVMValueRef[]){LLVMGetOperand(call, 0)}, 1));
  else if (known.kind == LD_APPROXIMATED)
    ld_replace(call, call_own_version(e, builder, call, known.name));

  LLVMDisposeBuilder(builder);
  return known.kind != LD_NOT_PORTABLE;
}

static bool make_all_portable(ld_emitter *e, LLVMValueRef function, bool is_watched) {
  ld_values all = ld_instructions_of(e->arena, function);
  bool can = true;
  LD_EACH (instruction, all) {
    if (LLVMCanValueUseFastMathFlags(*instruction))
      ld_drop_fast_math_flags(*instruction, LLVMFastMathAll);
    if (LLVMIsACallInst(*instruction))
      can &= make_portable(e, *instruction, is_watched);
  }
  ld_pin_multiply_adds(e, function);
  return can;
}

void ld_round_as_device(ld_emitter *e, LLVMValueRef function) {
  ld_inline_callees(e, function, NULL);
  make_all_portable(e, function, false);
  ld_drop_liberties(function);
  ld_keep_products_apart(e, function);
}

void ld_take_iterations(ld_emitter *e, ld_marked_loop inner, LLVMValueRef first,
                        LLVMValueRef stride, bool needs_test) {
  LLVMBasicBlockRef header = ld_ir_loop_header(inner.loop),
                    before = ld_ir_loop_entering(inner.loop), latch = ld_ir_loop_latch(inner.loop),
                    exit = ld_ir_loop_exit(inner.loop);
  ld_values phis = {0};
  LD_EACH_PHI (phi, header)
    LD_PUSH(e->arena, phis, phi);
  LLVMBuilderRef builder = ld_builder_before(e, LLVMGetFirstInstruction(header));
  LLVMValueRef counter = LLVMBuildPhi(builder, e->i64, "own");
  LLVMPositionBuilderBefore(builder, ld_first_non_phi(header));
  ld_replica own = {e, builder, inner.loop, .iteration = counter};
  ld_slicer slicer = {e->program, inner.loop, .looks_back = true};
  LD_EACH (phi, phis)
    if (ld_traits_of(&slicer, *phi) & LD_IN_ORDER)
      ld_put(e->arena, &own.copies, *phi, ld_incoming(*phi, before));
    else
      ld_recompute(&own, *phi);
  LD_EACH (phi, phis)
    ld_replace(*phi, ld_get(&own.copies, *phi));
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(latch);
  LLVMPositionBuilderBefore(builder, branch);
  LLVMValueRef next = stride ? LLVMBuildNUWAdd(builder, counter, stride, "") : first;
  LLVMAddIncoming(counter, (LLVMValueRef[]){first, next}, (LLVMBasicBlockRef[]){before, latch}, 2);
  LLVMValueRef goes_on =
      stride ? LLVMBuildICmp(builder, LLVMIntULT, next, inner.trips, "") : LLVMConstNull(e->i1);
  LLVMSetCondition(
      branch, LLVMGetSuccessor(branch, 0) == header ? goes_on : LLVMBuildNot(builder, goes_on, ""));
  if (needs_test) {
    LLVMValueRef jump = LLVMGetBasicBlockTerminator(before);
    LLVMPositionBuilderBefore(builder, jump);
    LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntULT, first, inner.trips, ""), header,
                    exit);
    LLVMInstructionEraseFromParent(jump);
  }
  LLVMDisposeBuilder(builder);
  ld_forget_function(e->program, LLVMGetBasicBlockParent(header));
}

/* The innermost first, whose count may follow from the counters around it. */
static bool take_axes(ld_kernel_builder *k, LLVMValueRef point) {
  ld_emitter *e = k->emitter;
  for (int depth = LD_MAX_DEPTH; depth > 1; depth--)
    LD_EACH (axis, k->offload->axes) {
      int number = (int)(axis - k->offload->axes.items);
      if (axis->loop->depth != depth)
        continue;
      ld_marked_loop inner = ld_find_marked(e, point, axis_mark(e, number));
      if (!inner.loop ||
          (!k->result_bytes && !ld_can_start_anywhere(e->program, inner.loop, NULL)) ||
          (!inner.trips && axis->kind != LD_IS_TRIPS))
        return false;
      ld_take_iterations(e, inner, LLVMGetParam(point, LD_X + (unsigned)number),
                         axis->kind == LD_IS_GUESS ? ld_i64(e, ld_constant_term(axis->extent))
                                                   : NULL,
                         axis->kind != LD_IS_TRIPS);
    }
  return true;
}

static LLVMValueRef wrap(ld_kernel_builder *k, LLVMValueRef body) {
  ld_emitter *e = k->emitter;
  LLVMValueRef point = ld_new_kernel_part(k, ".point", LD_POINT_PARAMETERS), first = NULL;
  LLVMBuilderRef builder = ld_builder_at_end(e, LLVMGetEntryBasicBlock(point));
  LD_EACH (axis, k->offload->axes)
    if (!axis->loop->parent)
      first = LLVMGetParam(point, LD_X + (unsigned)(axis - k->offload->axes.items));
  LLVMValueRef arguments[] = {LLVMGetParam(point, LD_CONTEXT), first, LLVMGetParam(point, LD_END),
                              LLVMGetParam(point, LD_STATE), LLVMConstNull(e->pointer)};
  LLVMValueRef call = LLVMBuildCall2(builder, LLVMGlobalGetValueType(body), body, arguments,
                                     LD_COUNT(arguments), "");
  LLVMBuildRet(builder, LLVMConstNull(e->i1));
  LLVMDisposeBuilder(builder);
  ld_inline_call(call);
  ld_delete_kernel_part(k, body);
  return point;
}

LLVMValueRef ld_emit_point(ld_kernel_builder *k, const ld_parallel_loop *s) {
  LLVMValueRef body = emit_body(k, s), point = body ? wrap(k, body) : NULL;
  if (!point)
    return NULL;
  if (make_all_portable(k->emitter, point, true)) {
    ld_drop_requests(k->emitter->output, point);
    ld_canonicalize(k->emitter, point, "sroa,adce");
    if (ld_use_windows(k, point) && take_axes(k, point))
      return point;
  }
  ld_delete_kernel_part(k, point);
  return NULL;
}

/* No pass here hands a value from one iteration to the next. */
void ld_optimize_point(ld_kernel_builder *k, LLVMValueRef point) {
  ld_canonicalize(k->emitter, point,
                  "simplifycfg,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
                  "loop-mssa(licm,simple-loop-unswitch),early-cse<memssa>,simplifycfg,adce");
}
