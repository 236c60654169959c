/* Subscripts that only the data keep within an array which all iterations share, as with the marks
 * and the queue of a graph search. The array's ends are a guess, which generated code checks before
 * each such access. */
#include "model/lifter.h"
#include "runtime/abi.h"

enum { LEAST_BLOCK = 16 };

const ld_poly *ld_size_of_variable(const ld_nest *nest, const ld_poly *base) {
  const ld_symbol *symbol = ld_as(base, LD_PARAMETER);
  LLVMValueRef variable = symbol ? symbol->origin : NULL;
  LLVMTypeRef type = LLVMIsAGlobalVariable(variable) && !LLVMIsDeclaration(variable)
                         ? LLVMGlobalGetValueType(variable)
                     : LLVMIsAAllocaInst(variable) &&
                             LLVMIsAConstantInt(LLVMGetOperand(variable, 0)) &&
                             LLVMConstIntGetZExtValue(LLVMGetOperand(variable, 0)) == 1
                         ? LLVMGetAllocatedType(variable)
                         : NULL;
  return type ? ld_constant(nest->algebra, LLVMABISizeOfType(nest->lifter->program->layout, type))
              : NULL;
}

static bool moves(const ld_nest *nest, const ld_access *access) {
  return ld_mentions(access->offset, nest->loops.items[0]->counter);
}

ld_span ld_first_fill(const ld_nest *nest, const ld_poly *base) {
  ld_span all = {0};
  bool is_long = false;
  LD_EACH (access, nest->accesses) {
    if (access->base != base)
      continue;
    if (!access->writes || ld_is_loan(access) || ld_is_irregular(nest, access) ||
        moves(nest, access))
      break;
    all = ld_hull(nest->algebra, all, ld_extent(nest, access));
    is_long |= access->is_bulk || access->offset->depth;
  }
  return is_long && all.low && all.high ? all : (ld_span){0};
}

ld_span ld_guess_ends(const ld_nest *nest, const ld_poly *base) {
  ld_algebra *algebra = nest->algebra;
  ld_span filled = ld_first_fill(nest, base);
  const ld_poly *size = ld_size_of_variable(nest, base);
  if (filled.low || size)
    return filled.low ? filled : (ld_span){algebra->zero, size};
  ld_symbol *block =
      ld_symbol_of(algebra, LD_BLOCK_SIZE, (ld_range){0, LD_LARGEST_BLOCK}, base, NULL, NULL);
  block->name = ld_format(algebra->arena, "(the size of %s)", ld_as_symbol(base)->name);
  return (ld_span){algebra->zero, block->poly};
}

static bool needs_ends(const ld_nest *nest, const ld_access *access) {
  const ld_symbol *base = ld_as_symbol(access->base);
  if (!base || !base->is_pointer || base->depth || base->kind == LD_ROWS || access->record ||
      access->hoisted || access->operation->is_hidden || !ld_is_irregular(nest, access))
    return false;
  bool is_written = false, is_shared = true;
  LD_EACH (other, nest->accesses)
    if (other->base == access->base) {
      is_written |= other->writes;
      is_shared &= !other->record || other->record->is_whole;
      is_shared &= !moves(nest, other) || !ld_is_irregular(nest, other);
    }
  return is_written && is_shared &&
         (!ld_is_bounded(nest, access) || ld_first_fill(nest, access->base).low);
}

LLVMValueRef ld_first_without_ends(const ld_nest *nest) {
  LD_EACH (access, nest->accesses)
    if (needs_ends(nest, access))
      return access->site;
  return NULL;
}

void ld_confine_to_arrays(ld_nest *nest) {
  ld_algebra *algebra = nest->algebra;
  LD_EACH (access, nest->accesses) {
    ld_span ends = needs_ends(nest, access) ? ld_guess_ends(nest, access->base) : (ld_span){0};
    const ld_poly *bytes = ld_sub(algebra, ends.high, ends.low);
    if (!bytes)
      continue;
    ld_record_check *check = LD_NEW(algebra->arena, ld_record_check);
    *check = (ld_record_check){access->base, access->base, ends.low, bytes, .is_whole = true};
    access->record = check;
    nest->assumes = ld_and(
        algebra, nest->assumes,
        ld_at_most(algebra, ld_constant(algebra, ld_as(bytes, LD_BLOCK_SIZE) ? LEAST_BLOCK : 1),
                   bytes));
  }
  *nest->extents = (ld_table){0};
}
