/* Marks the sequential loops around parallel ones, for runtime/region.c:
 *
 *     for (t = 0; t < steps; t++) {
 *       step(loop);                  the runtime may keep the team from here on
 *       relax(a, b); relax(b, a);
 *       if (t % 100 == 0) { end_steps(loop); printf(...); }
 *     }
 *     end_steps(loop);
 *
 * Signals are blocked meanwhile. So the region ends before anything loud: what could show that,
 * set a handler, or leave the loop unseen. Only the thread that has forked last makes the
 * calls. */
#include "emit/emitter.h"
#include "ir/library.h"
#include "model/summary.h"

#include <string.h>

enum { MOST_ENDS = 24, DEEPEST_CALL = 16 };

/* What some code does. */
enum { IS_KNOWN = 1, IS_LOUD = 2, FORKS = 4 };

typedef struct {
  ld_emitter emitter;
  ld_program program;
  ld_table functions; /* What each does. */
  ld_table states;    /* Of the loops that have hooks. */
  int depth;

} marker;

static unsigned traits_of_function(marker *m, LLVMValueRef function);

static bool is_runtime(const marker *m, LLVMValueRef call, const char *name) {
  return !strcmp(ld_callee_name(call), ld_runtime_name(m->emitter.output, name));
}

static bool is_quiet_library_call(const marker *m, LLVMValueRef call) {
  static const char *const HINTS[] = {"assume", "experimental.noalias.scope.decl", "prefetch",
                                      "stacksave", "stackrestore"};
  ld_call_effects effects = ld_effects_of(m->program.analyses, call);
  return ld_is_intrinsic_among(call, HINTS, LD_COUNT(HINTS)) ||
         ((effects.is_library_function || LLVMIsAIntrinsicInst(call)) && effects.will_return &&
          !effects.may_throw &&
          (!effects.touches_other || ld_role_of(call) == LD_ALLOCATES ||
           ld_role_of(call) == LD_FREES));
}

static unsigned traits_of_call(marker *m, LLVMValueRef call) {
  LLVMValueRef callee = ld_callee_of(call);
  if (!callee)
    return IS_LOUD;
  if (ld_is_marked_call(call, LD_FOR_GPU))
    return 0;
  if (ld_has_attribute(LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)), LD_QUIET))
    return is_runtime(m, call, "ld_runtime_run") ? FORKS : 0;
  if (ld_has_attribute(callee, LD_QUIET))
    return FORKS;
  if (is_runtime(m, call, "ld_runtime_enter") || is_runtime(m, call, "ld_runtime_finish") ||
      is_runtime(m, call, "ld_runtime_enter_sequential") || is_quiet_library_call(m, call))
    return 0;
  if (!ld_is_defined_here(callee) || ld_is_preemptible(callee) || ld_has_attribute(callee, LD_DONE))
    return IS_LOUD;
  unsigned traits = traits_of_function(m, callee);
  return traits & IS_LOUD ? IS_LOUD : traits & FORKS;
}

static unsigned traits_of(marker *m, LLVMValueRef instruction) {
  if (ld_is_call(instruction))
    return traits_of_call(m, instruction);
  if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction))
    return LLVMGetVolatile(instruction) ||
                   LLVMGetOrdering(instruction) > LLVMAtomicOrderingUnordered
               ? IS_LOUD
               : 0;
  return LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction) ? IS_LOUD : 0;
}

