/* Lifts values: decides which are parameters and which unknown, and follows phis and calls. */
#include "model/lifter.h"
#include "model/runs.h"

enum { MAX_RECURSION = 120 };

unsigned ld_width_of(const ld_lifter *lifter, LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMIntegerTypeKind:
    return LLVMGetIntTypeWidth(type) <= 64 ? LLVMGetIntTypeWidth(type) : 0;
  case LLVMPointerTypeKind:
    return 8 * LLVMPointerSize(lifter->program->layout);
  case LLVMFloatTypeKind: /* Only ever copied, as bits. */
    return 32;
  case LLVMDoubleTypeKind:
    return 64;
  default:
    return 0;
  }
}

static int depth_at(ld_frame *frame, LLVMBasicBlockRef block) {
  const ld_loop *loop = ld_loop_around(frame, block);
  return loop ? loop->depth : 0;
}

ld_symbol *ld_fresh_unknown(ld_frame *frame, LLVMBasicBlockRef block, ld_range range) {
  int depth = depth_at(frame, block);
  return ld_symbol_new(frame->lifter->algebra, LD_UNKNOWN, depth ? depth : 1, range);
}

/* As an unsigned char or short that the nest loads is, or loads again. */
static bool is_read_without_sign(ld_frame *frame, LLVMValueRef value, unsigned bits) {
  bool is_widened = false;
  if (bits < 8 || bits > 16 || !LLVMIsALoadInst(value) || !ld_is_computed_inside(frame, value))
    return false;
  LD_EACH_USER (load,
                LLVMIsAInstruction(LLVMGetOperand(value, 0)) ? LLVMGetOperand(value, 0) : value)
    LD_EACH_USER (user, LLVMIsALoadInst(load) ? load : value) {
      if (LLVMIsASExtInst(user))
        return false;
      is_widened |= LLVMIsAZExtInst(user) != NULL;
    }
  return is_widened;
}

static ld_range range_of_value(ld_frame *frame, LLVMValueRef value) {
  unsigned bits = ld_width_of(frame->lifter, LLVMTypeOf(value));
  if (is_read_without_sign(frame, value, bits))
    return ld_type_range(bits, false);
  if (bits <= 1 || LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMIntegerTypeKind)
    return ld_type_range(bits ? bits : 64, bits != 1);
  int64_t low, high;
  ld_signed_range(frame->lifter->program->analyses, frame->function, value, &low, &high);
  return (ld_range){low, high};
}

static const char *name_or_position(ld_frame *frame, LLVMValueRef value) {
  ld_program *program = frame->lifter->program;
  const char *name = ld_name_of(program, value);
  for (unsigned k = 0; !name && k < LLVMCountParams(frame->function); k++)
    if (LLVMGetParam(frame->function, k) == value)
      name = ld_argument_name(program, value, k + 1);
  return name;
}

/* The pointer in a container that has no name of its own goes by the container's. */
static const char *loaded_name(ld_frame *frame, LLVMValueRef load) {
  ld_program *program = frame->lifter->program;
  const char *name = ld_fortran_name(program, load)
                         ? ld_name_of(program, load)
                         : ld_name_in_source(program, load, ld_place_of(program, load), false);
  LLVMValueRef holder;
  return name || !ld_is_pointer(load) ||
                 ld_underlying_objects(LLVMGetOperand(load, 0), &holder, 1) != 1
             ? name
             : name_or_position(frame, holder);
}

static const char *symbol_name(ld_frame *frame, LLVMValueRef value, bool inside) {
  ld_program *program = frame->lifter->program;
  const char *name = LLVMIsALoadInst(value) && !inside ? loaded_name(frame, value)
                                                       : name_or_position(frame, value);
  if (inside)
    return name ? ld_format(program->arena, "%s?", name) : "?";
  return name ? name : ld_expression_text(program, value, frame->lifter->algebra->symbol_count);
}

