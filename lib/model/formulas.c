/* Subscripts that are computed in floating point from counters, as in row[(int)(x * scale)]. The
 * guard finds their ranges by interval arithmetic. */
#include "model/formulas.h"

#include "model/lifter.h"

typedef struct {
  ld_frame *frame;
  LLVMBasicBlockRef block;
  bool is_trial; /* It only looks at the form, since lifting may make new assumptions. */
  ld_formula formula;
  const ld_poly *assumes;
} builder;

/* LD_TERM_NUMBER if it is no operation that has a rule. */
static ld_term_kind kind_of(LLVMValueRef step) {
  static const struct {
    const char *intrinsic;
    LLVMOpcode opcode;
    ld_term_kind kind;
  } RULES[] = {{NULL, LLVMSIToFP, LD_TERM_INTEGER},    {NULL, LLVMUIToFP, LD_TERM_INTEGER},
               {NULL, LLVMFPExt, LD_TERM_ROUNDED},     {NULL, LLVMFPTrunc, LD_TERM_ROUNDED},
               {NULL, LLVMFNeg, LD_TERM_NEGATIVE},     {NULL, LLVMFAdd, LD_TERM_SUM},
               {NULL, LLVMFSub, LD_TERM_DIFFERENCE},   {NULL, LLVMFMul, LD_TERM_PRODUCT},
               {NULL, LLVMFDiv, LD_TERM_QUOTIENT},     {"floor", LLVMCall, LD_TERM_FLOOR},
               {"ceil", LLVMCall, LD_TERM_CEILING},    {"round", LLVMCall, LD_TERM_NEAREST},
               {"minnum", LLVMCall, LD_TERM_MINIMUM},  {"maxnum", LLVMCall, LD_TERM_MAXIMUM},
               {"fmuladd", LLVMCall, LD_TERM_PRODUCT}, {"fma", LLVMCall, LD_TERM_PRODUCT}};
  /* A copy of the loop could then compute something else. */
  const unsigned LIBERTIES =
      LLVMFastMathAllowReassoc | LLVMFastMathAllowReciprocal | LLVMFastMathApproxFunc;
  if (LLVMCanValueUseFastMathFlags(step) && LLVMGetFastMathFlags(step) & LIBERTIES)
    return LD_TERM_NUMBER;
  for (int k = 0; k < LD_COUNT(RULES); k++)
    if (ld_opcode(step) == RULES[k].opcode &&
        (!RULES[k].intrinsic || ld_is_intrinsic(step, RULES[k].intrinsic)))
      return RULES[k].kind;
  return LD_TERM_NUMBER;
}

static bool add_term(builder *b, ld_term_kind kind, bool is_float, ld_span ends) {
  ld_lifter *lifter = b->frame->lifter;
  LD_PUSH(lifter->arena, b->formula, (ld_planned_term){kind, is_float, ends});
  bool is_usable = b->formula.count <= LD_LONGEST_FORMULA;
  if (kind > LD_TERM_NUMBER || b->is_trial)
    return is_usable;
  return is_usable && ld_is_invariant(ends.low) && ld_is_invariant(ends.high) &&
         ld_is_within_reach(lifter->nest, ends.low) && ld_is_within_reach(lifter->nest, ends.high);
}

static bool add_leaf(builder *b, LLVMValueRef value, ld_term_kind kind, bool is_float) {
  ld_algebra *algebra = b->frame->lifter->algebra;
  if (b->is_trial)
    return add_term(b, kind, is_float, (ld_span){0});
  ld_lifted x = kind == LD_TERM_INTEGER ? ld_lift_exact(b->frame, LLVMGetOperand(value, 0),
                                                        ld_opcode(value) == LLVMSIToFP, b->block)
                                        : ld_lift(b->frame, value, b->block);
  const ld_poly *facts = ld_facts_at(b->frame, b->block);
  b->assumes = ld_and(algebra, b->assumes, ld_always(algebra, x.valid, facts));
  /* The order of bits is not that of numbers. */
  if (kind == LD_TERM_NUMBER)
    return add_term(b, kind, is_float, (ld_span){x.value, x.value});
  return add_term(b, kind, is_float,
                  (ld_span){ld_lower(algebra, x.value, facts), ld_upper(algebra, x.value, facts)});
}

