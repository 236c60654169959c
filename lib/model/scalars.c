/* Classifies the variables that one iteration hands to the next. */
#include "model/lifter.h"

/* The largest computation that is worth repeating for the start of each chunk of iterations. */
enum { MAX_REPLAYED = 48 };

/* Can `value` be computed for any iteration from the counter and from memory alone? Collects the
 * instructions that it takes. */
static bool can_replay(ld_lifter *lifter, LLVMValueRef value, ld_values *needed) {
  if (!ld_is_computed_inside(lifter->root, value) || ld_values_contain(*needed, value))
    return true;
  if (LLVMIsAPHINode(value)) {
    const ld_scalar *scalar = ld_scalar_for(lifter->nest->scalars, value);
    return scalar && scalar->kind <= LD_FORWARDED;
  }
  bool is_shared_load = LLVMIsALoadInst(value) && ld_is_plain_access(value) &&
                        !ld_is_local(lifter->root, LLVMGetOperand(value, 0));
  if (needed->count == MAX_REPLAYED || !(is_shared_load || ld_is_pure(lifter->program, value)))
    return false;
  LD_PUSH(lifter->arena, *needed, value);
  ld_charge(LD_BUILDING_COST);
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(value); k++)
    if (!can_replay(lifter, LLVMGetOperand(value, k), needed))
      return false;
  return true;
}

static bool match_forwarded(ld_lifter *lifter, ld_scalar *scalar) {
  ld_values needed = {0};
  if (!can_replay(lifter, scalar->next, &needed))
    return false;
  scalar->kind = LD_FORWARDED;
  scalar->operation = LD_OP_NONE;
  scalar->chain.count = 0;
  LD_EACH (instruction, needed)
    if (LLVMIsALoadInst(*instruction))
      LD_PUSH(lifter->arena, scalar->chain, (void *)*instruction);
  return true;
}

static bool match_induction(ld_lifter *lifter, ld_scalar *scalar) {
  ld_frame *frame = lifter->root;
  LLVMBasicBlockRef header = LLVMGetInstructionParent(scalar->phi);
  ld_lifted advance = ld_advance_of(frame, scalar->phi);
  const ld_poly *valid = ld_always(lifter->algebra, advance.valid, ld_facts_at(frame, header));
  if (!advance.value || !valid || ld_contains(advance.value, LD_UNKNOWN))
    return false;
  scalar->kind = LD_INDUCTION;
  scalar->value = advance.value;
  scalar->assumes = valid;
  return true;
}

/* The place of `value`, or of the first of the values it merges that has one. */
static ld_place place_of_update(ld_program *program, LLVMValueRef value, ld_table *seen) {
  if (!LLVMIsAPHINode(value))
    return ld_place_of(program, value);
  ld_place place = {0};
  if (ld_get(seen, value))
    return place;
  ld_put(program->arena, seen, value, value);
  ld_charge(LD_BUILDING_COST);
  for (unsigned k = 0; !place.line && k < LLVMCountIncoming(value); k++)
    place = place_of_update(program, LLVMGetIncomingValue(value, k), seen);
  return place;
}

static void describe(ld_lifter *lifter, ld_scalar *scalar) {
  ld_program *program = lifter->program;
  ld_table seen = {0};
  ld_put(program->arena, &seen, scalar->phi, scalar->phi);
  scalar->written = scalar->next ? place_of_update(program, scalar->next, &seen) : (ld_place){0};
  LD_EACH_USER (user, scalar->phi) {
    ld_place place = ld_place_of(program, user);
    if (ld_is_computed_inside(lifter->root, user) && place.line &&
        (!scalar->read.line || place.line < scalar->read.line))
      scalar->read = place;
  }
  if (!scalar->read.line)
    scalar->read = scalar->written;
  scalar->name = ld_carried_name(program, lifter->root_loop, scalar->phi, scalar->written);
}

void ld_classify_scalars(ld_lifter *lifter) {
  ld_nest *nest = lifter->nest;
  if (!lifter->root_loop)
    return;
  bool is_simple = ld_ir_loop_latch(lifter->root_loop) && ld_ir_loop_entering(lifter->root_loop);
  LD_EACH_PHI (phi, ld_ir_loop_header(lifter->root_loop)) {
    ld_scalar scalar = {.kind = LD_RECURRENT,
                        .is_float = ld_is_float(LLVMTypeOf(phi)),
                        .assumes = lifter->algebra->one,
                        .phi = phi,
                        .next = ld_incoming(phi, ld_ir_loop_latch(lifter->root_loop))};
    describe(lifter, &scalar);
    if (is_simple && ld_is_reloaded(lifter->root, phi))
      scalar.kind = LD_RELOADED;
    else if (is_simple && !match_induction(lifter, &scalar))
      ld_match_reduction(lifter, &scalar);
    ld_describe_monotonic(lifter, &scalar);
    LD_PUSH(lifter->arena, nest->scalars, scalar);
  }
  LD_EACH (scalar, nest->scalars)
    ld_match_positions(lifter, scalar);
  /* One forwarded value may be the previous value of another. */
  for (bool changed = is_simple; changed && !ld_is_exhausted();) {
    changed = false;
    LD_EACH (scalar, nest->scalars)
      changed |= scalar->kind > LD_REDUCTION && match_forwarded(lifter, scalar);
  }
}

bool ld_results_commute(const ld_nest *nest) {
  ld_ir_loop *loop = nest->lifter->root_loop;
  LD_EACH_PHI (phi, ld_ir_loop_exit(loop)) {
    bool commutes = false;
    LD_EACH (scalar, nest->scalars)
      commutes |= scalar->kind == LD_REDUCTION && scalar->operation != LD_OP_LAST &&
                  !scalar->is_float && scalar->next == LLVMGetIncomingValue(phi, 0);
    if (!commutes)
      return false;
  }
  return true;
}
