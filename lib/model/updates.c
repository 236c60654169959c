#include "model/updates.h"

#include "ir/checks.h"
#include "ir/library.h"
#include "ir/operators.h"
#include "model/lifter.h"
#include "model/summary.h"

enum { LONGEST_UPDATE = 8 };

static bool has_one_use(LLVMValueRef value) {
  LLVMUseRef use = LLVMGetFirstUse(value);
  return use && !LLVMGetNextUse(use);
}

/* The load from `pointer` that `value` combines with other things. */
static LLVMValueRef updated_load(LLVMValueRef value, LLVMValueRef pointer, ld_cell_update *update,
                                 int fuel) {
  if (!LLVMIsAInstruction(value) || !has_one_use(value) || !fuel)
    return NULL;
  if (LLVMIsALoadInst(value))
    return LLVMGetOperand(value, 0) == pointer ? value : NULL;
  if (ld_operator_of(value) != update->operation)
    return NULL;
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(value); k++) {
    LLVMValueRef load = ld_accumulates_operand(value, k)
                            ? updated_load(LLVMGetOperand(value, k), pointer, update, fuel - 1)
                            : NULL;
    if (load) {
      update->ordered |= ld_keeps_order(value);
      return load;
    }
  }
  return NULL;
}

/* The load in `if (x < *p) *p = x`, for integers. */
static LLVMValueRef contested_load(ld_lifter *lifter, LLVMValueRef store, ld_cell_update *update) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(store);
  LLVMValueRef onward = LLVMIsABranchInst(LLVMGetNextInstruction(store));
  ld_blocks before = ld_predecessors(lifter->program, block);
  if (LLVMGetFirstInstruction(block) != store || !onward || LLVMIsConditional(onward) ||
      before.count != 1)
    return NULL;
  LLVMValueRef branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(before.items[0]));
  LLVMValueRef test = ld_comparison_of(branch);
  bool replaces_if = test && LLVMGetSuccessor(branch, 0) == block;
  LLVMBasicBlockRef join = LLVMGetSuccessor(onward, 0);
  if (!test || !has_one_use(test) || LLVMGetSuccessor(branch, replaces_if) != join)
    return NULL;
  LD_EACH_PHI (phi, join)
    if (ld_incoming(phi, block) != ld_incoming(phi, before.items[0]))
      return NULL;
  LLVMValueRef fresh = LLVMGetOperand(store, 0);
  LLVMValueRef load = LLVMIsALoadInst(LLVMGetOperand(test, LLVMGetOperand(test, 0) == fresh));
  if (!load || !has_one_use(load) || LLVMGetOperand(load, 0) != LLVMGetOperand(store, 1) ||
      LLVMGetInstructionParent(load) != before.items[0])
    return NULL;
  ld_contest contest = ld_contest_of(test, load, replaces_if);
  update->operation = contest.operation;
  return contest.fresh == fresh && contest.operation ? load : NULL;
}

static bool has_plain_type(LLVMValueRef value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind)
    return LLVMGetTypeKind(type) == LLVMFloatTypeKind ||
           LLVMGetTypeKind(type) == LLVMDoubleTypeKind;
  unsigned bits = LLVMGetIntTypeWidth(type);
  return bits == 8 || bits == 16 || bits == 32 || bits == 64;
}

ld_cell_update ld_update_by(const ld_nest *nest, const ld_access *store) {
  LLVMValueRef instruction = LLVMIsAStoreInst(store->instruction);
  if (!instruction || !ld_is_direct(store) || !has_plain_type(LLVMGetOperand(instruction, 0)))
    return (ld_cell_update){0};
  LLVMValueRef value = LLVMGetOperand(instruction, 0);
  ld_cell_update update = {.operation = ld_operator_of(value),
                           .is_float = ld_is_float(LLVMTypeOf(value))};
  LLVMValueRef load = update.operation ? updated_load(value, LLVMGetOperand(instruction, 1),
                                                      &update, LONGEST_UPDATE)
                                       : NULL;
  if (!load || LLVMGetInstructionParent(load) != LLVMGetInstructionParent(instruction))
    load = contested_load(nest->lifter, instruction, &update);
  for (const ld_access *access = store; load && access != nest->accesses.items;) {
    access--;
    if (access->instruction == load && access->base == store->base)
      update.load = access;
    if (access->base == store->base && (access->writes || update.load))
      break;
  }
  return update;
}

