/* The operators of reductions and scans, between chunks of iterations. */
#include "emit/outline.h"

LLVMValueRef ld_identity(ld_operator operation, LLVMTypeRef type) {
  if (ld_is_float(type))
    return LLVMConstReal(type, operation == LD_OP_MUL   ? 1.0
                               : operation == LD_OP_MIN ? __builtin_inf()
                               : operation == LD_OP_MAX ? -__builtin_inf()
                                                        : -0.0);
  switch (operation) {
  case LD_OP_MUL:
    return LLVMConstInt(type, 1, false);
  case LD_OP_AND:
  case LD_OP_UMIN:
    return LLVMConstAllOnes(type);
  case LD_OP_MIN:
  case LD_OP_MAX: {
    uint64_t sign = (uint64_t)1 << (LLVMGetIntTypeWidth(type) - 1);
    return LLVMConstInt(type, operation == LD_OP_MIN ? sign - 1 : sign, false);
  }
  default:
    return LLVMConstNull(type);
  }
}

LLVMValueRef ld_neutral_value(const ld_scalar *scalar, LLVMValueRef first_value) {
  ld_operator operation = scalar->operation;
  /* For the others, meeting the first value twice does no harm. But a zero that wins ties might. */
  bool needs_identity = operation == LD_OP_ADD || operation == LD_OP_MUL ||
                        operation == LD_OP_XOR || operation == LD_OP_LINEAR ||
                        (scalar->takes_ties && !scalar->leader) || scalar->restarts;
  return needs_identity ? ld_identity(operation, LLVMTypeOf(first_value)) : first_value;
}

LLVMValueRef ld_wins(LLVMBuilderRef builder, ld_operator operation, bool takes_ties,
                     LLVMValueRef earlier, LLVMValueRef later) {
  bool is_least = operation == LD_OP_MIN || operation == LD_OP_UMIN;
  LLVMValueRef low = is_least ? later : earlier, high = is_least ? earlier : later;
  if (ld_is_float(LLVMTypeOf(later)))
    return LLVMBuildFCmp(builder, takes_ties ? LLVMRealOLE : LLVMRealOLT, low, high, "");
  if (operation >= LD_OP_UMIN)
    return LLVMBuildICmp(builder, takes_ties ? LLVMIntULE : LLVMIntULT, low, high, "");
  return LLVMBuildICmp(builder, takes_ties ? LLVMIntSLE : LLVMIntSLT, low, high, "");
}

/* The history of an extremum that restarts, in a chunk. */
enum { WAS_UPDATED = 1, MET_NAN = 2 };

LLVMValueRef ld_combine_restarting(const ld_emitter *e, LLVMBuilderRef builder,
                                   const ld_scalar *scalar, LLVMValueRef earlier,
                                   LLVMValueRef later, LLVMValueRef history) {
  LLVMValueRef wins = ld_wins(builder, scalar->operation, scalar->takes_ties, earlier, later);
  wins = LLVMBuildOr(builder, wins, LLVMBuildFCmp(builder, LLVMRealUNO, earlier, earlier, ""), "");
  LLVMValueRef needed = LLVMBuildSelect(builder, wins, LLVMConstInt(e->i8, WAS_UPDATED, false),
                                        LLVMConstInt(e->i8, MET_NAN, false), "");
  return LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntUGE, history, needed, ""), later,
                         earlier, "");
}

LLVMValueRef ld_combine(LLVMBuilderRef builder, ld_operator operation, bool takes_ties,
                        LLVMValueRef earlier, LLVMValueRef later) {
  static const int opcodes[][2] = {[LD_OP_ADD] = {LLVMAdd, LLVMFAdd},
                                   [LD_OP_MUL] = {LLVMMul, LLVMFMul},
                                   [LD_OP_AND] = {LLVMAnd},
                                   [LD_OP_OR] = {LLVMOr},
                                   [LD_OP_XOR] = {LLVMXor}};
  bool is_float = ld_is_float(LLVMTypeOf(later));
  if (operation < LD_OP_MIN)
    return LLVMBuildBinOp(builder, (LLVMOpcode)opcodes[operation][is_float], earlier, later, "");
  LLVMValueRef wins = ld_wins(builder, operation, takes_ties, earlier, later);
  /* fmin and fmax leave a NaN behind; a comparison that keeps one has kept it in `later` too. */
  if (is_float && !takes_ties)
    wins =
        LLVMBuildOr(builder, wins, LLVMBuildFCmp(builder, LLVMRealUNO, earlier, earlier, ""), "");
  return LLVMBuildSelect(builder, wins, later, earlier, "");
}

typedef struct {
  ld_outline *outline;
  const ld_scalar *scalar;
  LLVMBuilderRef builder;
  LLVMValueRef at_start, of_fresh; /* Of the phi's first value, and of a value off the chain. */
  ld_table known;
} shadow;

static LLVMValueRef follow(shadow *s, LLVMValueRef value);

