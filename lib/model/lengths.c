/* The size of a[i] in a vector of vectors is the difference of two pointers that each row has for
 * itself. The model takes all rows to be as long as the first that the nest looks at, and has the
 * check of the rows (rows.h) see to that. */
#include "model/lifter.h"
#include "runtime/rows.h"

/* NULL unless the nest loads it from somewhere else each time. */
static const ld_symbol *varying_load(const ld_frame *frame, const ld_poly *p) {
  const ld_symbol *symbol = ld_as(p, LD_UNKNOWN);
  return symbol && LLVMIsALoadInst(symbol->origin) && ld_is_plain_access(symbol->origin) &&
                 ld_get(&frame->symbols, symbol->origin) == symbol
             ? symbol
             : NULL;
}

static ld_lifted address_of(ld_frame *frame, LLVMValueRef load) {
  return ld_lift(frame, LLVMGetOperand(load, 0), LLVMGetInstructionParent(load));
}

/* What the load gives in the first iteration; NULL if that cannot be told. */
static const ld_poly *at_first(ld_frame *frame, LLVMValueRef load, int fuel) {
  ld_algebra *algebra = frame->lifter->algebra;
  ld_lifted address = address_of(frame, load);
  const ld_poly *whole = address.value;
  LD_EACH_TERM (term, whole) {
    const ld_symbol *read = term->degree == 1 ? varying_load(frame, term->factor[0]->poly) : NULL;
    if (read)
      address.value = ld_substitute(algebra, address.value, read,
                                    fuel ? at_first(frame, read->origin, fuel - 1) : NULL);
  }
  for (const ld_loop *loop = ld_loop_around(frame, LLVMGetInstructionParent(load)); loop;
       loop = loop->parent) {
    address.value = ld_substitute(algebra, address.value, loop->counter, algebra->zero);
    address.valid = ld_substitute(algebra, address.valid, loop->counter, algebra->zero);
  }
  return ld_is_invariant(address.value) && ld_is_invariant(address.valid)
             ? ld_load_in_guard(frame, load, address).value
             : NULL;
}

/* The pointer at the top, and how far down from it the load is. */
static const ld_poly *origin_of(ld_frame *frame, LLVMValueRef load, int *level) {
  const ld_poly *base = ld_base_of(frame->lifter->algebra, address_of(frame, load).value);
  const ld_symbol *above = *level < LD_MAX_INDIRECTIONS ? varying_load(frame, base) : NULL;
  *level += above != NULL;
  return above ? origin_of(frame, above->origin, level) : base;
}

const ld_poly *ld_lift_length(ld_frame *frame, const ld_poly *end, const ld_poly *start) {
  ld_lifter *lifter = frame->lifter;
  ld_algebra *algebra = lifter->algebra;
  const ld_symbol *ends[] = {varying_load(frame, start), varying_load(frame, end)};
  if (!ends[0] || !ends[1] || !ends[0]->is_pointer || !ends[1]->is_pointer ||
      lifter->lessons->is_ragged || lifter->has_ended ||
      lifter->thoroughness != LD_STOP_AT_EFFECT ||
      ld_sub(algebra, address_of(frame, ends[1]->origin).value,
             address_of(frame, ends[0]->origin).value) != ld_constant(algebra, LD_POINTER_BYTES))
    return NULL;
  ld_row_length found = {ends[0], ends[1], .level = 0};
  found.top = origin_of(frame, ends[0]->origin, &found.level);
  LD_EACH (known, lifter->lengths)
    if (known->top == found.top && known->level == found.level)
      found.bytes = known->bytes;
  if (!found.bytes) {
    const ld_poly *first = at_first(frame, ends[0]->origin, LD_MAX_INDIRECTIONS);
    found.bytes =
        first ? ld_sub(algebra, at_first(frame, ends[1]->origin, LD_MAX_INDIRECTIONS), first)
              : NULL;
    found.bytes = ld_sealed(algebra, found.bytes);
  }
  if (found.bytes)
    LD_PUSH(lifter->arena, lifter->lengths, found);
  return found.bytes;
}
