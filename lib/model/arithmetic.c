/* Machine arithmetic as arithmetic on the integers. Sums and products need nothing, being right
 * modulo 2^bits; an extension, a division or a comparison needs operands that have not wrapped. */
#include "model/lifter.h"

/* Narrower values wrap in ordinary programs, so their wrapping is modelled and not assumed away. */
enum { NARROW_BITS = 31 };

/* The limit assumed for 64-bit values, which leaves the guard room to compute. */
#define WIDE_LIMIT ((ld_wide)1 << 62)

static const ld_lifted FAILED = {0};

/* A counter with a huge coefficient is being hashed, and is meant to wrap. */
static bool is_meant_to_wrap(const ld_poly *p) {
  LD_EACH_TERM (term, p)
    if (ld_term_depth(term) && ld_wide_abs(term->coefficient) >= 1 << 24)
      return true;
  return false;
}

/* The bounds of a signed one reach as far before an array as into it. */
static bool is_unsigned_remainder(const ld_symbol *remainder) {
  return ld_range_of(remainder->operand[0]).low >= 0 && ld_is_invariant(remainder->operand[1]);
}

/* No guard can check a condition on an unknown with no bound, but a header phi may yet be found an
 * induction. */
static bool stays_unknown(const ld_frame *frame, const ld_poly *p, ld_table *seen) {
  LD_EACH_TERM (term, p)
    for (int k = 0; k < term->degree; k++) {
      const ld_symbol *symbol = term->factor[k];
      ld_charge(LD_STEP_COST);
      if (!ld_contains(symbol->poly, LD_UNKNOWN) || symbol->last || ld_get(seen, symbol) ||
          (symbol->kind == LD_MOD &&
           (ld_is_constant(symbol->operand[1]) ? symbol->range.high < UINT16_MAX
                                               : is_unsigned_remainder(symbol))))
        continue;
      bool stays = true;
      if (symbol->kind >= LD_MIN && symbol->kind <= LD_SELECT) {
        const ld_poly *const *sides = symbol->operand + (symbol->kind == LD_SELECT);
        ld_put(frame->lifter->arena, seen, symbol, symbol);
        stays = stays_unknown(frame, sides[0], seen) || stays_unknown(frame, sides[1], seen);
      }
      LD_EACH (phi, frame->lifter->unexplained)
        stays &= phi->value != symbol->origin || frame->lifter->settled;
      if (stays)
        return true;
    }
  return false;
}

/* As `x < n ? x : n - 1` is for an unsigned x. */
static bool is_clamped(ld_frame *frame, const ld_poly *p, LLVMBasicBlockRef block) {
  ld_algebra *algebra = frame->lifter->algebra;
  return (ld_contains(p, LD_SELECT) || (ld_contains(p, LD_MIN) && ld_contains(p, LD_MAX))) &&
         ld_upper(algebra, p, ld_facts_at(frame, block)) &&
         ld_lower(algebra, p, ld_facts_at(frame, block));
}

/* LLVM may write x - 1 in 32 bits as x + 4294967295 in 64, and cut the sum down again. */
static const ld_poly *least_residues(ld_algebra *algebra, const ld_poly *p, unsigned bits) {
  const ld_poly *reduced = algebra->zero;
  ld_wide lap = ld_power_of_two(bits);
  LD_EACH_TERM (term, p)
    reduced = ld_add(
        algebra, reduced,
        ld_monomial(algebra, term,
                    term->coefficient - ld_floor_div(term->coefficient + lap / 2, lap) * lap));
  return reduced;
}

/* As 16 - 16 * n is, for any size that matters. */
static bool is_negative_stride(const ld_poly *p) {
  LD_EACH_TERM (term, p)
    if (term->degree && term->coefficient > 0)
      return false;
  return ld_is_invariant(p) && !ld_is_constant(p) && ld_constant_term(p) <= ld_content(p);
}