/* Will the value be missing here once the new order of earlier loops runs in their place? */
static bool is_bypassed(const ld_frame *frame, LLVMValueRef value) {
  const ld_table *bypassed = &frame->lifter->program->bypassed;
  const ld_run *run =
      LLVMIsAInstruction(value) ? ld_get(bypassed, LLVMGetInstructionParent(value)) : NULL;
  return run && run != ld_get(bypassed, ld_entry_of(frame)) &&
         !ld_values_contain(run->escaping, value);
}

/* The symbol for `value` as `use` sees it, where `use` is NULL in the value's own block. */
static ld_lifted opaque_at(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef use) {
  ld_lifter *lifter = frame->lifter;
  if (LLVMIsAConstant(value))
    frame = lifter->root;
  ld_symbol *symbol = ld_get2(&frame->symbols, value, use);
  if (!symbol) {
    bool is_copy = frame->caller && LLVMIsAArgument(value),
         inside = is_copy || ld_is_computed_inside(frame, value);
    LLVMBasicBlockRef own =
        inside && !is_copy ? LLVMGetInstructionParent(value) : ld_entry_of(frame);
    ld_range range = range_of_value(frame, value);
    symbol = inside ? ld_fresh_unknown(frame, use ? use : own, range)
                    : ld_symbol_new(lifter->algebra, LD_PARAMETER, 0, range);
    if (!inside && is_bypassed(frame, value))
      ld_give_up(lifter, "it depends on a value from between the reordered loops before it");
    if (!inside && LLVMIsAInstruction(value) && !ld_is_at_hand(frame, value, ld_entry_of(frame)))
      LD_PUSH(lifter->arena, lifter->nest->out_of_reach, (const ld_symbol *)symbol);
    symbol->is_pointer = ld_is_pointer(value);
    symbol->origin = value;
    symbol->name = symbol_name(frame, value, inside);
    ld_put2(lifter->arena, &frame->symbols, value, use, symbol);
  }
  unsigned bits = ld_width_of(lifter, LLVMTypeOf(value));
  bool is_signed = !bits || (bits > 1 && symbol->range.high <= ld_type_range(bits, true).high);
  return (ld_lifted){symbol->poly, lifter->algebra->one, is_signed, symbol->range.low >= 0};
}

ld_lifted ld_opaque(ld_frame *frame, LLVMValueRef value) { return opaque_at(frame, value, NULL); }

static ld_lifted lift_phi(ld_frame *frame, LLVMValueRef phi) {
  ld_lifter *lifter = frame->lifter;
  ld_algebra *algebra = lifter->algebra;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(phi);
  if (ld_is_reloaded(frame, phi))
    return ld_lift_reloaded(frame, phi);
  ld_ir_loop *loop = ld_loop_headed_by(lifter->program, block);
  if (ld_is_float(LLVMTypeOf(phi)))
    return (ld_lifted){0};
  LLVMValueRef load =
      ld_is_inside(frame, block) ? NULL : ld_load_behind(lifter, phi, true, &(ld_values){0});
  LLVMValueRef earliest = load ? ld_assume_repeated(lifter, phi, load) : NULL;
  if (earliest)
    return ld_lift(frame, earliest, block);
  if (!loop) {
    ld_lifted bound =
        ld_is_inside(frame, block) ? ld_lift_repeated_bound(frame, phi) : (ld_lifted){0};
    return bound.value ? bound : ld_lift_join(frame, phi);
  }
  ld_lifted advance = ld_advance_of(frame, phi);
  unsigned bits = ld_width_of(lifter, LLVMTypeOf(phi));
  if (!advance.value || !bits)
    return bits ? ld_lift_halving(frame, phi, loop) : (ld_lifted){0};
  ld_lifted start = ld_lift(frame, ld_incoming(phi, ld_ir_loop_entering(loop)), block);
  ld_range first = ld_range_of(start.value);
  start.is_signed |= ld_range_within(first, ld_type_range(bits, true));
  start.is_unsigned |= ld_range_within(first, ld_type_range(bits, false));
  return (ld_lifted){
      ld_add(algebra, start.value, advance.value), ld_and(algebra, start.valid, advance.valid),
      start.is_signed && advance.is_signed, start.is_unsigned && advance.is_unsigned};
}