static bool forks_in(marker *m, ld_ir_loop *loop) {
  ld_blocks blocks = ld_blocks_of(&m->program, loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (traits_of(m, instruction) & FORKS)
        return true;
  return false;
}

/* The first instruction of the block that is loud, if any. Whatever follows in the block runs
 * outside a region, or in one that a callee opens and ends. */
static LLVMValueRef first_loud(marker *m, LLVMBasicBlockRef block) {
  LD_EACH_INSTRUCTION (instruction, block)
    if (traits_of(m, instruction) & IS_LOUD)
      return instruction;
  return NULL;
}

static unsigned traits_of_function(marker *m, LLVMValueRef function) {
  unsigned traits = (unsigned)(uintptr_t)ld_get(&m->functions, function);
  if (traits || m->depth == DEEPEST_CALL)
    return traits ? traits : IS_LOUD;
  /* For the time being, which makes recursion loud. */
  ld_put(m->program.arena, &m->functions, function, (void *)IS_LOUD);
  m->depth++;
  traits = IS_KNOWN;
  LD_EACH (block, ld_order_of(&m->program, function)->blocks) {
    traits |= first_loud(m, *block) ? IS_LOUD : 0;
    if (traits & IS_LOUD)
      break;
    LD_EACH_INSTRUCTION (instruction, *block)
      traits |= traits_of(m, instruction);
  }
  m->depth--;
  ld_put(m->program.arena, &m->functions, function, (void *)(uintptr_t)traits);
  return traits;
}

typedef struct {
  LLVMValueRef before;
  ld_ir_loop *loop;
  enum { ENDS, STEPS_INSIDE, STEPS } kind;
} hook;

typedef LD_LIST(hook) hooks;

static LLVMValueRef start_of(LLVMBasicBlockRef block) {
  LLVMValueRef first = ld_first_non_phi(block);
  return LLVMIsALandingPadInst(first) ? LLVMGetNextInstruction(first) : first;
}

/* Such a loop runs where threads have not paid, and then has none of its own either. */
static bool is_fallback(ld_ir_loop *inner, ld_ir_loop *outer) {
  for (; inner != outer; inner = ld_ir_loop_parent(inner))
    if (ld_ir_loop_is_marked(inner, LD_DONE))
      return true;
  return false;
}

/* Adds the hooks for a loop that forks. False if each step is loud, or there are too many. */
static bool plan_region(marker *m, ld_ir_loop *loop, hooks *all) {
  ld_arena *arena = m->program.arena;
  ld_blocks blocks = ld_blocks_of(&m->program, loop), exits = ld_exits_of(&m->program, loop);
  LLVMBasicBlockRef latch = ld_ir_loop_latch(loop);
  int before = all->count, ends = exits.count;

  LD_EACH (exit, exits)
    LD_PUSH(arena, *all, (hook){start_of(*exit), loop, ENDS});
  LD_EACH (block, blocks) {
    ld_ir_loop *inner = ld_loop_headed_by(&m->program, *block);
    LLVMValueRef loud = first_loud(m, *block);
    if (inner && (inner == loop || (!is_fallback(inner, loop) && forks_in(m, inner))))
      LD_PUSH(arena, *all, (hook){start_of(*block), loop, inner == loop ? STEPS : STEPS_INSIDE});
    if (!loud)
      continue;
    LD_PUSH(arena, *all, (hook){loud, loop, ENDS});
    ends += !latch || ld_dominates(m->program.analyses, *block, latch) ? MOST_ENDS : 1;
  }
  if (ends > MOST_ENDS)
    all->count = before;
  return ends <= MOST_ENDS;
}

static void plan_regions(marker *m, LLVMValueRef function, hooks *all) {
  ld_ir_loop *covered = NULL;
  LD_EACH (block, ld_order_of(&m->program, function)->blocks) {
    ld_ir_loop *loop = ld_loop_headed_by(&m->program, *block);
    if (loop && !(covered && ld_ir_loop_contains(covered, *block)) &&
        (!forks_in(m, loop) || plan_region(m, loop, all)))
      covered = loop;
  }
}

/* What the loop's last test has compared, as one less the other; 0 in the first step, and if there
 * is no such test. */
static LLVMValueRef distance_to_end(const ld_emitter *e, ld_ir_loop *loop) {
  LLVMValueRef test = ld_latch_test(loop);
  if (!test || ld_is_pointer(LLVMGetOperand(test, 0)))
    return ld_i64(e, 0);
  LLVMBasicBlockRef header = ld_ir_loop_header(loop);
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(ld_ir_loop_latch(loop));
  LLVMBuilderRef builder = ld_builder_before(e, branch);
  LLVMValueRef next = LLVMBuildIntCast2(
      builder, LLVMBuildSub(builder, LLVMGetOperand(test, 1), LLVMGetOperand(test, 0), ""), e->i64,
      true, "");
  LLVMPositionBuilderBeforeInstrAndDbgRecords(builder, LLVMGetFirstInstruction(header));
  LLVMValueRef distance = LLVMBuildPhi(builder, e->i64, "loopdep.distance");
  LLVMDisposeBuilder(builder);
  LD_EACH_USER (way, LLVMBasicBlockAsValue(header))
    ld_add_incoming(distance, way == branch ? next : ld_i64(e, 0), LLVMGetInstructionParent(way));
  return distance;
}

static void insert(marker *m, const hook *h) {
  ld_emitter *e = &m->emitter;
  e->source = LLVMGetBasicBlockParent(LLVMGetInstructionParent(h->before));
  e->name = ld_ir_name(e->source);
  if (!ld_get(&m->states, h->loop))
    ld_put(e->arena, &m->states, h->loop, ld_new_state(e, ".loopdep.steps", LD_STEPS_BYTES));
  LLVMValueRef arguments[] = {ld_get(&m->states, h->loop), ld_i64(e, h->kind == STEPS),
                              h->kind == STEPS ? distance_to_end(e, h->loop) : ld_i64(e, 0)};
  LLVMBuilderRef builder = ld_builder_before(e, h->before);
  LLVMValueRef forker = LLVMBuildLoad2(builder, e->pointer, ld_runtime_variable(e, "forker"), "");
  LLVMSetOrdering(forker, LLVMAtomicOrderingUnordered);
  ld_add_hook(e, builder, LLVMBuildICmp(builder, LLVMIntEQ, forker, ld_thread_pointer(builder), ""),
              h->kind == ENDS ? "end_steps" : "step", arguments,
              h->kind == ENDS ? 1 : LD_COUNT(arguments));
  LLVMDisposeBuilder(builder);
}

void ld_mark_regions(ld_output *output, ld_values functions) {
  ld_arena arena = {0};
  marker m = {ld_emitter_for(output, &arena), {&arena, output->analyses}};
  ld_table callers = {0};
  LD_EACH (function, output->generated)
    if (ld_has_attribute(*function, LD_QUIET))
      ld_add_users(&arena, &callers, *function);
  hooks all = {0};
  /* Other hooks may be loud, but seldom run. */
  ld_branch_around_calls(output);
  LD_EACH_FUNCTION (function, output->module)
    if (ld_get(&callers, function))
      ld_analyses_forget(output->analyses, function);
  LD_EACH (function, functions)
    if (ld_get(&callers, *function))
      plan_regions(&m, *function, &all);
  LD_EACH (function, output->generated)
    if (ld_get(&callers, *function) && ld_has_cycle(*function))
      plan_regions(&m, *function, &all);
  LD_EACH (each, all)
    insert(&m, each);
  LD_EACH_FUNCTION (function, output->module)
    if (ld_get(&callers, function) || ld_get(&m.functions, function))
      ld_analyses_forget(output->analyses, function);
  ld_arena_release(&arena);
}
