#include "model/deferral.h"

#include "model/lifter.h"
#include "model/updates.h"

enum { MOST_STEPS = 400 };

static const ld_access *store_made_by(const ld_nest *nest, LLVMValueRef store) {
  LD_EACH (access, nest->accesses)
    if (access->instruction == store)
      return access;
  return NULL;
}

static bool defer(const ld_nest *nest, ld_deferral *deferral, LLVMValueRef step) {
  if (ld_values_contain(deferral->steps, step))
    return true;
  LD_PUSH(nest->lifter->arena, deferral->steps, step);
  LD_EACH_USER (user, step) {
    const ld_access *store = LLVMIsAStoreInst(user) ? store_made_by(nest, user) : NULL;
    if (deferral->steps.count > MOST_STEPS ||
        LLVMGetInstructionParent(user) != LLVMGetInstructionParent(step) || ld_is_pointer(user) ||
        !(store ? LLVMGetOperand(user, 1) != step && ld_defer_array(nest, deferral, store->base)
                : ld_is_pure(nest->lifter->program, user) && defer(nest, deferral, user)))
      return false;
  }
  return true;
}

bool ld_defer_array(const ld_nest *nest, ld_deferral *deferral, const ld_poly *base) {
  LD_EACH (access, nest->accesses) {
    if (access->base != base || access->hoisted || ld_accesses_contain(deferral->accesses, access))
      continue;
    LD_PUSH(nest->lifter->arena, deferral->accesses, (const ld_access *)access);
    if (access->is_bulk || access->replayed || !ld_is_direct(access) ||
        !defer(nest, deferral, access->instruction))
      return false;
  }
  return true;
}

/* The link that holds the scalar's value when the block starts; NULL if that depends on the way. */
static LLVMValueRef link_at_start(const ld_nest *nest, const ld_scalar *scalar,
                                  const ld_table *ends, LLVMBasicBlockRef block) {
  LD_EACH_PHI (phi, block)
    if (ld_is_link(scalar, phi))
      return phi;
  ld_blocks from = ld_edges_into(nest->lifter->root, block);
  LD_EACH (before, from)
    if (ld_get(ends, *before) != ld_get(ends, from.items[0]))
      return NULL;
  return from.count ? ld_get(ends, from.items[0]) : NULL;
}

bool ld_can_defer_scalar(const ld_nest *nest, const ld_scalar *scalar) {
  ld_lifter *lifter = nest->lifter;
  if (scalar->kind != LD_REDUCTION || scalar->cell ||
      (scalar->operation != LD_OP_ADD && scalar->operation != LD_OP_MUL))
    return false;
  ld_table ends = {0};
  LD_EACH (block, lifter->root->blocks) {
    LLVMValueRef start = link_at_start(nest, scalar, &ends, *block), end = start;
    LD_EACH_INSTRUCTION (link, *block) {
      if (LLVMIsAPHINode(link) || !ld_is_link(scalar, link))
        continue;
      for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(link); k++) {
        LLVMValueRef old = LLVMGetOperand(link, k);
        if (ld_is_link(scalar, old) && old != start &&
            (LLVMIsAPHINode(old) || LLVMGetInstructionParent(old) != *block))
          return false;
      }
      end = link;
    }
    ld_put(lifter->arena, &ends, *block, end);
  }
  LD_EACH (block, lifter->root->blocks)
    LD_EACH_PHI (phi, *block)
      for (unsigned k = 0; ld_is_link(scalar, phi) && k < LLVMCountIncoming(phi); k++)
        if (ld_is_inside(lifter->root, LLVMGetIncomingBlock(phi, k)) &&
            ld_get(&ends, LLVMGetIncomingBlock(phi, k)) != LLVMGetIncomingValue(phi, k))
          return false;
  return true;
}
