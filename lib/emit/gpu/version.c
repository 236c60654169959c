/* The way from the original function to a kernel:
 *
 *     if (it may pay && wanted(site) && dispatch(...))
 *       go on after the loop, with its results
 *     else
 *       the CPU's versions, which are timed
 *
 * A gate comes before a CPU version of a nest that has kernels inside, and may pass it over. */
#include "emit/gpu/kernel.h"
#include "ir/liberties.h"

#include <string.h>

static LLVMValueRef call_for_gpu(const ld_emitter *e, LLVMBuilderRef builder, const char *name,
                                 LLVMValueRef *arguments, int count) {
  LLVMValueRef call = ld_call_runtime(e, builder, name, e->i1, arguments, count);
  ld_mark_call(call, LD_FOR_GPU);
  return call;
}

void ld_add_gpu_hook(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef condition,
                     const char *name, LLVMValueRef *arguments, int count) {
  LLVMValueRef call = ld_add_hook(e, builder, condition, name, arguments, count);
  LLVMRemoveCallSiteStringAttribute(call, LLVMAttributeFunctionIndex, LD_STAND_IN,
                                    strlen(LD_STAND_IN));
  ld_mark_call(call, LD_FOR_GPU);
}

static LLVMValueRef load_shared(const ld_emitter *e, LLVMBuilderRef builder, LLVMTypeRef type,
                                const char *variable) {
  LLVMValueRef value = LLVMBuildLoad2(builder, type, ld_runtime_variable(e, variable), "");
  LLVMSetOrdering(value, LLVMAtomicOrderingUnordered);
  return value;
}

LLVMValueRef ld_emit_is_clear(const ld_emitter *e, LLVMBuilderRef builder, const char *flag) {
  return LLVMBuildIsNull(builder, load_shared(e, builder, e->i8, flag), "");
}

LLVMValueRef ld_emit_is_keeper(const ld_emitter *e, LLVMBuilderRef builder) {
  LLVMValueRef thread = load_shared(e, builder, e->pointer, "gpu_keeper");
  return LLVMBuildICmp(builder, LLVMIntEQ, thread, ld_thread_pointer(builder), "");
}

/* A loop or a nest that asks the runtime. */
typedef struct {
  ld_emitter *emitter;
  ld_ir_loop *loop;
  LLVMBasicBlockRef exit; /* NULL for the loop's own. */
  LLVMValueRef site, work;
  ld_timer timer;
  int64_t flags;
} entrance;

static entrance new_entrance(ld_emitter *e, ld_ir_loop *loop, LLVMBasicBlockRef exit, bool is_raced,
                             bool is_gate) {
  bool simulates = e->output->simulates_gpu;
  return (entrance){e,
                    loop,
                    exit,
                    ld_new_state(e, ".gpu.site", LD_GPU_SITE_BYTES),
                    .timer = ld_new_timer(e, loop, is_gate ? "gpu inside" : "gpu", false),
                    .flags = (simulates ? LD_GPU_SIMULATED : 0) |
                             (simulates || e->plan->forced ? LD_GPU_ALWAYS : 0) |
                             (is_raced ? 0 : LD_GPU_NOT_RACED) | (is_gate ? LD_GPU_IS_GATE : 0)};
}

/* Returns a variable that says whether the runtime has been asked. */
static LLVMValueRef finish_at_exits(const entrance *in) {
  ld_emitter *e = in->emitter;
  LLVMValueRef has_asked = ld_entry_alloca(e, e->source, e->i1, "asked"), site = in->site;
  LLVMBuilderRef builder = ld_builder_before(e, LLVMGetNextInstruction(has_asked));
  LLVMBuildStore(builder, LLVMConstNull(e->i1), has_asked);
  LLVMDisposeBuilder(builder);
  LLVMBasicBlockRef only = in->exit;
  ld_blocks exits = only ? (ld_blocks){&only, 1, 1} : ld_exits_of(e->program, in->loop);
  LD_EACH (exit, exits) {
    builder = ld_builder_in(e, *exit);
    ld_add_gpu_hook(e, builder, LLVMBuildLoad2(builder, e->i1, has_asked, ""), "gpu_finish", &site,
                    1);
    LLVMBuildStore(builder, LLVMConstNull(e->i1), has_asked);
    LLVMDisposeBuilder(builder);
  }
  return has_asked;
}

