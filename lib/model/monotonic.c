/* A count or a pointer that each iteration advances by a bounded amount, or leaves alone. It is its
 * first value plus an unknown, which is at most the greatest gain times the counter. */
#include "model/lifter.h"

enum { LONGEST_PATH = 32, GREATEST_STEP = 4096 };

typedef struct {
  ld_lifter *lifter;
  ld_values inner; /* The header phis of inner loops that it passes through. */
  ld_table gains;
  bool no_signed_wrap, no_unsigned_wrap;
  int steps;
} walk;

/* The most that `value` can be above `phi` in one iteration of the phi's loop; NULL if unknown. */
static const ld_poly *gain_to(walk *w, LLVMValueRef value, LLVMValueRef phi);

static const ld_poly *step_of(walk *w, LLVMValueRef step, uint64_t scale) {
  ld_lifted x = ld_lift(w->lifter->root, step, ld_entry_of(w->lifter->root));
  ld_range range = ld_range_of(x.value);
  bool is_small = range.low >= 0 && range.high <= GREATEST_STEP && scale <= GREATEST_STEP;
  return is_small && x.valid == w->lifter->algebra->one
             ? ld_constant(w->lifter->algebra, range.high * scale)
             : NULL;
}

static const ld_poly *gain_by_step(walk *w, LLVMValueRef value, LLVMValueRef phi) {
  ld_algebra *algebra = w->lifter->algebra;
  LLVMValueRef a = LLVMGetOperand(value, 0), b = LLVMGetOperand(value, 1);
  if (LLVMIsAGetElementPtrInst(value)) {
    w->no_signed_wrap &= (LLVMGEPGetNoWrapFlags(value) & LLVMGEPFlagInBounds) != 0;
    w->no_unsigned_wrap = false;
    uint64_t size =
        LLVMABISizeOfType(w->lifter->program->layout, LLVMGetGEPSourceElementType(value));
    return ld_add(algebra, gain_to(w, a, phi), step_of(w, b, size));
  }
  w->no_signed_wrap &= LLVMGetNSW(value) != 0;
  w->no_unsigned_wrap &= LLVMGetNUW(value) != 0;
  const ld_poly *gain = gain_to(w, a, phi);
  return gain ? ld_add(algebra, gain, step_of(w, b, 1))
              : ld_add(algebra, gain_to(w, b, phi), step_of(w, a, 1));
}

static const ld_poly *gain_in_loop(walk *w, LLVMValueRef inner, ld_ir_loop *loop,
                                   LLVMValueRef phi) {
  ld_algebra *algebra = w->lifter->algebra;
  ld_frame *frame = w->lifter->root;
  if (!ld_ir_loop_latch(loop) || !ld_ir_loop_entering(loop) ||
      ld_ir_loop_contains(loop, LLVMGetInstructionParent(phi)))
    return NULL;
  const ld_loop *model = ld_counted_loop(frame, loop);
  const ld_poly *last = ld_upper(algebra, model->counter->last, w->lifter->nest->context);
  const ld_poly *each = gain_to(w, ld_incoming(inner, ld_ir_loop_latch(loop)), inner);
  LD_PUSH(w->lifter->arena, w->inner, inner);
  return ld_add(algebra, gain_to(w, ld_incoming(inner, ld_ir_loop_entering(loop)), phi),
                ld_mul(algebra, each, ld_max(algebra, last, algebra->zero)));
}

static const ld_poly *find_gain(walk *w, LLVMValueRef value, LLVMValueRef phi) {
  ld_algebra *algebra = w->lifter->algebra;
  if (ld_opcode(value) == LLVMAdd ||
      (LLVMIsAGetElementPtrInst(value) && LLVMGetNumOperands(value) == 2))
    return gain_by_step(w, value, phi);
  if (!LLVMIsAPHINode(value) && !LLVMIsASelectInst(value))
    return NULL;
  ld_ir_loop *loop = ld_loop_headed_by(w->lifter->program, LLVMGetInstructionParent(value));
  if (loop && LLVMIsAPHINode(value))
    return gain_in_loop(w, value, loop, phi);
  const ld_poly *most = algebra->zero;
  for (int k = LLVMIsASelectInst(value) ? 1 : 0; k < LLVMGetNumOperands(value); k++)
    most = ld_max(algebra, most, gain_to(w, LLVMGetOperand(value, (unsigned)k), phi));
  return most;
}