static ld_lifted read_within(ld_frame *frame, ld_lifted x, unsigned bits, bool is_signed,
                             LLVMBasicBlockRef block, bool wraps) {
  ld_algebra *algebra = frame->lifter->algebra;
  if (!x.value || !bits)
    return FAILED;
  if (is_signed ? x.is_signed : x.is_unsigned)
    return x;
  if (bits >= NARROW_BITS && bits < 64 && !x.is_signed && !x.is_unsigned &&
      !ld_range_within(ld_range_of(x.value), ld_type_range(bits, is_signed)))
    x.value = least_residues(algebra, x.value, bits);
  ld_range type = ld_type_range(bits, is_signed), range = ld_range_of(x.value);
  ld_lifted exact = {x.value, x.valid, is_signed || x.is_signed, !is_signed || x.is_unsigned};
  const ld_poly *fits = algebra->one;
  if (range.low < type.low && !x.is_unsigned)
    fits = ld_at_most(algebra, ld_constant(algebra, ld_wide_max(type.low, -WIDE_LIMIT)), x.value);
  if (range.high > type.high && !x.is_signed)
    fits = ld_and(
        algebra, fits,
        ld_at_most(algebra, x.value, ld_constant(algebra, ld_wide_min(type.high, WIDE_LIMIT))));
  if (fits == algebra->one || ld_proves(algebra, fits, ld_facts_at(frame, block)))
    return exact;
  if (wraps || (bits < 63 && ld_is_constant(x.value))) {
    const ld_poly *lap = ld_constant(algebra, ld_power_of_two(bits));
    const ld_poly *wrapped = ld_mod(algebra, ld_plus(algebra, x.value, -type.low), lap);
    return (ld_lifted){ld_plus(algebra, wrapped, type.low), x.valid, is_signed, !is_signed};
  }
  /* LLVM widens such a stride without its sign, where it cuts the sum down again. */
  if (!is_signed && bits <= 32 && is_negative_stride(x.value)) {
    const ld_poly *lap = ld_constant(algebra, ld_power_of_two(bits));
    return (ld_lifted){
        ld_sub(algebra, x.value, ld_mul(algebra, lap, ld_div(algebra, x.value, lap))), x.valid,
        false, true};
  }
  if (!fits || fits == algebra->zero ||
      (stays_unknown(frame, x.value, &(ld_table){0}) && !is_clamped(frame, x.value, block)) ||
      is_meant_to_wrap(x.value))
    return FAILED;
  frame->lifter->hopeful |= ld_contains(x.value, LD_UNKNOWN);
  exact.valid = ld_and(algebra, x.valid, fits);
  return exact;
}

/* Nobody means a short that is made of sizes and counters to change its sign. */
static bool may_wrap(ld_lifted x, unsigned bits, bool is_signed) {
  return bits < NARROW_BITS &&
         (bits != 16 || !is_signed || !x.value || ld_contains(x.value, LD_UNKNOWN) ||
          ld_content(x.value) > UINT8_MAX);
}

ld_lifted ld_read_as(ld_frame *frame, ld_lifted x, unsigned bits, bool is_signed,
                     LLVMBasicBlockRef block) {
  return read_within(frame, x, bits, is_signed, block, may_wrap(x, bits, is_signed));
}

/* Does the comparison see the lowest `bits` of the value? LLVM may have widened its variable. */
static bool feeds(LLVMValueRef value, unsigned bits, LLVMValueRef test) {
  LLVMTypeRef type = LLVMTypeOf(value);
  for (unsigned k = 0; k < 2; k++) {
    LLVMValueRef side = LLVMGetOperand(test, k);
    LLVMOpcode opcode = ld_opcode(side);
    if (bits < LLVMGetIntTypeWidth(type)
            ? opcode == LLVMAnd && LLVMGetOperand(side, 0) == value &&
                  LLVMGetOperand(side, 1) == LLVMConstInt(type, (1ULL << bits) - 1, false)
        : opcode == LLVMZExt || opcode == LLVMSExt
            ? LLVMGetOperand(side, 0) == value
            : side == value && LLVMGetICmpPredicate(test) > LLVMIntNE)
      return true;
  }
  return false;
}

/* Is it a counter of that many bits that its loop compares with a bound? If that wrapped, the loop
 * would hardly end. */
static bool is_narrow_counter(ld_program *program, LLVMValueRef value, unsigned bits) {
  LLVMValueRef phi = ld_opcode(value) == LLVMAdd ? LLVMGetOperand(value, 0) : value;
  ld_ir_loop *loop =
      LLVMIsAPHINode(phi) ? ld_loop_headed_by(program, LLVMGetInstructionParent(phi)) : NULL;
  LLVMBasicBlockRef latch = loop ? ld_ir_loop_latch(loop) : NULL;
  LLVMValueRef test = ld_latch_test(loop);
  return test && (value == phi || value == ld_incoming(phi, latch)) &&
         (feeds(phi, bits, test) || feeds(ld_incoming(phi, latch), bits, test));
}

/* Makes `x`, which stands for the lowest `bits` of `value`, exact under one reading. */
static ld_lifted read_value(ld_frame *frame, LLVMValueRef value, ld_lifted x, unsigned bits,
                            bool is_signed, LLVMBasicBlockRef use) {
  return read_within(frame, x, bits, is_signed, use,
                     may_wrap(x, bits, is_signed) &&
                         !is_narrow_counter(frame->lifter->program, value, bits));
}