static LLVMValueRef emit_worth_asking(const entrance *in, LLVMBuilderRef builder) {
  enum { LEAST_SIMULATED = LD_LEAST_WORK / 16 };
  ld_emitter *e = in->emitter;
  int64_t least = e->plan->forced             ? 0
                  : in->flags & LD_GPU_ALWAYS ? LEAST_SIMULATED
                  : e->plan->cost.is_guess    ? LD_LEAST_WORK
                                              : LD_GPU_LEAST_WORK;
  if (in->flags & LD_GPU_ALWAYS && in->flags & LD_GPU_IS_GATE)
    least = 0;
  LLVMValueRef is_on = ld_emit_is_clear(e, builder, "gpu_is_off"),
               is_large = LLVMBuildICmp(builder, LLVMIntSGE, in->work, ld_i64(e, least), "");
  if (!(in->flags & (LD_GPU_IS_GATE | LD_GPU_NOT_RACED)))
    is_large = LLVMBuildOr(builder, is_large, ld_emit_is_keeper(e, builder), "");
  return LLVMBuildAnd(builder, is_on, is_large, "");
}

/* Goes on in a new block if the GPU is wanted, and else to `cpu`. Returns the block that leads
 * there once the runtime has been asked. */
static LLVMBasicBlockRef emit_question(entrance *in, LLVMBuilderRef builder, const ld_poly *work,
                                       double share, LLVMBasicBlockRef cpu) {
  ld_emitter *e = in->emitter;
  LLVMValueRef has_asked = finish_at_exits(in);
  in->work =
      LLVMBuildFreeze(builder, ld_evaluate(&(ld_evaluator){e, .builder = builder}, work), "");
  ld_branch_off(e, builder, emit_worth_asking(in, builder), "loopdep.ask", cpu);
  ld_start_timer(e, &in->timer, builder);
  LLVMBuildStore(builder, LLVMConstAllOnes(e->i1), has_asked);
  LLVMValueRef arguments[] = {in->site, in->work,
                              ld_i64(e, 1 + (int64_t)((share < 1 ? share : 1) * LD_GPU_SHARE_UNIT)),
                              ld_i64(e, in->flags)};
  LLVMValueRef is_wanted = call_for_gpu(e, builder, "gpu_wanted", arguments, LD_COUNT(arguments));
  LLVMBasicBlockRef asked = LLVMGetInsertBlock(builder),
                    declined = LLVMInsertBasicBlockInContext(e->context, cpu, "loopdep.declined");
  LLVMPositionBuilderAtEnd(builder, declined);
  LLVMBuildBr(builder, cpu);
  ld_stop_timer(e, &in->timer, in->loop, declined);
  LLVMPositionBuilderAtEnd(builder, asked);
  ld_branch_off(e, builder, is_wanted, "loopdep.gpu", declined);
  return declined;
}

void ld_emit_gate(ld_emitter *e, LLVMBuilderRef builder, const ld_step *version,
                  LLVMBasicBlockRef original) {
  const ld_plan *plan = e->plan;
  entrance in = new_entrance(e, plan->nest->loops.items[0]->origin,
                             plan->run ? plan->run->exit : NULL, version->is_gate_raced, true);
  ld_stop_timer(e, &in.timer, in.loop, in.exit);
  LLVMBasicBlockRef cpu = LLVMInsertBasicBlockInContext(e->context, original, "loopdep.cpu");
  emit_question(&in, builder, version->gate, plan->time.on[0], cpu);
  LLVMBuildBr(builder, original);
  LLVMPositionBuilderAtEnd(builder, cpu);
}

static void describe_arrays(ld_kernel_builder *k, ld_evaluator *checked) {
  ld_emitter *e = k->emitter;
  LD_GPU_SET(k, array_count, ld_i64(e, k->arrays.count));
  LD_EACH (array, k->arrays) {
    const ld_poly *polys[] = {array->base, array->span.low, array->span.high, array->stored};
    LLVMValueRef fields[sizeof(ld_gpu_array) / sizeof(uint64_t)] = {
        ld_i64(e, (array->is_written ? LD_GPU_WRITTEN : 0) | (array->span.low ? 0 : LD_GPU_LEARNT)),
        [offsetof(ld_gpu_array, element) / sizeof(uint64_t)] = ld_i64(e, array->element),
        ld_i64(e, (int64_t)array->apart)};
    for (int n = 0; n < LD_COUNT(polys); n++)
      fields[1 + n] = polys[n] ? ld_evaluate(checked, polys[n]) : NULL;
    for (size_t n = 0; n < (size_t)LD_COUNT(fields); n++)
      ld_set_at(&k->call,
                offsetof(ld_gpu_call, arrays) +
                    (size_t)(array - k->arrays.items) * sizeof(ld_gpu_array) + n * sizeof(uint64_t),
                fields[n]);
  }
}