bool ld_is_own_instruction(const ld_access *access) {
  return access->site == access->instruction &&
         (!access->is_bulk || LLVMIsAMemIntrinsic(access->instruction));
}

/* A selection among pointers gives several accesses. */
static bool is_only_access(const ld_access *access) {
  LD_EACH (other, access->operation->frame->lifter->nest->accesses)
    if (other != access && other->operation == access->operation)
      return false;
  return true;
}

bool ld_is_direct(const ld_access *access) {
  return ld_is_own_instruction(access) && is_only_access(access);
}

bool ld_can_check(const ld_access *access) {
  return (!access->is_bulk || LLVMIsAMemIntrinsic(access->instruction)) &&
         (access->site == access->instruction ||
          !access->operation->frame->lifter->nest->has_alien_callee) &&
         (!access->writes || is_only_access(access));
}

bool ld_can_move(const ld_access *access) { return ld_can_check(access) && is_only_access(access); }

static LLVMValueRef only_user(LLVMValueRef value) {
  LLVMUseRef use = LLVMGetFirstUse(value);
  return use && !LLVMGetNextUse(use) ? LLVMGetUser(use) : NULL;
}

void *ld_store_of_sum(void *load) {
  LLVMValueRef sum = LLVMIsALoadInst(load) ? only_user(load) : NULL;
  if (!sum || LLVMGetTypeKind(LLVMTypeOf(sum)) != LLVMIntegerTypeKind ||
      !(ld_opcode(sum) == LLVMAdd || (ld_opcode(sum) == LLVMSub && LLVMGetOperand(sum, 0) == load)))
    return NULL;
  unsigned bits = LLVMGetIntTypeWidth(LLVMTypeOf(sum));
  LLVMValueRef next = LLVMGetNextInstruction(load);
  while (next && !LLVMIsALoadInst(next) && !LLVMIsAStoreInst(next) && !ld_is_call(next))
    next = LLVMGetNextInstruction(next);
  return bits >= 8 && bits <= 64 && !(bits & (bits - 1)) && LLVMIsAStoreInst(next) &&
                 next == only_user(sum) && ld_pointer_operand(next) == ld_pointer_operand(load)
             ? next
             : NULL;
}

bool ld_points_into(const ld_nest *nest, void *value, const ld_poly *base) {
  ld_frame *frame = nest->lifter->root;
  LLVMBasicBlockRef block =
      ld_is_computed_inside(frame, value) ? LLVMGetInstructionParent(value) : ld_entry_of(frame);
  return ld_is_pointer(value) &&
         ld_base_of(nest->algebra, ld_lift(frame, value, block).value) == base;
}

static bool is_only_accessed(const ld_frame *frame, LLVMValueRef pointer, ld_values *seen);

/* Is `call` one that the model has read, and that does not keep the address? */
static bool callee_only_accesses(const ld_frame *frame, LLVMValueRef call, LLVMValueRef pointer) {
  const ld_frame *callee = ld_get(&frame->callees, call);
  for (unsigned k = 0; callee && k < LLVMGetNumArgOperands(call); k++)
    if (LLVMGetOperand(call, k) == pointer &&
        (k >= LLVMCountParams(callee->function) ||
         !is_only_accessed(callee, LLVMGetParam(callee->function, k), &(ld_values){0})))
      return false;
  return callee;
}

/* Only loads, stores and steps may use the pointer: a copy's address must not be seen. */
static bool is_only_accessed(const ld_frame *frame, LLVMValueRef pointer, ld_values *seen) {
  if (ld_values_contain(*seen, pointer))
    return true;
  LD_PUSH(frame->lifter->arena, *seen, pointer);
  LD_EACH_USER (user, pointer) {
    ld_charge(LD_BUILDING_COST);
    if (ld_is_exhausted())
      return false;
    bool is_fine = LLVMIsALoadInst(user) || LLVMIsAMemIntrinsic(user) ||
                   callee_only_accesses(frame, user, pointer) ||
                   (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != pointer);
    if (LLVMIsAGetElementPtrInst(user) || LLVMIsAPHINode(user))
      is_fine = is_only_accessed(frame, user, seen);
    if (!is_fine)
      return false;
  }
  return true;
}