static LLVMValueRef follow_phi(shadow *s, LLVMValueRef value, LLVMValueRef copy) {
  ld_outline *o = s->outline;
  LLVMPositionBuilderBefore(s->builder, copy);
  LLVMValueRef phi = LLVMBuildPhi(s->builder, LLVMTypeOf(s->at_start), "shadow");
  ld_put(o->emitter->arena, &s->known, value, phi);
  if (value == s->scalar->phi) {
    ld_add_incoming(phi, s->at_start, o->preheader);
    ld_add_incoming(phi, follow(s, s->scalar->next),
                    ld_copy_of_block(&o->copier, ld_ir_loop_latch(o->whole->loop)));
    return phi;
  }
  for (unsigned k = 0; k < LLVMCountIncoming(value); k++)
    ld_add_incoming(phi, follow(s, LLVMGetIncomingValue(value, k)),
                    ld_copy_of_block(&o->copier, LLVMGetIncomingBlock(value, k)));
  return phi;
}

/* The derivative of a linear instruction is the instruction itself, with its terms differentiated
 * and its factors kept. */
static LLVMValueRef follow_instruction(shadow *s, LLVMValueRef value, LLVMValueRef copy) {
  LLVMOpcode opcode = ld_opcode(value);
  unsigned factors =
      opcode == LLVMSelect                                                                 ? 1
      : opcode == LLVMMul || opcode == LLVMFMul || opcode == LLVMShl || opcode == LLVMCall ? 2
                                                                                           : 0;
  unsigned count = opcode == LLVMCall ? 3 : (unsigned)LLVMGetNumOperands(value);
  LLVMValueRef operands[3] = {0};
  bool has_old_factor = false;
  for (unsigned k = 0; k < count; k++) {
    LLVMValueRef operand = LLVMGetOperand(value, k);
    bool is_old = opcode != LLVMSelect && ld_is_link(s->scalar, operand);
    operands[k] = is_old || k >= factors ? follow(s, operand) : LLVMGetOperand(copy, k);
    has_old_factor |= is_old && k < factors;
  }
  if (opcode == LLVMCall && !has_old_factor)
    return operands[2];
  LLVMPositionBuilderBefore(s->builder, copy);
  if (opcode == LLVMSelect)
    return LLVMBuildSelect(s->builder, operands[0], operands[1], operands[2], "");
  LLVMValueRef derivative = LLVMInstructionClone(copy);
  for (unsigned k = 0; k < count; k++)
    LLVMSetOperand(derivative, k, operands[k]);
  LLVMInsertIntoBuilder(s->builder, derivative);
  return derivative;
}

static LLVMValueRef follow_contest(shadow *s, LLVMValueRef value, LLVMValueRef copy) {
  unsigned old = ld_is_link(s->scalar, LLVMGetOperand(value, 1)) ? 1 : 2;
  LLVMValueRef before = follow(s, LLVMGetOperand(value, old)),
               fresh = LLVMGetOperand(copy, 3 - old);
  LLVMTypeRef type = LLVMTypeOf(before);
  LLVMPositionBuilderBefore(s->builder, copy);
  LLVMValueRef event = LLVMBuildSelect(
      s->builder, LLVMBuildFCmp(s->builder, LLVMRealUNO, fresh, fresh, ""),
      LLVMConstInt(type, MET_NAN, false), LLVMConstInt(type, WAS_UPDATED, false), "");
  return LLVMBuildOr(s->builder, before, event, "");
}

static LLVMValueRef follow(shadow *s, LLVMValueRef value) {
  LLVMValueRef found = ld_is_link(s->scalar, value) ? ld_get(&s->known, value) : s->of_fresh;
  if (found)
    return found;
  LLVMValueRef copy = ld_copy_of(&s->outline->copier, value);
  if (LLVMIsAPHINode(copy))
    return follow_phi(s, value, copy);
  bool is_contest = s->scalar->restarts && ld_is_link(s->scalar, LLVMGetOperand(value, 1)) !=
                                               ld_is_link(s->scalar, LLVMGetOperand(value, 2));
  found = (is_contest ? follow_contest : follow_instruction)(s, value, copy);
  /* On the way round the loop, it may have been followed already. */
  if (!ld_get(&s->known, value))
    ld_put(s->outline->emitter->arena, &s->known, value, found);
  return found;
}

LLVMValueRef ld_shadow_of(ld_outline *o, const ld_scalar *scalar, LLVMValueRef link) {
  const ld_emitter *e = o->emitter;
  LLVMTypeRef type = LLVMTypeOf(link);
  shadow s = {o, scalar, LLVMCreateBuilderInContext(e->context), LLVMConstNull(e->i1),
              .of_fresh = LLVMConstAllOnes(e->i1)};
  if (scalar->operation == LD_OP_LINEAR) {
    s.at_start = ld_identity(LD_OP_MUL, type);
    s.of_fresh = LLVMConstNull(type);
  }
  if (scalar->restarts)
    s.at_start = LLVMConstNull(e->i8);
  follow(&s, scalar->phi);
  LLVMValueRef found = follow(&s, link);
  LLVMDisposeBuilder(s.builder);
  return found;
}
