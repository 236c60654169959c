/* Lets data stay on the device through the sequential loops around kernels, which may be in
 * callees:
 *
 *     for (t = 0; t < steps; t++) {
 *       step(region);
 *       relax(a, b); relax(b, a);                    kernels
 *       touch(&a[0]); a[0] = source(t);              fetched, and sent again, only if it is there
 *       if (t % 100 == 0) { end(); printf(...); }    all is fetched, and forgotten
 *     }
 *     end(region);
 *
 * A loop with no kernel has one hook in front, for all of memory. runtime/gpu/residence.c has the
 * other side. */
#include "emit/gpu/kernel.h"
#include "ir/library.h"
#include "model/hazards.h"
#include "model/summary.h"

#include <string.h>

/* What some host code may do to memory, as far as one hook can say. */
typedef enum { NOTHING, READS, WRITES, ANYTHING } effect;

typedef struct {
  ld_emitter emitter;
  ld_program program;
  ld_table leads;     /* The functions that lead to a kernel, in any way. */
  ld_table can_watch; /* Those of them whose own code can have hooks, and is what a call runs. */
  ld_table watched, hooked; /* Whole functions, and blocks. */
  ld_values pending;        /* Watched functions that have no hooks yet. */
} marker;

static LLVMValueRef function_of(LLVMValueRef instruction) {
  return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

static bool is_watched_call(const marker *m, LLVMValueRef call) {
  bool is = ld_callee_of(call) && ld_get(&m->can_watch, ld_callee_of(call));
  for (unsigned n = 0; is && n < LLVMGetNumArgOperands(call); n++)
    is = !ld_copied_type(call, n);
  return is;
}

static bool has_kernels(marker *m, ld_ir_loop *loop) {
  ld_blocks blocks = ld_blocks_of(&m->program, loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (call, *block)
      if (is_watched_call(m, call))
        return true;
  return false;
}

static bool is_dispatch(const marker *m, LLVMValueRef function) {
  return ld_values_contain(m->emitter.output->dispatches, function);
}

/* Could a kernel have its address? */
static bool is_exposed(const marker *m, LLVMValueRef object) {
  if (!LLVMIsAAllocaInst(object))
    return !object ||
           strncmp(ld_ir_name(object), LD_RUNTIME_PREFIX, strlen(LD_RUNTIME_PREFIX)) != 0;
  LD_EACH_USER (user, object)
    if (!LLVMIsALoadInst(user) && !(LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != object))
      return !is_dispatch(m, function_of(object));
  return false;
}

static bool is_static(LLVMValueRef variable) {
  return LLVMIsAAllocaInst(variable) && LLVMIsAConstantInt(LLVMGetOperand(variable, 0)) &&
         LLVMGetInstructionParent(variable) == LLVMGetEntryBasicBlock(function_of(variable));
}

static effect effect_of_call(const marker *m, LLVMValueRef call) {
  LLVMValueRef callee = ld_callee_of(call);
  if (ld_is_marked_call(call, LD_FOR_GPU) || is_watched_call(m, call))
    return NOTHING;
  if (!callee || ld_get(&m->leads, callee))
    return ANYTHING;
  /* A guard's own calls, of which only the check of rows reads much. */
  if (is_dispatch(m, function_of(call)))
    return LLVMIsAIntrinsicInst(call) || strstr(ld_ir_name(callee), "masks_traps") ||
                   !ld_calls_runtime(call)
               ? NOTHING
               : READS;
  if (ld_is_marked_call(call, LD_STAND_IN))
    return ld_calls_runtime(call)               ? NOTHING
           : ld_has_attribute(callee, LD_QUIET) ? WRITES
                                                : ANYTHING;
  if (LLVMIsAMemIntrinsic(call))
    return LLVMIsNull(LLVMGetOperand(call, 3)) ? WRITES : ANYTHING;
  if (ld_is_intrinsic(call, "stackrestore") || ld_is_intrinsic(call, "lifetime"))
    return WRITES;
  ld_call_effects effects = ld_effects_of(m->program.analyses, call);
  if (ld_is_marker(call))
    return NOTHING;
  if (effects.may_throw ||
      !(LLVMIsAIntrinsicInst(call) || effects.is_library_function || ld_is_defined_here(callee)))
    return ANYTHING;
  if (!effects.reads_arguments && !effects.writes_arguments && !effects.touches_other &&
      effects.will_return)
    return NOTHING;
  return ld_only_reads(call) ? READS : ANYTHING;
}

static effect effect_of(const marker *m, LLVMValueRef instruction) {
  if (ld_is_call(instruction))
    return effect_of_call(m, instruction);
  if (LLVMIsAAllocaInst(instruction))
    return is_static(instruction) ? NOTHING : WRITES;
  bool writes = LLVMIsAStoreInst(instruction);
  if (!writes && !LLVMIsALoadInst(instruction))
    return LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction) ||
                   LLVMIsAFenceInst(instruction) || LLVMIsAVAArgInst(instruction) ||
                   LLVMIsACallBrInst(instruction)
               ? ANYTHING
               : NOTHING;
  LLVMValueRef pointer = LLVMGetOperand(instruction, writes);
  if (LLVMGetVolatile(instruction) || LLVMGetOrdering(instruction) > LLVMAtomicOrderingUnordered ||
      LLVMGetPointerAddressSpace(LLVMTypeOf(pointer)))
    return ANYTHING;
  return !is_exposed(m, ld_object_of(pointer)) ? NOTHING : writes ? WRITES : READS;
}

static void add_hook(marker *m, LLVMValueRef before, const char *name, LLVMValueRef *arguments,
                     int count) {
  ld_emitter *e = &m->emitter;
  e->source = function_of(before);
  LLVMBuilderRef builder = ld_builder_before(e, before);
  ld_add_gpu_hook(e, builder,
                  strcmp(name, "gpu_step") ? ld_emit_is_keeper(e, builder)
                                           : ld_emit_is_clear(e, builder, "gpu_is_idle"),
                  name, arguments, count);
  LLVMDisposeBuilder(builder);
}

/* With no pointer, it is about all of memory. */
static void announce(marker *m, LLVMValueRef before, effect what, LLVMValueRef pointer,
                     LLVMValueRef bytes) {
  const ld_emitter *e = &m->emitter;
  LLVMValueRef arguments[] = {pointer && what != ANYTHING ? pointer : LLVMConstNull(e->pointer),
                              pointer ? bytes : ld_i64(e, -1), ld_i64(e, what == WRITES)};
  if (what)
    add_hook(m, before, what == ANYTHING ? "gpu_end" : "gpu_touch", arguments,
             what == ANYTHING ? 1 : 3);
}

/* At both ends of a variable's life. Outside it, its bytes change unannounced, and must not be
 * written back. */
static void announce_variable(marker *m, LLVMValueRef before, LLVMValueRef variable) {
  LLVMValueRef local, bytes = ld_size_of_local(&m->emitter, variable, &local);
  if (is_exposed(m, variable))
    announce(m, before, WRITES, bytes ? local : NULL, bytes);
}

static void announce_move(marker *m, LLVMValueRef call) {
  enum { SHORT_MOVE = 4096 };
  ld_emitter *e = &m->emitter;
  bool fills = LLVMIsAMemSetInst(call);
  LLVMValueRef to = LLVMGetOperand(call, 0), from = LLVMGetOperand(call, 1),
               bytes = LLVMGetOperand(call, 2);
  if (LLVMTypeOf(bytes) != e->i64) {
    announce(m, call, WRITES, NULL, NULL);
  } else if (LLVMIsAConstantInt(bytes) && LLVMConstIntGetZExtValue(bytes) < SHORT_MOVE) {
    announce(m, call, fills ? NOTHING : READS, from, bytes);
    announce(m, call, WRITES, to, bytes);
  } else {
    LLVMValueRef left = ld_entry_alloca(e, function_of(call), e->i64, "left");
    LLVMBuilderRef builder = ld_builder_before(e, call);
    LLVMBuildStore(builder, bytes, left);
    LLVMValueRef arguments[] = {to, fills ? LLVMConstNull(e->pointer) : from,
                                fills ? LLVMBuildZExt(builder, from, e->i64, "") : ld_i64(e, 0),
                                left};
    add_hook(m, call, "gpu_move", arguments, LD_COUNT(arguments));
    LLVMSetOperand(call, 2, LLVMBuildLoad2(builder, e->i64, left, ""));
    LLVMDisposeBuilder(builder);
  }
}

static void watch(marker *m, LLVMValueRef function) {
  if (!ld_get(&m->watched, function))
    LD_PUSH(m->program.arena, m->pending, function);
  ld_put(m->program.arena, &m->watched, function, function);
}

static void hook_instruction(marker *m, LLVMValueRef instruction) {
  effect what = effect_of(m, instruction);
  bool is_access = LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction);
  if (is_watched_call(m, instruction))
    watch(m, ld_callee_of(instruction));
  else if (what && what != ANYTHING && is_access)
    announce(m, instruction, what, LLVMGetOperand(instruction, what == WRITES),
             ld_bytes_of(&m->emitter, instruction));
  else if (what == WRITES && LLVMIsAMemIntrinsic(instruction))
    announce_move(m, instruction);
  else if (what && ld_is_intrinsic(instruction, "lifetime"))
    announce_variable(m, instruction,
                      LLVMGetOperand(instruction, LLVMGetNumArgOperands(instruction) - 1));
  else
    announce(m, instruction, what, NULL, NULL);
}