static ld_lifted lift_result(ld_frame *callee) {
  LLVMValueRef only = NULL;
  LD_EACH (block, callee->order->blocks) {
    LLVMValueRef last = LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(*block));
    if (last && only)
      return (ld_lifted){0};
    only = last ? last : only;
  }
  return only ? ld_lift(callee, LLVMGetOperand(only, 0), LLVMGetInstructionParent(only))
              : (ld_lifted){0};
}

static ld_lifted lift_load(ld_frame *frame, LLVMValueRef load) {
  ld_framed store = frame->caller ? ld_stored_for(frame, load) : (ld_framed){0};
  if (store.value)
    return ld_lift(store.frame, LLVMGetOperand(store.value, 0),
                   ld_is_computed_inside(store.frame, store.value)
                       ? LLVMGetInstructionParent(store.value)
                       : ld_entry_of(store.frame));
  bool inside = ld_is_computed_inside(frame, load);
  LLVMValueRef first = inside ? NULL : ld_assume_repeated(frame->lifter, load, load);
  if (first)
    return ld_lift(frame, first, LLVMGetInstructionParent(load));
  ld_lifted x = inside ? ld_lift_load(frame, load) : ld_opaque(frame, load);
  return x.value && frame->lifter->element_sizes ? ld_as_contiguous(frame, load, x) : x;
}

static ld_lifted lift_select(ld_frame *frame, LLVMValueRef select) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(select);
  ld_lifted modulo = ld_lift_modulo(frame, select);
  return modulo.value ? modulo
                      : ld_choose(frame->lifter->algebra,
                                  ld_lift_condition(frame, LLVMGetOperand(select, 0), block, false),
                                  ld_lift(frame, LLVMGetOperand(select, 1), block),
                                  ld_lift(frame, LLVMGetOperand(select, 2), block));
}

static ld_lifted lift_instruction(ld_frame *frame, LLVMValueRef value) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(value);
  if (LLVMIsAPHINode(value))
    return lift_phi(frame, value);
  if (LLVMIsALoadInst(value))
    return lift_load(frame, value);
  if (ld_is_float(LLVMTypeOf(value)))
    return (ld_lifted){0};
  /* LLVM adds these where it computes a value early. Either the program would not have used it, or
   * it is not poison. */
  if (LLVMIsAFreezeInst(value))
    return ld_lift(frame, LLVMGetOperand(value, 0), block);
  if (ld_get(&frame->callees, value))
    return lift_result(ld_get(&frame->callees, value));
  if (LLVMIsAICmpInst(value)) {
    ld_reach truth = ld_lift_condition(frame, value, block, false);
    return (ld_lifted){truth.when, truth.assumes, false, true};
  }
  if (LLVMIsASelectInst(value))
    return lift_select(frame, value);
  if (LLVMIsAFPToSIInst(value) || LLVMIsAFPToUIInst(value))
    return ld_lift_truncation(frame, value);
  return ld_lift_arithmetic(frame, value, block);
}

static ld_lifted lift_constant(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef use) {
  ld_algebra *algebra = frame->lifter->algebra;
  if (LLVMIsAConstantInt(value)) {
    bool is_truth = LLVMGetIntTypeWidth(LLVMTypeOf(value)) == 1;
    int64_t number = is_truth ? !LLVMIsNull(value) : LLVMConstIntGetSExtValue(value);
    return (ld_lifted){ld_constant(algebra, number), algebra->one, !is_truth, number >= 0};
  }
  /* A variable that has not been set yet decides no address and no branch. */
  if (LLVMIsAConstantPointerNull(value) || (LLVMIsUndef(value) && !ld_is_pointer(value)))
    return (ld_lifted){algebra->zero, algebra->one, true, true};
  return LLVMIsAConstantExpr(value) ? ld_lift_arithmetic(frame, value, use) : (ld_lifted){0};
}

