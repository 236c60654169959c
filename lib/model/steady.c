/* The guard reads row pointers and index arrays. While a loop around the nest cannot change those,
 * what the guard has found stays true. */
#include "ir/library.h"
#include "model/fortran.h"
#include "model/lifter.h"
#include "pack/names.h"

typedef struct {
  const ld_lifter *lifter;
  ld_ir_loop *loop;
  ld_accesses loads;
  ld_table harmless; /* Callees. */
  bool spares_nest;
} watch;

/* In a callee, only types tell. */
static bool may_hit(const watch *w, LLVMValueRef writer, LLVMValueRef pointer, bool is_own) {
  LD_EACH (load, w->loads) {
    const ld_operation *read = (*load)->operation;
    bool use_types = !ld_has_expiring_tag(writer, is_own ? w->loop : NULL) &&
                     !ld_has_expiring_tag(read->instruction, read->frame->caller ? NULL : w->loop);
    ld_charge(LD_QUERY_COST);
    if (ld_ir_may_alias(w->lifter->program->analyses, w->lifter->root->function,
                        (ld_ir_memory){is_own ? pointer : NULL, writer, false, use_types},
                        (ld_ir_memory){ld_pointer_in_root(read->frame, read->pointer),
                                       read->instruction, false, use_types}))
      return true;
  }
  return false;
}

static bool may_change(watch *w, ld_blocks blocks, bool is_own);

static bool call_may_change(watch *w, LLVMValueRef call, bool is_own) {
  ld_program *program = w->lifter->program;
  LLVMValueRef callee = ld_callee_of(call);
  if (callee && !LLVMIsDeclaration(callee) && !ld_is_interposable(callee) &&
      !ld_is_preemptible(callee) && !ld_has_other_copies(callee)) {
    if (ld_get(&w->harmless, callee))
      return false;
    ld_put(program->arena, &w->harmless, callee, callee);
    return may_change(w, ld_order_of(program, callee)->blocks, false);
  }
  if (ld_is_marker(call) || ld_is_marked_call(call, LD_STAND_IN))
    return false;
  ld_call_effects effects = ld_effects_of(program->analyses, call);
  for (unsigned k = 0; effects.writes_arguments && k < LLVMGetNumArgOperands(call); k++) {
    LLVMValueRef argument = LLVMGetOperand(call, k);
    if (LLVMGetTypeKind(LLVMTypeOf(argument)) == LLVMVectorTypeKind ||
        (ld_is_pointer(argument) && !ld_only_reads_argument(call, k) &&
         may_hit(w, call, argument, is_own)))
      return true;
  }
  return effects.touches_other;
}

static bool may_change(watch *w, ld_blocks blocks, bool is_own) {
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (each, *block) {
      ld_charge(LD_STEP_COST);
      if (is_own && w->spares_nest && ld_is_inside(w->lifter->root, *block))
        break;
      if (ld_is_exhausted() || ld_hazard_of(each).reason ||
          (LLVMIsAStoreInst(each) && may_hit(w, each, LLVMGetOperand(each, 1), is_own)) ||
          (ld_is_call(each) && call_may_change(w, each, is_own)))
        return true;
    }
  return false;
}

/* Does a guard that holds show that the nest leaves alone what it has read? */
static bool is_vetted(const ld_nest *nest, ld_accesses loads) {
  bool is_vetted = !nest->effects.count && !nest->has_summarized_calls &&
                   !nest->has_trusted_calls && !nest->has_stand_ins && !nest->is_vouched_for;
  LD_EACH (write, nest->accesses)
    LD_EACH (load, loads)
      is_vetted &= !write->writes || (write->base != (*load)->base && ld_is_bounded(nest, write));
  return is_vetted;
}

ld_steadiness ld_steadiness_of(const ld_nest *nest) {
  watch w = {.lifter = nest->lifter};
  if (!nest->rows.count && !nest->scans.count)
    return (ld_steadiness){0};
  LD_EACH (access, nest->accesses)
    if (ld_get(&nest->lifter->scanned, access->operation))
      LD_PUSH(nest->lifter->arena, w.loads, (const ld_access *)access);
  ld_ir_loop *steady = NULL;
  for (w.loop = ld_ir_loop_parent(nest->loops.items[0]->origin);
       w.loop && !may_change(&w, ld_blocks_of(nest->lifter->program, w.loop), true);
       w.loop = ld_ir_loop_parent(w.loop))
    steady = w.loop;
  w.spares_nest = !steady && w.loop && ld_ir_loop_latch(w.loop) && is_vetted(nest, w.loads);
  w.harmless = (ld_table){0};
  if (w.spares_nest && !may_change(&w, ld_blocks_of(nest->lifter->program, w.loop), true))
    steady = w.loop;
  return (ld_steadiness){steady, steady ? ld_ir_loop_entering(steady) : NULL, w.spares_nest};
}