ld_lifted ld_lift_exact(ld_frame *frame, LLVMValueRef value, bool is_signed,
                        LLVMBasicBlockRef use) {
  return read_value(frame, value, ld_lift(frame, value, use),
                    ld_width_of(frame->lifter, LLVMTypeOf(value)), is_signed, use);
}

/* Sets the flags that the value's range justifies. */
static ld_lifted note_range(ld_lifted x, unsigned bits) {
  ld_range range = ld_range_of(x.value);
  x.is_signed |= ld_range_within(range, ld_type_range(bits, true));
  x.is_unsigned |= ld_range_within(range, ld_type_range(bits, false));
  return x;
}

typedef const ld_poly *binary_function(ld_algebra *, const ld_poly *, const ld_poly *);

static ld_lifted apply(ld_algebra *algebra, binary_function *function, ld_lifted a, ld_lifted b,
                       bool keeps_signed, bool keeps_unsigned) {
  return (ld_lifted){function(algebra, a.value, b.value), ld_and(algebra, a.valid, b.valid),
                     keeps_signed && a.is_signed && b.is_signed,
                     keeps_unsigned && a.is_unsigned && b.is_unsigned};
}

static ld_lifted number(ld_algebra *algebra, ld_wide value) {
  return (ld_lifted){ld_constant(algebra, value), algebra->one, true, value >= 0};
}

/* Of an exact value into a wider type. */
static ld_lifted extend(ld_lifted x, bool is_signed) {
  return (ld_lifted){x.value, x.valid, true, !is_signed};
}

/* One instruction, or constant expression, with its first operand. */
typedef struct {
  ld_frame *frame;
  ld_algebra *algebra;
  LLVMValueRef value;
  LLVMBasicBlockRef block;
  unsigned bits; /* Of the first operand. */
  ld_lifted left;
} operation;

static ld_lifted right_of(const operation *op) {
  return note_range(ld_lift(op->frame, LLVMGetOperand(op->value, 1), op->block), op->bits);
}

static ld_lifted read_as(const operation *op, ld_lifted x, bool is_signed) {
  return ld_read_as(op->frame, x, op->bits, is_signed, op->block);
}

/* -1 unless the second operand is a constant that can be a shift. */
static int shift_of(const operation *op) {
  ld_lifted amount = right_of(op);
  int64_t shift = ld_is_constant(amount.value) ? ld_constant_term(amount.value) : -1;
  return shift >= 0 && shift < op->bits && shift < 63 ? (int)shift : -1;
}

static ld_lifted lift_ring(const operation *op, binary_function *function, ld_lifted right) {
  bool is_instruction = LLVMIsAInstruction(op->value);
  return apply(op->algebra, function, op->left, right, is_instruction && LLVMGetNSW(op->value),
               is_instruction && LLVMGetNUW(op->value));
}

static ld_lifted lift_difference(const operation *op) {
  ld_lifted right = right_of(op);
  const ld_poly *length = ld_lift_length(op->frame, op->left.value, right.value);
  return length ? (ld_lifted){length, op->algebra->one, true, false} : lift_ring(op, ld_sub, right);
}

static ld_lifted lift_shift_left(const operation *op) {
  int shift = shift_of(op);
  return shift < 0 ? FAILED
                   : lift_ring(op, ld_mul, number(op->algebra, ld_power_of_two((unsigned)shift)));
}

/* `value` / 2^zeros, modulo the rest of its bits, if it is plainly such a multiple. The value
 * itself may be too large for a polynomial. */
static ld_lifted lift_high_bits(const operation *op, LLVMValueRef value, int zeros, int fuel) {
  ld_algebra *algebra = op->algebra;
  LLVMOpcode opcode = fuel && LLVMIsAInstruction(value) ? ld_opcode(value) : 0;
  LLVMValueRef by = opcode == LLVMShl ? LLVMIsAConstantInt(LLVMGetOperand(value, 1)) : NULL;
  uint64_t shift = by ? LLVMConstIntGetZExtValue(by) : 0;
  if (by && shift >= (uint64_t)zeros && shift < op->bits)
    return apply(algebra, ld_mul, ld_lift(op->frame, LLVMGetOperand(value, 0), op->block),
                 number(algebra, ld_power_of_two((unsigned)(shift - (uint64_t)zeros))), false,
                 false);
  ld_lifted whole = ld_lift(op->frame, value, op->block);
  ld_division parts =
      ld_divide(algebra, whole.value, ld_constant(algebra, ld_power_of_two((unsigned)zeros)));
  if (parts.remainder == algebra->zero)
    return (ld_lifted){parts.quotient, whole.valid, false, false};
  if (opcode != LLVMAdd && opcode != LLVMSub)
    return FAILED;
  return apply(algebra, opcode == LLVMAdd ? ld_add : ld_sub,
               lift_high_bits(op, LLVMGetOperand(value, 0), zeros, fuel - 1),
               lift_high_bits(op, LLVMGetOperand(value, 1), zeros, fuel - 1), false, false);
}

