#include "model/lane_memory.h"

enum { MOST_ADDRESSES = 200, LONGEST_UPDATE = 16 };

static bool is_access(LLVMValueRef value) {
  return LLVMIsALoadInst(value) || LLVMIsAStoreInst(value);
}

static bool chooses(LLVMValueRef value) {
  return LLVMIsAPHINode(value) || LLVMIsASelectInst(value);
}

bool ld_collect_accesses(ld_program *program, LLVMValueRef start, ld_values *accesses) {
  ld_values addresses = {0};
  LD_PUSH(program->arena, addresses, start);
  for (int at = 0; at < addresses.count && at < MOST_ADDRESSES; at++)
    LD_EACH_USER (user, addresses.items[at]) {
      bool derives = LLVMIsAGetElementPtrInst(user) || chooses(user);
      if (ld_is_intrinsic(user, "lifetime") || LLVMIsAICmpInst(user) ||
          ld_values_contain(derives ? addresses : *accesses, user))
        continue;
      if (!derives && !is_access(user) && !LLVMIsAMemSetInst(user) && !LLVMIsAMemCpyInst(user))
        return false;
      LD_PUSH(program->arena, *(derives ? &addresses : accesses), user);
    }
  LD_EACH (address, addresses)
    for (int k = LLVMIsASelectInst(*address) != NULL;
         chooses(*address) && k < LLVMGetNumOperands(*address); k++)
      if (!ld_values_contain(addresses, LLVMGetOperand(*address, (unsigned)k)))
        return false;
  LD_EACH (store, *accesses)
    if (LLVMIsAStoreInst(*store) && ld_values_contain(addresses, LLVMGetOperand(*store, 0)))
      return false;
  return addresses.count <= MOST_ADDRESSES;
}

static bool is_multiple(LLVMValueRef value, uint64_t size, int fuel) {
  LLVMOpcode opcode = fuel ? ld_opcode(value) : 0;
  if (LLVMIsAConstantInt(value))
    return LLVMConstIntGetZExtValue(value) % size == 0;
  if (opcode == LLVMZExt || opcode == LLVMSExt)
    return is_multiple(LLVMGetOperand(value, 0), size, fuel - 1);
  if (opcode == LLVMShl && LLVMIsAConstantInt(LLVMGetOperand(value, 1)))
    return LLVMConstIntGetZExtValue(LLVMGetOperand(value, 1)) >= (uint64_t)__builtin_ctzll(size);
  int multiples = 0;
  bool needs_one = opcode == LLVMMul || opcode == LLVMAnd;
  for (unsigned k = 0; k < 2 && (needs_one || opcode == LLVMAdd || opcode == LLVMSub); k++)
    multiples += is_multiple(LLVMGetOperand(value, k), size, fuel - 1);
  return size == 1 || multiples > !needs_one;
}

static bool is_aligned(LLVMValueRef call, unsigned argument, uint64_t size) {
  LLVMAttributeRef alignment = LLVMGetCallSiteEnumAttribute(
      call, argument + 1, LLVMGetEnumAttributeKindForName("align", sizeof "align" - 1));
  return (alignment ? LLVMGetEnumAttributeValue(alignment) : 1) >= size;
}

static bool takes_whole_elements(LLVMValueRef access, const ld_lane_scratch *scratch) {
  enum { FUEL = 4 };
  uint64_t size = scratch->size;
  if (is_access(access))
    return LLVMGetAlignment(access) >= size || (ld_pointer_operand(access) == scratch->start &&
                                                LLVMGetAlignment(scratch->start) >= size);
  return is_multiple(LLVMGetOperand(access, 2), size, FUEL) && is_aligned(access, 0, size) &&
         (LLVMIsAMemSetInst(access) ? LLVMIsAConstantInt(LLVMGetOperand(access, 1)) != NULL
                                    : LLVMIsAMemCpyInst(access) && is_aligned(access, 1, size));
}

bool ld_has_whole_elements(const ld_lane_memory *memory) {
  LD_EACH (scratch, memory->scratch)
    LD_EACH (access, scratch->accesses)
      if (!takes_whole_elements(*access, scratch))
        return false;
  return true;
}

bool ld_add_lane_scratch(ld_program *program, ld_lane_memory *memory, LLVMValueRef start,
                         ld_values accesses) {
  uint64_t size = 0;
  LD_EACH (access, accesses) {
    if (!is_access(*access))
      continue;
    uint64_t own = LLVMStoreSizeOfType(
        program->layout,
        LLVMTypeOf(LLVMIsALoadInst(*access) ? *access : LLVMGetOperand(*access, 0)));
    if (size && own != size)
      return false;
    size = own;
  }
  LD_EACH (access, accesses) {
    const ld_lane_scratch *other = ld_scratch_of(memory, *access);
    if (__builtin_popcountll(size) != 1 || size > sizeof(double) || (other && other->size != size))
      return false;
  }
  LD_PUSH(program->arena, memory->scratch, (ld_lane_scratch){start, accesses, size});
  return true;
}

/* Returns the store that it ends with, or NULL. */
static LLVMValueRef follow_update(ld_program *program, LLVMValueRef load, ld_values *chain) {
  LD_PUSH(program->arena, *chain, load);
  for (LLVMValueRef at = LLVMGetNextInstruction(load); at && chain->count < LONGEST_UPDATE;
       at = LLVMGetNextInstruction(at)) {
    bool follows = false;
    for (int k = 0; k < LLVMGetNumOperands(at); k++)
      follows |= ld_values_contain(*chain, LLVMGetOperand(at, (unsigned)k));
    if (follows)
      LD_PUSH(program->arena, *chain, at);
    if (follows && !ld_is_pure(program, at))
      return LLVMIsAStoreInst(at);
  }
  return NULL;
}

bool ld_add_lane_updates(ld_program *program, ld_lane_memory *memory, ld_values accesses) {
  int updates = 0;
  LD_EACH (load, accesses) {
    if (!LLVMIsALoadInst(*load))
      continue;
    ld_values *chain = LD_NEW(program->arena, ld_values);
    LLVMValueRef store = follow_update(program, *load, chain);
    if (!store || !ld_values_contain(accesses, store))
      return false;
    LD_EACH (link, *chain) {
      LD_EACH_USER (user, *link)
        if (!ld_values_contain(*chain, user))
          return false;
      if (ld_get(&memory->updates, *link))
        return false;
      ld_put(program->arena, &memory->updates, *link, chain);
    }
    LD_PUSH(program->arena, memory->loads, *load);
    updates++;
  }
  return 2 * updates == accesses.count;
}

const ld_lane_scratch *ld_scratch_of(const ld_lane_memory *memory, LLVMValueRef instruction) {
  LD_EACH (scratch, memory->scratch)
    if (ld_values_contain(scratch->accesses, instruction))
      return scratch;
  return NULL;
}
