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

typedef struct {
  const ld_nest *nest;
  ld_deferral *deferral;
  const ld_poly *only; /* If not NULL, steps may leave their blocks, but lead to no other array. */
} walk;

static bool defer_array(walk w, const ld_poly *base);

static bool may_follow(walk w, LLVMValueRef step, LLVMValueRef user) {
  const ld_frame *root = w.nest->lifter->root;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(user);
  return w.only ? ld_is_inside(root, block) && !(LLVMIsAPHINode(user) && block == ld_entry_of(root))
                : block == LLVMGetInstructionParent(step) && !LLVMIsAPHINode(user);
}

static bool defer(walk w, LLVMValueRef step) {
  if (ld_values_contain(w.deferral->steps, step))
    return true;
  LD_PUSH(w.nest->lifter->arena, w.deferral->steps, step);
  LD_EACH_USER (user, step) {
    const ld_access *store = LLVMIsAStoreInst(user) ? store_made_by(w.nest, user) : NULL;
    if (w.deferral->steps.count > MOST_STEPS || !may_follow(w, step, user) || ld_is_pointer(user) ||
        !(store ? LLVMGetOperand(user, 1) != step && defer_array(w, store->base)
                : (LLVMIsAPHINode(user) || ld_is_pure(w.nest->lifter->program, user)) &&
                      defer(w, user)))
      return false;
  }
  return true;
}

static bool defer_array(walk w, const ld_poly *base) {
  LD_EACH (access, w.nest->accesses) {
    if (access->base != base || access->hoisted ||
        ld_accesses_contain(w.deferral->accesses, access))
      continue;
    LD_PUSH(w.nest->lifter->arena, w.deferral->accesses, (const ld_access *)access);
    if (access->is_bulk || access->replayed || !ld_is_direct(access) ||
        !defer(w, access->instruction))
      return false;
  }
  return !w.only || base == w.only;
}

bool ld_defer_array(const ld_nest *nest, ld_deferral *deferral, const ld_poly *base,
                    bool across_blocks) {
  return defer_array((walk){nest, deferral, across_blocks ? base : NULL}, base);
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