/* A shift left and back is an extension from fewer bits. From 32, it may take a product along. */
static ld_lifted lift_round_trip(const operation *op, int shift, bool is_signed) {
  enum { FUEL = 3 };
  LLVMValueRef inner = LLVMGetOperand(op->value, 0);
  int zeros = op->bits == 64 && shift < 32 ? 32 : shift;
  ld_lifted narrow = lift_high_bits(op, inner, zeros, FUEL);
  if (!narrow.value && zeros != shift)
    narrow = lift_high_bits(op, inner, zeros = shift, FUEL);
  narrow = ld_read_as(op->frame, narrow, op->bits - (unsigned)zeros, is_signed, op->block);
  narrow.value = ld_times(op->algebra, narrow.value, ld_power_of_two((unsigned)(zeros - shift)));
  return extend(narrow, is_signed);
}

static ld_lifted lift_shift_right(const operation *op, bool is_signed) {
  ld_algebra *algebra = op->algebra;
  int shift = shift_of(op);
  if (shift < 0)
    return FAILED;
  ld_lifted scale = number(algebra, ld_power_of_two((unsigned)shift));
  /* What is too large for a polynomial is an unknown, and so counts as exact. */
  bool is_exact = (is_signed ? op->left.is_signed : op->left.is_unsigned) &&
                  !ld_contains(op->left.value, LD_UNKNOWN);
  ld_lifted whole = is_exact ? FAILED : lift_round_trip(op, shift, is_signed);
  if (whole.value)
    return whole;
  return apply(algebra, ld_div, read_as(op, op->left, is_signed), scale, is_signed, !is_signed);
}

/* The lowest bit of a ^ b is that of a + b. */
static ld_lifted lift_parity(const operation *op, LLVMValueRef both) {
  ld_lifted sum = apply(op->algebra, ld_add, ld_lift(op->frame, LLVMGetOperand(both, 0), op->block),
                        ld_lift(op->frame, LLVMGetOperand(both, 1), op->block), false, false);
  return apply(op->algebra, ld_mod, (ld_lifted){sum.value, sum.valid, true, true},
               number(op->algebra, 2), true, true);
}

static ld_lifted lift_xor(const operation *op) {
  ld_lifted right = right_of(op);
  if (right.value == ld_constant(op->algebra, -1))
    return apply(op->algebra, ld_sub, right, op->left, true, false);
  const ld_range BIT = {0, 1};
  return ld_range_within(ld_range_of(op->left.value), BIT) &&
                 ld_range_within(ld_range_of(right.value), BIT)
             ? lift_parity(op, op->value)
             : FAILED;
}

static ld_lifted lift_mask(const operation *op) {
  ld_algebra *algebra = op->algebra;
  ld_lifted right = right_of(op);
  if (right.value == algebra->one && ld_opcode(LLVMGetOperand(op->value, 0)) == LLVMXor)
    return lift_parity(op, LLVMGetOperand(op->value, 0));
  if (!ld_is_constant(right.value))
    return FAILED;
  int64_t mask = ld_constant_term(right.value);
  /* LLVM leaves bits that it knows to be zero out of the mask. */
  ld_wide content =
      op->left.value ? ld_gcd(ld_content(op->left.value), ld_constant_term(op->left.value)) : 0;
  if (mask > 0 && content && (content & -content) <= mask)
    mask |= (int64_t)(content & -content) - 1;
  uint64_t low_bits = (uint64_t)(mask < 0 ? ~mask : mask);
  if (!low_bits || low_bits & (low_bits + 1))
    return FAILED;
  unsigned count = (unsigned)__builtin_popcountll(low_bits);
  ld_lifted low = {op->left.value, op->left.valid, false, false};
  if (mask > 0)
    return extend(read_value(op->frame, LLVMGetOperand(op->value, 0), low, count, false, op->block),
                  false);
  const ld_poly *whole = op->left.value, *unit = ld_constant(algebra, ld_power_of_two(count));
  /* For a size, the number of such units is likely to be used too. */
  return (ld_lifted){ld_is_invariant(whole) ? ld_mul(algebra, ld_div(algebra, whole, unit), unit)
                                            : ld_sub(algebra, whole, ld_mod(algebra, whole, unit)),
                     low.valid, op->left.is_signed, op->left.is_unsigned};
}