static void hook_loop(marker *m, ld_ir_loop *loop) {
  ld_blocks blocks = ld_blocks_of(&m->program, loop);
  effect most = NOTHING;
  LD_EACH (block, blocks) {
    ld_put(m->program.arena, &m->hooked, *block, *block);
    LD_EACH_INSTRUCTION (instruction, *block) {
      effect own = effect_of(m, instruction);
      most = own > most ? own : most;
    }
  }
  announce(m, LLVMGetBasicBlockTerminator(ld_ir_loop_entering(loop)), most, NULL, NULL);
}

static void hook_blocks(marker *m, ld_blocks blocks) {
  LD_EACH (block, blocks) {
    ld_ir_loop *loop = ld_loop_headed_by(&m->program, *block);
    if (ld_get(&m->hooked, *block))
      continue;
    if (loop && ld_has_preheader(loop) && !has_kernels(m, loop)) {
      hook_loop(m, loop);
      continue;
    }
    ld_put(m->program.arena, &m->hooked, *block, *block);
    ld_values own = {0};
    LD_EACH_INSTRUCTION (instruction, *block)
      LD_PUSH(m->program.arena, own, instruction);
    LD_EACH (instruction, own)
      hook_instruction(m, *instruction);
  }
}

static void hook_function(marker *m, LLVMValueRef function) {
  ld_values all = ld_instructions_of(m->program.arena, function), ends = {0};
  LLVMValueRef start = all.items[0];
  LD_EACH (each, all) {
    start = is_static(*each) ? LLVMGetNextInstruction(*each) : start;
    if (LLVMIsAReturnInst(*each) || LLVMIsAResumeInst(*each))
      LD_PUSH(m->program.arena, ends, *each);
  }
  hook_blocks(m, ld_order_of(&m->program, function)->blocks);
  LD_PUSH(m->program.arena, ends, start);
  LD_EACH (end, ends)
    LD_EACH (variable, all)
      if (is_static(*variable))
        announce_variable(m, *end, *variable);
      else if (LLVMIsAAllocaInst(*variable) && *end != start)
        announce(m, *end, WRITES, NULL, NULL);
}