static const ld_poly *gain_to(walk *w, LLVMValueRef value, LLVMValueRef phi) {
  if (value == phi)
    return w->lifter->algebra->zero;
  const ld_poly *gain = ld_get2(&w->gains, value, phi);
  if (gain || !ld_is_computed_inside(w->lifter->root, value) || ++w->steps > LONGEST_PATH)
    return gain;
  gain = find_gain(w, value, phi);
  ld_put2(w->lifter->arena, &w->gains, value, phi, gain);
  return gain;
}

static void bound(walk *w, LLVMValueRef phi, const ld_poly *assumes) {
  ld_lifter *lifter = w->lifter;
  LLVMBasicBlockRef header = LLVMGetInstructionParent(phi);
  ld_ir_loop *loop = ld_loop_headed_by(lifter->program, header);
  const ld_poly *gain = ld_get2(&w->gains, ld_incoming(phi, ld_ir_loop_latch(loop)), phi);
  const ld_poly *most =
      ld_mul(lifter->algebra, gain, ld_loop_for(lifter->root, loop)->counter->poly);
  if (!most || ld_get2(&lifter->advances, lifter->root, phi) ||
      ld_advance_of(lifter->root, phi).value)
    return;
  ld_symbol *monotonic = ld_fresh_unknown(lifter->root, header, (ld_range){0, ld_power_of_two(56)});
  monotonic->last = most;
  monotonic->name = ld_as_symbol(ld_opaque(lifter->root, phi).value)->name;
  ld_lifted *advance = LD_NEW(lifter->arena, ld_lifted);
  *advance = (ld_lifted){monotonic->poly, assumes, w->no_signed_wrap, w->no_unsigned_wrap};
  ld_put2(lifter->arena, &lifter->advances, lifter->root, phi, advance);
  ld_put(lifter->arena, &lifter->monotonic, phi, monotonic);
}

/* Is it only a sum, which no address depends on? */
static bool is_unobserved(const ld_scalar *scalar) { return scalar->kind <= LD_REDUCTION; }

bool ld_discover_monotonic(ld_lifter *lifter) {
  size_t known = lifter->monotonic.count;
  LD_EACH (scalar, lifter->nest->scalars) {
    walk w = {.lifter = lifter, .no_signed_wrap = true, .no_unsigned_wrap = true};
    if (is_unobserved(scalar) || !scalar->next || !ld_ir_loop_entering(lifter->root_loop) ||
        scalar->is_float || ld_width_of(lifter, LLVMTypeOf(scalar->phi)) < 32 ||
        !gain_to(&w, scalar->next, scalar->phi))
      continue;
    const ld_poly *assumes = lifter->algebra->one;
    LD_EACH (inner, w.inner)
      assumes = ld_and(lifter->algebra, assumes,
                       ld_assumptions_at(lifter->root, LLVMGetInstructionParent(*inner)));
    bound(&w, scalar->phi, assumes);
    LD_EACH (inner, w.inner)
      bound(&w, *inner, assumes);
  }
  return lifter->monotonic.count > known;
}

void ld_describe_monotonic(ld_lifter *lifter, ld_scalar *scalar) {
  scalar->monotonic = ld_get(&lifter->monotonic, scalar->phi);
  if (!scalar->monotonic)
    return;
  LLVMBasicBlockRef latch = ld_ir_loop_latch(lifter->root_loop);
  ld_lifted before = ld_lift(lifter->root, scalar->phi, latch);
  ld_lifted after = ld_lift(lifter->root, scalar->next, latch);
  if (ld_given(lifter->algebra, after.valid, before.valid) == lifter->algebra->one)
    scalar->gain = ld_sub(lifter->algebra, after.value, before.value);
}