/* A sum, if one side has only bits below those of the other. LLVM does not always say so. */
static ld_lifted lift_or(const operation *op) {
  ld_algebra *algebra = op->algebra;
  ld_lifted sides[] = {op->left, right_of(op)};
  bool is_sum = LLVMGetIsDisjoint(op->value);
  for (int k = 0; k < 2 && !is_sum; k++) {
    ld_wide content = ld_gcd(ld_content(sides[k].value), ld_constant_term(sides[k].value));
    is_sum = ld_range_within(ld_range_of(sides[!k].value), (ld_range){0, (content & -content) - 1});
  }
  return is_sum ? apply(algebra, ld_add, sides[0], sides[1], true, true) : FAILED;
}

bool ld_grows_from_zero(const ld_poly *p) {
  LD_EACH_TERM (term, p)
    if (term->coefficient < 0)
      return false;
  return true;
}

/* C rounds towards zero, and the algebra rounds down. */
static ld_lifted lift_division(const operation *op, binary_function *function, bool is_signed) {
  ld_algebra *algebra = op->algebra;
  ld_lifted a = read_as(op, op->left, is_signed), b = read_as(op, right_of(op), is_signed);
  if (!ld_is_invariant(b.value))
    return FAILED;
  b.valid = ld_and(algebra, b.valid, ld_below(algebra, algebra->zero, b.value));
  /* A remainder is bounded whatever the dividend, which may be data that no guard can test. */
  if ((!a.value || (!is_signed && (!a.valid || ld_contains(a.valid, LD_UNKNOWN)))) &&
      function == ld_mod && ld_is_inside(op->frame, op->block))
    a = (ld_lifted){
        ld_fresh_unknown(op->frame, op->block, ld_type_range(op->bits, is_signed))->poly,
        algebra->one, is_signed, !is_signed};
  ld_lifted result = apply(algebra, function, a, b, is_signed, !is_signed);
  const ld_poly *positive = ld_nonnegative(algebra, a.value);
  if (is_signed && !ld_proves(algebra, positive, ld_facts_at(op->frame, op->block))) {
    /* From before the nest, it is better a parameter than a choice. */
    if (!ld_is_inside(op->frame, op->block))
      return FAILED;
    const ld_poly *least = ld_lower(algebra, a.value, ld_facts_at(op->frame, op->block));
    if (ld_is_constant(b.value) && ld_is_invariant(least) && ld_grows_from_zero(least)) {
      result.valid = ld_and(algebra, result.valid, positive);
      return result;
    }
    const ld_poly *mirrored = function(algebra, ld_times(algebra, a.value, -1), b.value);
    result.value = ld_select(algebra, positive, result.value, ld_times(algebra, mirrored, -1));
  }
  return result;
}

static ld_lifted lift_intrinsic(const operation *op) {
  ld_algebra *algebra = op->algebra;
  LLVMValueRef call = op->value;
  if (ld_is_intrinsic(call, "abs")) {
    ld_lifted x = read_as(op, op->left, true);
    return (ld_lifted){ld_max(algebra, x.value, ld_times(algebra, x.value, -1)), x.valid,
                       !LLVMIsNull(LLVMGetOperand(call, 1)), true};
  }
  bool is_min = ld_is_intrinsic(call, "smin") || ld_is_intrinsic(call, "umin");
  bool is_signed = ld_is_intrinsic(call, "smin") || ld_is_intrinsic(call, "smax");
  bool saturates = ld_is_intrinsic(call, "usub.sat");
  if (!is_min && !is_signed && !saturates && !ld_is_intrinsic(call, "umax"))
    return FAILED;
  ld_lifted right = read_as(op, right_of(op), is_signed);
  ld_lifted extreme =
      apply(algebra, is_min ? ld_min : ld_max, read_as(op, op->left, is_signed), right, true, true);
  return saturates ? apply(algebra, ld_sub, extreme, right, false, true) : extreme;
}

/* NULL if it has none. */
static const ld_symbol *varying_factor(const ld_poly *p) {
  for (int t = 0; p && t < p->count; t++)
    for (int k = 0; k < p->terms[t].degree; k++)
      if (p->terms[t].factor[k]->depth)
        return p->terms[t].factor[k];
  return NULL;
}

/* A Fortran descriptor has its strides in bytes, which are shifted to count elements. If each is a
 * multiple of the element's size, nothing is lost by that. */