static bool add_value(builder *b, LLVMValueRef value, int fuel) {
  LLVMTypeKind type = LLVMGetTypeKind(LLVMTypeOf(value));
  bool is_float = type == LLVMFloatTypeKind;
  if (!fuel || (!is_float && type != LLVMDoubleTypeKind))
    return false;
  if (!ld_is_computed_inside(b->frame, value) || LLVMIsALoadInst(value))
    return add_leaf(b, value, LD_TERM_NUMBER, is_float);
  ld_term_kind kind = kind_of(value);
  if (kind <= LD_TERM_NUMBER)
    return kind == LD_TERM_INTEGER && add_leaf(b, value, kind, is_float);
  bool is_added = add_value(b, LLVMGetOperand(value, 0), fuel - 1) &&
                  (kind < LD_TERM_SUM || add_value(b, LLVMGetOperand(value, 1), fuel - 1)) &&
                  add_term(b, kind, is_float, (ld_span){0});
  return is_added && (kind != LD_TERM_PRODUCT || !ld_is_call(value) ||
                      (add_value(b, LLVMGetOperand(value, 2), fuel - 1) &&
                       add_term(b, LD_TERM_SUM, is_float, (ld_span){0})));
}

/* A load in it may yet turn out to change. */
static bool reads_only_constants(const ld_nest *nest, LLVMValueRef value, int fuel) {
  if (!ld_is_computed_inside(nest->lifter->root, value) || !ld_is_float(LLVMTypeOf(value)))
    return true;
  bool does = fuel;
  LD_EACH (load, nest->accesses)
    if (load->instruction == value)
      return ld_is_invariant(load->base) && ld_is_invariant(load->offset);
  for (int k = 0; does && k < LLVMGetNumOperands(value); k++)
    does = reads_only_constants(nest, LLVMGetOperand(value, (unsigned)k), fuel - 1);
  return does;
}

enum { FUEL = 8 };

bool ld_may_be_formula(ld_lifter *lifter, LLVMValueRef conversion) {
  builder b = {lifter->root, .is_trial = true};
  return add_value(&b, LLVMGetOperand(conversion, 0), FUEL) &&
         reads_only_constants(lifter->nest, LLVMGetOperand(conversion, 0), FUEL);
}

ld_span ld_enclose(ld_lifter *lifter, LLVMValueRef conversion, const ld_poly **assumes) {
  ld_algebra *algebra = lifter->algebra;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(conversion);
  builder *b = LD_NEW(lifter->arena, builder);
  *b = (builder){lifter->root, block, .assumes = ld_assumptions_at(lifter->root, block)};
  if (!add_value(b, LLVMGetOperand(conversion, 0), FUEL))
    return (ld_span){0};
  const char *text = ld_expression_text(lifter->program, conversion, algebra->symbol_count);
  ld_span ends;
  for (int k = 0; k < 2; k++) {
    ld_symbol *end = ld_symbol_new(algebra, k ? LD_GREATEST : LD_LEAST, 0, ld_type_range(62, true));
    end->is_formula = true;
    end->origin = &b->formula;
    end->name = ld_format(lifter->arena, "%s(%s)", k ? "max" : "min", text);
    *(k ? &ends.high : &ends.low) = end->poly;
  }
  /* The model reads it with a sign. */
  ld_range type = ld_type_range(ld_width_of(lifter, LLVMTypeOf(conversion)), true);
  type.low = ld_opcode(conversion) == LLVMFPToUI ? 0 : type.low;
  *assumes = ld_and(
      algebra, b->assumes,
      ld_and(algebra,
             ld_at_most(algebra, ld_constant(algebra, ld_wide_max(type.low, -INT64_MAX)), ends.low),
             ld_at_most(algebra, ends.high, ld_constant(algebra, type.high))));
  return ld_is_invariant(*assumes) && *assumes != algebra->zero ? ends : (ld_span){0};
}