bool ld_can_redirect(const ld_nest *nest, const ld_access *access) {
  const ld_frame *callee = ld_get(&nest->lifter->root->callees, access->site);
  if (!callee || access->site == access->instruction)
    return ld_is_direct(access);
  LLVMValueRef pointer = ld_pointer_in_root(access->operation->frame, access->operation->pointer);
  bool is_passed = false;
  for (unsigned k = 0; k < LLVMCountParams(callee->function); k++) {
    LLVMValueRef argument = LLVMGetOperand(access->site, k);
    if (!ld_points_into(nest, argument, access->base))
      continue;
    if (!is_only_accessed(callee, LLVMGetParam(callee->function, k), &(ld_values){0}))
      return false;
    is_passed |= argument == pointer && !LLVMIsAConstant(pointer);
  }
  return is_passed;
}

/* The callee has nowhere to keep the address that outlives the iteration. */
static bool is_loan(const ld_frame *frame, LLVMValueRef call, LLVMValueRef variable) {
  ld_lifter *lifter = frame->lifter;
  if (!ld_is_defined_here(ld_callee_of(call)) || !ld_is_computed_inside(frame, call) ||
      !ld_values_contain(lifter->lent, variable))
    return false;
  const ld_summary *summary = ld_summary_of(lifter->program, ld_callee_of(call));
  bool is =
      !summary->obstacle && !summary->returns && !(summary->writes & (LD_IS_SHARED | LD_IS_LOADED));
  for (unsigned k = 0; is && k < LD_MOST_ARGUMENTS; k++)
    is = !(summary->writes >> k & 1) || LLVMGetOperand(call, k) == variable ||
         ld_is_local(lifter->root, LLVMGetOperand(call, k));
  return is;
}

static bool has_setjmp(LLVMBasicBlockRef block) {
  LD_EACH_INSTRUCTION (call, block)
    if (ld_is_intrinsic(call, "eh.sjlj.setjmp") ||
        (ld_callee_of(call) && ld_has_attribute(ld_callee_of(call), "returns_twice")))
      return true;
  return false;
}

/* A block that nothing reaches now may be the failure of a hidden check. */
static void find_later_blocks(ld_lifter *lifter) {
  ld_blocks pending = {0};
  LD_EACH_BLOCK (block, lifter->root->function)
    if (block == ld_entry_of(lifter->root) || ld_position(lifter->root->order, block) < 0 ||
        has_setjmp(block)) {
      LD_PUSH(lifter->arena, pending, block);
      ld_put(lifter->arena, &lifter->later, block, block);
    }
  while (pending.count) {
    LLVMValueRef last = LLVMGetBasicBlockTerminator(pending.items[--pending.count]);
    for (unsigned k = 0; k < LLVMGetNumSuccessors(last); k++) {
      LLVMBasicBlockRef next = LLVMGetSuccessor(last, k);
      if (!ld_get(&lifter->later, next))
        LD_PUSH(lifter->arena, pending, next);
      ld_put(lifter->arena, &lifter->later, next, next);
    }
  }
}

/* Not if it comes before the nest, or is in another version of it. */
static bool may_run_later(const ld_frame *frame, LLVMValueRef instruction) {
  if (!frame->lifter->later.count)
    find_later_blocks(frame->lifter);
  return ld_get(&frame->lifter->later, LLVMGetInstructionParent(instruction));
}

static bool is_unread_outside(const ld_frame *frame, LLVMValueRef pointer, ld_values *seen) {
  if (ld_values_contain(*seen, pointer))
    return true;
  LD_PUSH(frame->lifter->arena, *seen, pointer);
  LD_EACH_USER (user, pointer) {
    bool is_fine = LLVMIsAICmpInst(user) ||
                   (LLVMIsAInvokeInst(user) &&
                    ld_failing_from(frame->lifter->program, LLVMGetInstructionParent(user))) ||
                   is_loan(frame, user, pointer) || ld_is_intrinsic(user, "lifetime") ||
                   ld_role_of(user) == LD_FREES || ld_is_intrinsic(user, "memset") ||
                   callee_only_accesses(frame, user, pointer) ||
                   (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != pointer) ||
                   ((LLVMIsALoadInst(user) || LLVMIsAMemIntrinsic(user)) &&
                    (ld_is_computed_inside(frame, user) || !may_run_later(frame, user)));
    if (LLVMIsAGetElementPtrInst(user) || LLVMIsAPHINode(user))
      is_fine = is_unread_outside(frame, user, seen);
    if (!is_fine)
      return false;
  }
  return true;
}