static ld_lifted lift_shifted_bytes(const operation *op, LLVMValueRef index, uint64_t stride) {
  ld_algebra *algebra = op->algebra;
  LLVMValueRef shift = ld_opcode(index) == LLVMAShr ? LLVMGetOperand(index, 1) : NULL;
  if (!LLVMIsAConstantInt(shift) || !stride || stride & (stride - 1) ||
      ld_width_of(op->frame->lifter, LLVMTypeOf(index)) != op->bits ||
      LLVMConstIntGetZExtValue(shift) != (unsigned)__builtin_ctzll(stride))
    return FAILED;
  ld_lifted bytes = ld_lift(op->frame, LLVMGetOperand(index, 0), op->block);
  const ld_poly *size = ld_constant(algebra, stride), *rest = bytes.value;
  for (const ld_symbol *subscript; (subscript = varying_factor(rest));) {
    ld_division parts = ld_divide(algebra, rest, subscript->poly);
    if (!ld_is_invariant(parts.quotient) ||
        (ld_is_constant(parts.quotient) && parts.quotient != algebra->zero))
      return FAILED;
    bytes.valid = ld_and(algebra, bytes.valid,
                         ld_at_most(algebra, ld_mod(algebra, parts.quotient, size), algebra->zero));
    rest = parts.remainder;
  }
  bytes.valid =
      ld_and(algebra, bytes.valid, ld_at_most(algebra, ld_mod(algebra, rest, size), algebra->zero));
  return ld_is_invariant(rest) && rest != bytes.value && bytes.valid ? note_range(bytes, op->bits)
                                                                     : FAILED;
}

static ld_lifted lift_index(const operation *op, LLVMValueRef index, uint64_t stride) {
  ld_lifted bytes = lift_shifted_bytes(op, index, stride);
  if (bytes.value)
    return bytes;
  ld_lifted x = ld_lift(op->frame, index, op->block);
  unsigned bits = ld_width_of(op->frame->lifter, LLVMTypeOf(index));
  x = bits < op->bits ? ld_read_as(op->frame, x, bits, true, op->block) : note_range(x, op->bits);
  return apply(op->algebra, ld_mul, x, number(op->algebra, stride), true, false);
}

static ld_lifted lift_address(const operation *op) {
  LLVMTargetDataRef layout = op->frame->lifter->program->layout;
  bool no_wrap = LLVMGEPGetNoWrapFlags(op->value) & (LLVMGEPFlagInBounds | LLVMGEPFlagNUSW);
  ld_lifted address = op->left;
  LLVMTypeRef type = LLVMGetGEPSourceElementType(op->value);
  for (unsigned k = 1; k < (unsigned)LLVMGetNumOperands(op->value); k++) {
    LLVMValueRef index = LLVMGetOperand(op->value, k);
    ld_lifted offset;
    if (k > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
      unsigned field = (unsigned)LLVMConstIntGetZExtValue(index);
      offset = number(op->algebra, LLVMOffsetOfElement(layout, type, field));
      type = LLVMStructGetTypeAtIndex(type, field);
    } else {
      type = k > 1 ? LLVMGetElementType(type) : type;
      if (LLVMGetTypeKind(type) == LLVMScalableVectorTypeKind)
        return FAILED;
      offset = lift_index(op, index, LLVMABISizeOfType(layout, type));
    }
    address = apply(op->algebra, ld_add, address, offset, no_wrap, false);
  }
  return address;
}

/* As in i == wanted, where -1 often stands for none. It is better a parameter than an assumption.
 */
static bool is_sought_index(const operation *op) {
  ld_analyses *analyses = op->frame->lifter->program->analyses;
  if (!LLVMIsAInstruction(op->value) || ld_is_computed_inside(op->frame, op->value))
    return false;
  LD_EACH_USER (user, op->value) {
    ld_ir_loop *loop = ld_ir_loop_of(analyses, LLVMGetInstructionParent(user));
    if (!LLVMIsAICmpInst(user) || LLVMGetICmpPredicate(user) > LLVMIntNE || !loop ||
        ld_ir_loop_latch(loop) == LLVMGetInstructionParent(user))
      return false;
  }
  return true;
}

static ld_lifted lift_cast(const operation *op, LLVMOpcode opcode) {
  unsigned to = ld_width_of(op->frame->lifter, LLVMTypeOf(op->value));
  if (to == op->bits)
    return op->left;
  if (to < op->bits) {
    bool has_flags = opcode == LLVMTrunc && LLVMIsAInstruction(op->value);
    bool nuw = has_flags && LLVMGetNUW(op->value), nsw = has_flags && LLVMGetNSW(op->value);
    return (ld_lifted){op->left.value, op->left.valid, nsw && op->left.is_signed,
                       nuw && (op->left.is_signed || op->left.is_unsigned)};
  }
  if (opcode == LLVMZExt && LLVMGetNNeg(op->value) && op->left.is_signed)
    return extend(op->left, false);
  if (opcode == LLVMZExt && is_sought_index(op))
    return FAILED;
  return extend(
      ld_lift_exact(op->frame, LLVMGetOperand(op->value, 0), opcode == LLVMSExt, op->block),
      opcode == LLVMSExt);
}