/* False if its context is too large for the log. */
static bool emit_plain(ld_kernel_builder *k, const ld_parallel_loop *s) {
  ld_emitter *e = k->emitter;
  ld_body_builder b = ld_start_body(s, &k->call);
  ld_copy_whole_loop(&b);
  LLVMValueRef plain = ld_end_outline(&b.outline),
               context = ld_close_over_context(e, plain, s->builder);
  uint64_t bytes = LLVMABISizeOfType(e->program->layout, LLVMGetAllocatedType(context));
  if (!ld_is_exact(e->plan))
    ld_round_as_device(e, plain);
  LD_GPU_SET(k, plain, plain);
  LD_GPU_SET(k, plain_context, context);
  LD_GPU_SET(k, plain_bytes, ld_i64(e, (int64_t)bytes));
  return bytes <= LD_GPU_CONTEXT_BYTES;
}

/* False if there can be no kernel after all. */
static bool fill_in_call(ld_kernel_builder *k, ld_parallel_loop *s, const entrance *in) {
  ld_emitter *e = k->emitter;
  const ld_nest *nest = e->plan->nest;
  const ld_offload *offload = k->offload;
  bool has_atomics = false;
  LD_EACH (array, offload->arrays) {
    LD_PUSH(e->arena, k->arrays, *array);
    has_atomics |= array->atomic != LD_OP_NONE;
  }
  k->merge = ld_emit_merge(s);
  k->result_bytes = LLVMABISizeOfType(e->program->layout, s->results_type);
  k->commutes = k->result_bytes && offload->axes.count == 1 && !e->plan->data.cells.count &&
                ld_results_commute(nest);
  LD_EACH (scalar, e->plan->data.scalars)
    k->commutes &= !scalar->cell;
  LLVMValueRef point = emit_plain(k, s) ? ld_emit_point(k, s) : NULL;
  if (!point)
    return false;
  if (offload->has_floats && ld_is_exact(e->plan))
    LD_GPU_SET(k, careful, ld_emit_kernel_for(k, point, true));
  LD_GPU_SET(k, kernel, ld_emit_kernel_for(k, point, false));
  ld_delete_kernel_part(k, point);
  LD_GPU_SET(k, site, in->site);
  LD_GPU_SET(k, axes, ld_i64(e, offload->axes.count));
  LD_GPU_SET(k, merge, k->merge);
  LD_GPU_SET(k, result, s->total);
  LD_GPU_SET(k, result_bytes, ld_i64(e, (int64_t)k->result_bytes));
  LD_GPU_SET(
      k, trips,
      ld_evaluate(s->invariants, ld_plus(nest->algebra, nest->loops.items[0]->counter->last, 1)));
  LD_GPU_SET(k, work, ld_evaluate(&(ld_evaluator){e, .builder = s->builder}, e->plan->cost.work));
  LD_GPU_SET(k, flags,
             ld_i64(e, in->flags | (offload->has_floats ? LD_GPU_FLOATS : 0) |
                           (offload->may_flush ? LD_GPU_FLUSHES : 0) |
                           (k->commutes ? LD_GPU_COMMUTES : 0) |
                           (has_atomics ? LD_GPU_ATOMICS : 0)));
  for (size_t d = 0; d < (size_t)offload->axes.count; d++)
    ld_set_at(&k->call, offsetof(ld_gpu_call, extents) + d * sizeof(uint64_t),
              ld_evaluate(s->invariants, offload->axes.items[d].extent));
  describe_arrays(k, s->invariants);
  return true;
}

static const char *describe(const ld_kernel_builder *k) {
  ld_arena *arena = k->emitter->arena;
  int axes = k->offload->axes.count;
  const char *text = ld_format(arena, "a grid of %d loop%s", axes, axes > 1 ? "s" : "");
  text = k->mapping ? ld_join(arena, text, ", ", k->mapping) : text;
  LD_EACH (array, k->offload->arrays)
    if (array->element)
      text = ld_format(arena, "%s, if no iterations share an element of '%s'", text,
                       array->accesses.items[0]->name);
    else if (array->atomic)
      text = ld_format(arena, "%s, atomic %s on '%s'", text, ld_operator_text(array->atomic),
                       array->accesses.items[0]->name);
  return text;
}