/* The value where it is defined. */
static ld_lifted lift_definition(ld_frame *frame, LLVMValueRef value) {
  ld_lifter *lifter = frame->lifter;
  ld_lifted *known = ld_get2(&lifter->values, frame, value);
  if (known) {
    ld_lifted x = !known->value && LLVMIsALoadInst(value) ? ld_known_load(frame, value) : *known;
    return x.value ? x : ld_opaque(frame, value);
  }
  known = LD_NEW(lifter->arena, ld_lifted);
  ld_put2(lifter->arena, &lifter->values, frame, value, known);
  ld_charge(LD_QUERY_COST);
  if (++lifter->recursion <= MAX_RECURSION && !ld_is_exhausted())
    *known = lift_instruction(frame, value);
  lifter->recursion--;
  if (!known->value || !known->valid)
    *known = ld_opaque(frame, value);
  return *known;
}

/* The iteration in which an inner loop is left; NULL if it has no bound. */
static const ld_poly *final_iteration(ld_lifter *lifter, const ld_loop *loop) {
  const ld_poly *last = loop->counter->last;
  if (loop->exact || !last || !loop->parent)
    return loop->exact ? last : NULL;
  ld_symbol *final = ld_get2(&lifter->finals, loop, last);
  if (!final) {
    final = ld_symbol_new(lifter->algebra, LD_UNKNOWN, loop->parent->depth, loop->counter->range);
    final->last = last;
    final->name = ld_format(lifter->arena, "%s?", loop->counter->name);
    ld_put2(lifter->arena, &lifter->finals, loop, last, final);
  }
  return final->poly;
}

/* Outside the loops that compute it, a value is that of their last iteration. */
static ld_lifted leave_loops(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef use) {
  ld_algebra *algebra = frame->lifter->algebra;
  ld_ir_loop *left =
      ld_ir_loop_of(frame->lifter->program->analyses, LLVMGetInstructionParent(value));
  if (!left || ld_ir_loop_contains(left, use))
    return lift_definition(frame, value);
  if (!ld_is_computed_inside(frame, value))
    return ld_opaque(frame, value);
  ld_lifted x = lift_definition(frame, value);
  for (; left && !ld_ir_loop_contains(left, use); left = ld_ir_loop_parent(left)) {
    const ld_loop *loop = ld_loop_for(frame, left);
    if (x.value->depth < loop->depth && x.valid->depth < loop->depth)
      continue;
    const ld_poly *final = final_iteration(frame->lifter, ld_counted_loop(frame, left));
    if (!final)
      return opaque_at(frame, value, use);
    x.value = ld_substitute(algebra, x.value, loop->counter, final);
    x.valid = ld_and(algebra, loop->assumes, ld_substitute(algebra, x.valid, loop->counter, final));
    if (!x.value || !x.valid || x.value->depth >= loop->depth || x.valid->depth >= loop->depth)
      return opaque_at(frame, value, use);
  }
  return x;
}

bool ld_is_lifted(ld_frame *frame, LLVMValueRef value) {
  return !ld_is_computed_inside(frame, value) || ld_get2(&frame->lifter->values, frame, value);
}

ld_lifted ld_lift(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef use) {
  LLVMValueRef passed =
      frame->caller && LLVMIsAArgument(value) ? ld_passed_for(frame, value) : NULL;
  if (passed)
    return ld_lift(frame->caller, passed, LLVMGetInstructionParent(frame->call));
  if (!ld_width_of(frame->lifter, LLVMTypeOf(value)))
    return ld_opaque(frame, value);
  if (LLVMIsAInstruction(value))
    return leave_loops(frame, value, use);
  ld_lifted constant = lift_constant(frame, value, use);
  return constant.value && constant.valid ? constant : ld_opaque(frame, value);
}