/* As (n + 31) / 32 does. */
static bool counts_blocks(ld_algebra *algebra, const ld_poly *p) {
  const ld_symbol *quotient = ld_as(p, LD_DIV);
  return quotient && ld_is_constant(quotient->operand[1]) &&
         ld_as_symbol(
             ld_plus(algebra, ld_sub(algebra, quotient->operand[0], quotient->operand[1]), 1));
}

/* A division or a minimum from before the nest is better a parameter than an assumption, unless it
 * is one of a size. */
static ld_lifted unless_assumed_outside(const operation *op, ld_lifted x) {
  return x.valid == op->algebra->one || ld_is_inside(op->frame, op->block) ||
                 counts_blocks(op->algebra, x.value)
             ? x
             : FAILED;
}

static ld_lifted lift_operation(const operation *op, LLVMOpcode opcode) {
  switch (opcode) {
  case LLVMAdd:
    return lift_ring(op, ld_add, right_of(op));
  case LLVMSub:
    return lift_difference(op);
  case LLVMMul:
    return lift_ring(op, ld_mul, right_of(op));
  case LLVMShl:
    return lift_shift_left(op);
  case LLVMOr:
    return lift_or(op);
  case LLVMXor:
    return lift_xor(op);
  case LLVMAnd:
    return lift_mask(op);
  case LLVMAShr:
  case LLVMLShr:
    return unless_assumed_outside(op, lift_shift_right(op, opcode == LLVMAShr));
  case LLVMSDiv:
  case LLVMUDiv:
    return unless_assumed_outside(op, lift_division(op, ld_div, opcode == LLVMSDiv));
  case LLVMSRem:
  case LLVMURem:
    return unless_assumed_outside(op, lift_division(op, ld_mod, opcode == LLVMSRem));
  case LLVMCall:
    return unless_assumed_outside(op, lift_intrinsic(op));
  case LLVMGetElementPtr:
    return lift_address(op);
  default:
    return lift_cast(op, opcode);
  }
}

static bool is_bit(LLVMValueRef value) {
  return LLVMIsAInstruction(value) && ld_opcode(value) == LLVMAnd &&
         LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind &&
         LLVMGetOperand(value, 1) == LLVMConstInt(LLVMTypeOf(value), 1, false);
}

static bool is_arithmetic(LLVMValueRef value) {
  static const char *const intrinsics[] = {"smin", "smax", "umin", "umax", "abs", "usub.sat"};
  switch (ld_opcode(value)) {
  case LLVMOr:
    return LLVMGetIsDisjoint(value) ||
           LLVMTypeOf(value) != LLVMInt1TypeInContext(LLVMGetValueContext(value));
  case LLVMXor:
    return LLVMGetOperand(value, 1) == LLVMConstAllOnes(LLVMTypeOf(value)) ||
           is_bit(LLVMGetOperand(value, 0)) || is_bit(LLVMGetOperand(value, 1));
  case LLVMAnd:
  case LLVMShl:
  case LLVMAShr:
  case LLVMLShr:
    return LLVMIsAConstantInt(LLVMGetOperand(value, 1));
  case LLVMCall:
    return ld_is_intrinsic_among(value, intrinsics, LD_COUNT(intrinsics));
  case LLVMAdd:
  case LLVMSub:
  case LLVMMul:
  case LLVMSDiv:
  case LLVMUDiv:
  case LLVMSRem:
  case LLVMURem:
  case LLVMGetElementPtr:
  case LLVMTrunc:
  case LLVMZExt:
  case LLVMSExt:
  case LLVMPtrToInt:
  case LLVMIntToPtr:
    return true;
  default:
    return false;
  }
}

ld_lifted ld_lift_arithmetic(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef block) {
  if (!is_arithmetic(value))
    return FAILED;
  LLVMValueRef first = LLVMGetOperand(value, 0);
  unsigned bits = ld_width_of(frame->lifter, LLVMTypeOf(first));
  if (!bits)
    return FAILED;
  operation op = {frame, frame->lifter->algebra,
                  value, block,
                  bits,  note_range(ld_lift(frame, first, block), bits)};
  ld_lifted x = lift_operation(&op, ld_opcode(value));
  x.value = ld_recombine(op.algebra, x.value);
  return note_range(x, ld_width_of(frame->lifter, LLVMTypeOf(value)));
}