static LLVMValueRef start_of(LLVMBasicBlockRef block) {
  LLVMValueRef first = ld_first_non_phi(block);
  return LLVMIsALandingPadInst(first) ? LLVMGetNextInstruction(first) : first;
}

static void mark_region(marker *m, ld_ir_loop *loop) {
  ld_emitter *e = &m->emitter;
  hook_blocks(m, ld_blocks_of(&m->program, loop));
  e->name = ld_ir_name(LLVMGetBasicBlockParent(ld_ir_loop_header(loop)));
  LLVMValueRef region = ld_new_state(e, ".loopdep.region", LD_GPU_REGION_BYTES);
  add_hook(m, start_of(ld_ir_loop_header(loop)), "gpu_step", &region, 1);
  ld_blocks exits = ld_exits_of(&m->program, loop);
  LD_EACH (exit, exits)
    add_hook(m, start_of(*exit), "gpu_end", &region, 1);
}

/* A hook can change what an argument points to. */
static void prepare(marker *m, LLVMValueRef function) {
  for (unsigned n = 1; n <= LLVMCountParams(function); n++)
    LLVMRemoveEnumAttributeAtIndex(function, n,
                                   LLVMGetEnumAttributeKindForName("noalias", strlen("noalias")));
  ld_analyses_forget(m->program.analyses, function);
  ld_run_passes(m->program.analyses, function, "loop-simplify");
}

static bool can_have_hooks(ld_arena *arena, LLVMValueRef function) {
  ld_values all = ld_instructions_of(arena, function);
  LD_EACH (call, all)
    if (LLVMIsACallInst(*call) && LLVMGetTailCallKind(*call) == LLVMTailCallKindMustTail)
      return false;
  return true;
}

void ld_keep_data_resident(ld_output *output, ld_values functions, ld_values *changed) {
  ld_arena arena = {0};
  marker m = {ld_emitter_for(output, &arena),
              {&arena, output->analyses, .layout = LLVMGetModuleDataLayout(output->module)}};
  m.emitter.program = &m.program;
  ld_branch_around_calls(output);
  ld_values own = {0};
  LD_EACH (dispatch, output->dispatches) {
    ld_add_users(&arena, &m.leads, *dispatch);
    ld_put(&arena, &m.can_watch, *dispatch, *dispatch);
  }
  LD_EACH (function, functions) {
    if (!ld_get(&m.leads, *function) || !can_have_hooks(&arena, *function))
      continue;
    prepare(&m, *function);
    LD_PUSH(&arena, own, *function);
    if (!ld_values_contain(*changed, *function))
      LD_PUSH(output->arena, *changed, *function);
    if (ld_is_defined_here(*function) && !ld_is_preemptible(*function) &&
        !ld_has_other_copies(*function))
      ld_put(&arena, &m.can_watch, *function, *function);
  }
  LD_EACH (function, own)
    LD_EACH (block, ld_order_of(&m.program, *function)->blocks) {
      ld_ir_loop *loop = ld_loop_headed_by(&m.program, *block);
      if (loop && has_kernels(&m, loop))
        mark_region(&m, loop);
    }
  while (m.pending.count)
    hook_function(&m, m.pending.items[--m.pending.count]);
  ld_branch_around_calls(output);
  LD_EACH_FUNCTION (function, output->module)
    if (ld_get(&m.leads, function))
      ld_analyses_forget(output->analyses, function);
  ld_arena_release(&arena);
}