bool ld_is_dead_after(const ld_nest *nest, const ld_access *access) {
  const ld_symbol *base = ld_as(access->base, LD_PARAMETER);
  return base && (LLVMIsAAllocaInst(base->origin) || ld_role_of(base->origin) == LD_ALLOCATES) &&
         is_unread_outside(nest->lifter->root, base->origin, &(ld_values){0});
}

static bool is_among(LLVMValueRef instruction, const ld_access *const *accesses, int count) {
  for (int k = 0; k < count; k++)
    if (accesses[k]->instruction == instruction)
      return true;
  return false;
}

/* Follows, block by block, which value of the chain the cell would hold, and returns a block that
 * is entered with another. The cell does not follow the phis of the blocks in `lagging`. */
static LLVMBasicBlockRef find_mismatch(ld_lifter *lifter, const ld_scalar *scalar,
                                       const ld_access *const *stores, int count,
                                       const ld_table *lagging) {
  ld_table held = {0};
  LD_EACH (block, lifter->root->blocks) {
    ld_blocks from = ld_edges_into(lifter->root, *block);
    LLVMValueRef value =
        *block == ld_entry_of(lifter->root) ? scalar->phi : ld_get(&held, from.items[0]);
    for (int k = 1; k < from.count && !value; k++)
      value = ld_get(&held, from.items[k]);
    LD_EACH_INSTRUCTION (instruction, *block)
      if (is_among(instruction, stores, count))
        value = LLVMGetOperand(instruction, 0);
      else if (LLVMIsAPHINode(instruction) && ld_is_link(scalar, instruction) &&
               !ld_get(lagging, *block))
        value = instruction;
    ld_put(lifter->arena, &held, *block, value);
  }
  LD_EACH (block, lifter->root->blocks) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
    for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++) {
      LLVMBasicBlockRef next = LLVMGetSuccessor(branch, k);
      if (!ld_is_inside(lifter->root, next))
        continue;
      LLVMValueRef expected = ld_get(&held, ld_edges_into(lifter->root, next).items[0]);
      LD_EACH_PHI (phi, next)
        if (ld_is_link(scalar, phi) && !ld_get(lagging, next))
          expected = ld_incoming(phi, *block);
      if (expected != ld_get(&held, *block))
        return next;
    }
  }
  return NULL;
}

bool ld_mirrors(const ld_nest *nest, const ld_scalar *scalar, const ld_access *const *stores,
                int count) {
  ld_lifter *lifter = nest->lifter;
  LD_EACH (observer, scalar->observers)
    if (!is_among(*observer, stores, count))
      return false;
  ld_table lagging = {0};
  for (LLVMBasicBlockRef block; (block = find_mismatch(lifter, scalar, stores, count, &lagging));) {
    if (block == ld_entry_of(lifter->root) || ld_get(&lagging, block))
      return false;
    ld_put(lifter->arena, &lagging, block, block);
  }
  return true;
}

bool ld_runs_once(const ld_nest *nest, const ld_access *access) {
  return ld_depth_of(access->loop) == 1 && ld_is_direct(access) && !access->is_bulk &&
         ld_always_reaches(nest->lifter->program, ld_entry_of(nest->lifter->root),
                           LLVMGetInstructionParent(access->instruction));
}

ld_scalar ld_promote(const ld_nest *nest, const ld_access *load, const ld_access *store) {
  ld_scalar scalar = {.kind = LD_RECURRENT,
                      .is_float = ld_is_float(LLVMTypeOf(load->instruction)),
                      .assumes = nest->algebra->one,
                      .name = load->name,
                      .written = store->place,
                      .read = load->place,
                      .phi = load->instruction,
                      .next = LLVMGetOperand(store->instruction, 0),
                      .cell = load};
  ld_match_reduction(nest->lifter, &scalar);
  return scalar;
}