/* Is the value one that the nest can be given? ScalarEvolution looks into earlier loops too. */
static bool is_available(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef use) {
  if (!LLVMIsAInstruction(value) || ld_is_computed_inside(frame, value))
    return true;
  ld_ir_loop *loop =
      ld_ir_loop_of(frame->lifter->program->analyses, LLVMGetInstructionParent(value));
  return !loop || ld_ir_loop_contains(loop, use);
}

/* `known` has the parts of the expression that have been lifted, since they may be shared. */
static ld_lifted lift_scev(ld_frame *frame, const ld_scev *scev, LLVMBasicBlockRef use,
                           ld_table *known);

static ld_lifted lift_scev_operand(ld_frame *frame, const ld_scev *scev, ld_scev_kind user,
                                   LLVMBasicBlockRef use, ld_table *known) {
  ld_lifted *lifted = ld_get(known, scev);
  if (!lifted) {
    lifted = LD_NEW(frame->lifter->arena, ld_lifted);
    *lifted = lift_scev(frame, scev, use, known);
    ld_put(frame->lifter->arena, known, scev, lifted);
  }
  ld_lifted x = *lifted;
  if (user == LD_SCEV_ADD || user == LD_SCEV_MUL || user == LD_SCEV_SAME_BITS ||
      user == LD_SCEV_RECURRENCE)
    return x;
  return ld_read_as(frame, x, ld_width_of(frame->lifter, ld_scev_inspect(scev).type),
                    user == LD_SCEV_SEXT || user == LD_SCEV_SMIN || user == LD_SCEV_SMAX, use);
}

static ld_lifted combine_scev(ld_frame *frame, const ld_scev_view *view, ld_lifted a, ld_lifted b) {
  ld_algebra *algebra = frame->lifter->algebra;
  bool nsw = view->no_signed_wrap, nuw = view->no_unsigned_wrap;
  switch (view->kind) {
  case LD_SCEV_ADD:
    return apply(algebra, ld_add, a, b, nsw, nuw);
  case LD_SCEV_MUL:
    return apply(algebra, ld_mul, a, b, nsw, nuw);
  case LD_SCEV_UDIV:
    b.valid = ld_and(algebra, b.valid, ld_below(algebra, algebra->zero, b.value));
    return ld_is_invariant(b.value) ? apply(algebra, ld_div, a, b, false, true) : FAILED;
  case LD_SCEV_RECURRENCE:
    b.value = ld_mul(algebra, b.value, ld_loop_for(frame, view->loop)->counter->poly);
    return apply(algebra, ld_add, a, b, nsw, nuw);
  default:
    return apply(algebra,
                 view->kind == LD_SCEV_SMIN || view->kind == LD_SCEV_UMIN ? ld_min : ld_max, a, b,
                 true, true);
  }
}

static ld_lifted lift_scev(ld_frame *frame, const ld_scev *scev, LLVMBasicBlockRef use,
                           ld_table *known) {
  ld_lifter *lifter = frame->lifter;
  if (!scev || ld_is_exhausted())
    return FAILED;
  ld_scev_view view = ld_scev_inspect(scev);
  unsigned bits = ld_width_of(lifter, view.type);
  if (!bits || view.kind == LD_SCEV_OTHER ||
      (view.loop && (view.operand_count != 2 || !ld_ir_loop_contains(view.loop, use))))
    return FAILED;
  if (view.kind == LD_SCEV_VALUE)
    return is_available(frame, view.value, use) ? ld_lift(frame, view.value, use) : FAILED;
  ld_lifted x = lift_scev_operand(frame, view.operands[0], view.kind, use, known);
  if (view.kind == LD_SCEV_ZEXT || view.kind == LD_SCEV_SEXT)
    x = extend(x, view.kind == LD_SCEV_SEXT);
  else if (view.kind == LD_SCEV_SAME_BITS &&
           bits < ld_width_of(lifter, ld_scev_inspect(view.operands[0]).type))
    x.is_signed = x.is_unsigned = false;
  for (int k = 1; x.value && k < view.operand_count; k++)
    x = combine_scev(frame, &view, x,
                     lift_scev_operand(frame, view.operands[k], view.kind, use, known));
  x.value = ld_recombine(lifter->algebra, x.value);
  return x.value && x.valid ? note_range(x, bits) : FAILED;
}

ld_lifted ld_lift_scev(ld_frame *frame, const ld_scev *scev, LLVMBasicBlockRef use) {
  return lift_scev(frame, scev, use, &(ld_table){0});
}