/* It returns whether the kernel has run, and the values for the phis. Sets `mapping` if it can. */
static LLVMValueRef emit_dispatch(const entrance *in, ld_values phis, const char **mapping) {
  ld_emitter *e = in->emitter;
  LLVMTypeRef *types = LD_NEW_ARRAY(e->arena, LLVMTypeRef, 1 + phis.count);
  LLVMValueRef *outcome = LD_NEW_ARRAY(e->arena, LLVMValueRef, 1 + phis.count);
  for (int n = 0; n <= phis.count; n++)
    types[n] = n ? LLVMTypeOf(phis.items[n - 1]) : e->i1;
  LLVMTypeRef type = LLVMStructTypeInContext(e->context, types, 1 + (unsigned)phis.count, false);
  LLVMValueRef dispatch = ld_new_function(e, ".open", LLVMFunctionType(type, NULL, 0, false));
  LLVMBasicBlockRef guard = ld_new_block(e, dispatch, "guard"),
                    decline = ld_new_block(e, dispatch, "decline"),
                    run = ld_new_block(e, dispatch, "run");
  ld_evaluator checked = {e, ld_builder_at_end(e, guard), .failed = LLVMConstNull(e->i1)};
  LLVMBuilderRef builder = ld_builder_at_end(e, decline);
  LLVMBuildRet(builder, LLVMConstNull(type));
  LLVMPositionBuilderAtEnd(builder, run);
  ld_kernel_builder k = {
      e, e->plan->details,
      .call = {e, builder,
               ld_entry_alloca(e, dispatch,
                               LLVMArrayType2(e->i64, sizeof(ld_gpu_call) / sizeof(int64_t)),
                               "call")}};
  LLVMBuildMemSet(builder, k.call.record, LLVMConstNull(e->i8), ld_i64(e, sizeof(ld_gpu_call)),
                  sizeof(int64_t));
  ld_parallel_loop s = {e, in->loop, builder, .invariants = &checked};
  ld_start_results(&s);
  *mapping = fill_in_call(&k, &s, in) ? describe(&k) : NULL;
  outcome[0] = call_for_gpu(e, builder, "gpu_run", &k.call.record, 1);
  LLVMBasicBlockRef ran = ld_new_block(e, dispatch, "ran");
  LLVMBuildCondBr(builder, outcome[0], ran, decline);
  LLVMPositionBuilderAtEnd(builder, ran);
  ld_store_cells(&s);
  for (int n = 0; n < phis.count; n++)
    outcome[1 + n] = ld_final_value(&s, ld_incoming(phis.items[n], ld_ir_loop_latch(in->loop)));
  LLVMBuildAggregateRet(builder, outcome, 1 + (unsigned)phis.count);
  ld_emit_guard(e, &checked, run, decline);
  LLVMDisposeBuilder(checked.builder);
  LLVMDisposeBuilder(builder);
  return dispatch;
}

const char *ld_emit_gpu_version(ld_output *output, ld_program *program, const ld_kernel *kernel,
                                const char *name) {
  ld_ir_loop *loop = kernel->loop;
  ld_emitter e = ld_emitter_for(output, program->arena);
  e.program = program;
  e.plan = kernel->plan;
  e.name = name;
  e.source = LLVMGetBasicBlockParent(ld_ir_loop_header(loop));
  if (ld_is_exact(e.plan))
    ld_drop_spare_liberties(program, ld_blocks_of(program, loop));
  entrance in = new_entrance(&e, loop, NULL, ld_is_exact(e.plan), false);
  LLVMBasicBlockRef exit = ld_ir_loop_exit(loop), before = ld_ir_loop_entering(loop);
  ld_values phis = {0};
  LD_EACH_PHI (phi, exit)
    LD_PUSH(e.arena, phis, phi);
  const char *mapping = NULL;
  LLVMValueRef dispatch = emit_dispatch(&in, phis, &mapping);
  if (!mapping) {
    LLVMDeleteFunction(dispatch);
    return NULL;
  }
  LLVMBasicBlockRef cpu = ld_split_at(LLVMGetBasicBlockTerminator(before));
  LLVMBuilderRef builder = ld_builder_at_end(&e, before);
  LLVMMetadataRef location = e.plan->nest->place.location;
  LLVMSetCurrentDebugLocation2(builder, location ? location : ld_no_line(&e));
  LLVMBasicBlockRef declined = emit_question(&in, builder, e.plan->cost.work, kernel->share, cpu);
  LLVMValueRef outcome = ld_close_over_arguments(&e, dispatch, ".offload", builder);
  ld_mark_call(outcome, LD_FOR_GPU);
  ld_leave_unoptimized(LLVMGetCalledValue(outcome));
  LD_PUSH(output->arena, output->dispatches, LLVMGetCalledValue(outcome));
  ld_branch_off(&e, builder, LLVMBuildExtractValue(builder, outcome, 0, ""), "loopdep.done",
                declined);
  LLVMBasicBlockRef done = LLVMGetInsertBlock(builder);
  for (int n = 0; n < phis.count; n++)
    ld_add_incoming(phis.items[n], LLVMBuildExtractValue(builder, outcome, 1 + (unsigned)n, ""),
                    done);
  LLVMBuildBr(builder, exit);
  LLVMDisposeBuilder(builder);
  ld_stop_timer(&e, &in.timer, loop, done);
  return mapping;
}
