#include "ir/ir.h"

#include <llvm-c/BitReader.h>
#include <string.h>

ld_ir_loop *ld_loop_headed_by(ld_program *program, LLVMBasicBlockRef block) {
  ld_ir_loop *loop = ld_ir_loop_of(program->analyses, block);
  return loop && ld_ir_loop_header(loop) == block ? loop : NULL;
}

LLVMValueRef ld_comparison_of(LLVMValueRef branch) {
  return LLVMIsABranchInst(branch) && LLVMIsConditional(branch)
             ? LLVMIsAICmpInst(LLVMGetCondition(branch))
             : NULL;
}

LLVMValueRef ld_latch_test(ld_ir_loop *loop) {
  LLVMBasicBlockRef latch = loop ? ld_ir_loop_latch(loop) : NULL;
  return latch ? ld_comparison_of(LLVMGetBasicBlockTerminator(latch)) : NULL;
}

bool ld_is_back_edge(ld_program *program, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
  ld_ir_loop *loop = ld_loop_headed_by(program, to);
  return loop && ld_ir_loop_contains(loop, from);
}

bool ld_is_computed_in(ld_ir_loop *loop, LLVMValueRef value) {
  return LLVMIsAInstruction(value) && ld_ir_loop_contains(loop, LLVMGetInstructionParent(value));
}

bool ld_leaves_loop(ld_ir_loop *loop, LLVMBasicBlockRef block) {
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
  for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++)
    if (!ld_ir_loop_contains(loop, LLVMGetSuccessor(branch, k)))
      return true;
  return false;
}

/* Is this user of the block a reachable branch, and no back edge? */
static bool comes_forward(ld_program *program, LLVMValueRef user, LLVMBasicBlockRef block) {
  LLVMBasicBlockRef from = LLVMIsATerminatorInst(user) ? LLVMGetInstructionParent(user) : NULL;
  return from &&
         (from == LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(block)) ||
          ld_dominator(program->analyses, from)) &&
         !ld_is_back_edge(program, from, block);
}

ld_blocks ld_predecessors(ld_program *program, LLVMBasicBlockRef block) {
  ld_blocks found = {0};
  ld_table seen = {0};
  LD_EACH_USER (user, LLVMBasicBlockAsValue(block)) {
    LLVMBasicBlockRef from =
        comes_forward(program, user, block) ? LLVMGetInstructionParent(user) : NULL;
    if (!from || ld_get(&seen, from))
      continue;
    /* Only a branch with several targets can name one twice. */
    if (LLVMGetNumSuccessors(user) > 1)
      ld_put(program->arena, &seen, from, from);
    LD_PUSH(program->arena, found, from);
  }
  return found;
}

int ld_position(const ld_order *order, LLVMBasicBlockRef block) {
  return (int)(intptr_t)ld_get(&order->positions, block) - 1;
}

static bool is_ready(ld_program *program, const ld_order *order, LLVMBasicBlockRef block) {
  LD_EACH_USER (branch, LLVMBasicBlockAsValue(block))
    if (comes_forward(program, branch, block) &&
        ld_position(order, LLVMGetInstructionParent(branch)) < 0)
      return false;
  return true;
}

/* The index in `waiting` of the block to place next: the newest that is ready, among those in the
 * innermost loop that is not finished. If none of them is ready, they lie on a tangled cycle. */
static int choose_next(ld_program *program, ld_order *order, ld_blocks waiting, ld_ir_loop *loop) {
  for (;; loop = ld_ir_loop_parent(loop)) {
    int stuck = -1;
    for (int at = waiting.count - 1; at >= 0; at--) {
      if (loop && !ld_ir_loop_contains(loop, waiting.items[at]))
        continue;
      if (is_ready(program, order, waiting.items[at]))
        return at;
      stuck = at;
    }
    if (stuck >= 0) {
      ld_put(program->arena, &order->tangled, waiting.items[stuck], order);
      return stuck;
    }
  }
}

const ld_order *ld_order_of(ld_program *program, LLVMValueRef function) {
  ld_arena *arena = program->arena;
  ld_order *order = ld_get(&program->orders, function);
  if (order)
    return order;
  order = LD_NEW(arena, ld_order);
  ld_put(arena, &program->orders, function, order);
  ld_blocks waiting = {0};
  ld_table seen = {0};
  LD_PUSH(arena, waiting, LLVMGetEntryBasicBlock(function));
  for (ld_ir_loop *loop = NULL; waiting.count;) {
    int at = choose_next(program, order, waiting, loop);
    LLVMBasicBlockRef block = waiting.items[at];
    for (waiting.count--; at < waiting.count; at++)
      waiting.items[at] = waiting.items[at + 1];
    LD_PUSH(arena, order->blocks, block);
    ld_put(arena, &order->positions, block, (void *)(intptr_t)order->blocks.count);
    loop = ld_ir_loop_of(program->analyses, block);
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    for (unsigned k = LLVMGetNumSuccessors(branch); k-- > 0;) {
      LLVMBasicBlockRef next = LLVMGetSuccessor(branch, k);
      if (!ld_get(&seen, next)) {
        ld_put(arena, &seen, next, next);
        LD_PUSH(arena, waiting, next);
      }
    }
  }
  return order;
}

void ld_forget_function(ld_program *program, LLVMValueRef function) {
  ld_put(program->arena, &program->orders, function, NULL);
  ld_analyses_forget(program->analyses, function);
}

ld_blocks ld_blocks_of(ld_program *program, ld_ir_loop *loop) {
  LLVMBasicBlockRef header = ld_ir_loop_header(loop);
  const ld_order *order = ld_order_of(program, LLVMGetBasicBlockParent(header));
  return (ld_blocks){.items = order->blocks.items + ld_position(order, header),
                     .count = ld_ir_loop_size(loop)};
}

ld_blocks ld_exits_of(ld_program *program, ld_ir_loop *loop) {
  ld_blocks exits = {0}, blocks = ld_blocks_of(program, loop);
  ld_table seen = {0};
  LD_EACH (block, blocks) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
    for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++) {
      LLVMBasicBlockRef next = LLVMGetSuccessor(branch, k);
      if (!ld_ir_loop_contains(loop, next) && !ld_get(&seen, next))
        LD_PUSH(program->arena, exits, next);
      ld_put(program->arena, &seen, next, next);
    }
  }
  return exits;
}

bool ld_always_reaches(ld_program *program, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
  const ld_order *order = ld_order_of(program, LLVMGetBasicBlockParent(from));
  ld_blocks pending = {0};
  ld_table seen = {0};
  ld_put(program->arena, &seen, to, to);
  if (from != to)
    LD_PUSH(program->arena, pending, from);
  while (pending.count) {
    LLVMBasicBlockRef block = pending.items[--pending.count];
    ld_charge(2L * LD_BUILDING_COST);
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    if (ld_position(order, block) > ld_position(order, to) || !LLVMGetNumSuccessors(branch))
      return false;
    for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++) {
      LLVMBasicBlockRef next = LLVMGetSuccessor(branch, k);
      if (ld_is_back_edge(program, block, next)) {
        if (ld_ir_loop_contains(ld_loop_headed_by(program, next), to))
          return false;
      } else if (!ld_get(&seen, next)) {
        ld_put(program->arena, &seen, next, next);
        LD_PUSH(program->arena, pending, next);
      }
    }
  }
  return true;
}

LLVMOpcode ld_opcode(LLVMValueRef value) {
  return LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value) : LLVMGetInstructionOpcode(value);
}

const char *ld_ir_name(LLVMValueRef value) {
  size_t length;
  const char *name = LLVMGetValueName2(value, &length);
  return length ? name : "";
}

LLVMValueRef ld_callee_of(LLVMValueRef value) {
  return ld_is_call(value) ? LLVMIsAFunction(LLVMGetCalledValue(value)) : NULL;
}

const char *ld_callee_name(LLVMValueRef value) {
  LLVMValueRef callee = ld_callee_of(value);
  return callee ? ld_ir_name(callee) : "";
}

bool ld_is_intrinsic(LLVMValueRef value, const char *name) {
  if (!LLVMIsAIntrinsicInst(value))
    return false;
  const char *actual = ld_callee_name(value) + strlen("llvm.");
  size_t length = strlen(name);
  return !strncmp(actual, name, length) && (actual[length] == '.' || !actual[length]);
}

bool ld_is_intrinsic_among(LLVMValueRef value, const char *const *names, int count) {
  for (int k = 0; k < count; k++)
    if (ld_is_intrinsic(value, names[k]))
      return true;
  return false;
}

bool ld_is_pure(ld_program *program, LLVMValueRef instruction) {
  if (LLVMIsAIntrinsicInst(instruction)) {
    ld_call_effects effects = ld_effects_of(program->analyses, instruction);
    return !effects.reads_arguments && !effects.writes_arguments && !effects.writes_errno &&
           !effects.touches_other && effects.will_return;
  }
  return LLVMIsABinaryOperator(instruction) || LLVMIsAUnaryOperator(instruction) ||
         LLVMIsACastInst(instruction) || LLVMIsACmpInst(instruction) ||
         LLVMIsAGetElementPtrInst(instruction) || LLVMIsASelectInst(instruction) ||
         LLVMIsAExtractElementInst(instruction) || LLVMIsAInsertElementInst(instruction) ||
         LLVMIsAShuffleVectorInst(instruction) || LLVMIsAExtractValueInst(instruction) ||
         LLVMIsAInsertValueInst(instruction) || LLVMIsAFreezeInst(instruction);
}

bool ld_derives_address(LLVMValueRef value) {
  return LLVMIsAGetElementPtrInst(value) || LLVMIsAPtrToIntInst(value) ||
         (LLVMIsASelectInst(value) && ld_is_pointer(value));
}

bool ld_is_plain_access(LLVMValueRef load_or_store) {
  return !LLVMGetVolatile(load_or_store) &&
         LLVMGetOrdering(load_or_store) == LLVMAtomicOrderingNotAtomic;
}

bool ld_implies_operands(LLVMValueRef condition, bool holds) {
  if (!LLVMIsASelectInst(condition))
    return ld_opcode(condition) == (holds ? LLVMAnd : LLVMOr);
  return LLVMGetOperand(condition, holds ? 2 : 1) ==
         LLVMConstInt(LLVMTypeOf(condition), !holds, false);
}

static unsigned metadata_kind(LLVMValueRef instruction, const char *name) {
  return LLVMGetMDKindIDInContext(LLVMGetValueContext(instruction), name, (unsigned)strlen(name));
}

void ld_set_mark(LLVMValueRef instruction, const char *mark) {
  LLVMContextRef context = LLVMGetValueContext(instruction);
  LLVMSetMetadata(instruction, metadata_kind(instruction, mark),
                  LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, NULL, 0)));
}

bool ld_has_mark(LLVMValueRef instruction, const char *mark) {
  return LLVMGetMetadata(instruction, metadata_kind(instruction, mark));
}

LLVMValueRef ld_type_tag(LLVMValueRef instruction) {
  return LLVMGetMetadata(instruction, metadata_kind(instruction, "tbaa"));
}

static const char *type_in_tag(LLVMValueRef instruction, unsigned field) {
  LLVMValueRef tag = ld_type_tag(instruction);
  LLVMValueRef type =
      tag && LLVMGetNumOperands(tag) > 1 ? LLVMIsAMDNode(LLVMGetOperand(tag, field)) : NULL;
  const char *name = type && LLVMGetNumOperands(type)
                         ? LLVMGetMDString(LLVMGetOperand(type, 0), &(unsigned){0})
                         : NULL;
  return name ? name : "";
}

const char *ld_accessed_type(LLVMValueRef instruction) { return type_in_tag(instruction, 1); }
const char *ld_enclosing_type(LLVMValueRef instruction) { return type_in_tag(instruction, 0); }

int64_t ld_field_offset(LLVMValueRef address) {
  bool is_field =
      ld_opcode(address) == LLVMGetElementPtr && LLVMGetNumOperands(address) == 2 &&
      LLVMGetGEPSourceElementType(address) == LLVMInt8TypeInContext(LLVMGetValueContext(address));
  LLVMValueRef offset = is_field ? LLVMIsAConstantInt(LLVMGetOperand(address, 1)) : NULL;
  return offset ? LLVMConstIntGetSExtValue(offset) : -1;
}

bool ld_is_pointer(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMPointerTypeKind;
}

bool ld_is_float(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMVectorTypeKind:
    return ld_is_float(LLVMGetElementType(type));
  case LLVMHalfTypeKind:
  case LLVMBFloatTypeKind:
  case LLVMFloatTypeKind:
  case LLVMDoubleTypeKind:
  case LLVMX86_FP80TypeKind:
  case LLVMFP128TypeKind:
  case LLVMPPC_FP128TypeKind:
    return true;
  default:
    return false;
  }
}

bool ld_has_attribute(LLVMValueRef function, const char *name) {
  unsigned length = (unsigned)strlen(name), kind = LLVMGetEnumAttributeKindForName(name, length);
  return kind ? LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, kind)
              : LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, length);
}

bool ld_is_marked_call(LLVMValueRef instruction, const char *mark) {
  return LLVMIsACallInst(instruction) &&
         LLVMGetCallSiteStringAttribute(instruction, LLVMAttributeFunctionIndex, mark,
                                        (unsigned)strlen(mark));
}

bool ld_fuses(ld_program *program, LLVMValueRef function, LLVMTypeRef type) {
  if (!ld_get2(&program->fusing, function, type))
    ld_put2(program->arena, &program->fusing, function, type,
            ld_target_fuses(function, type) ? (void *)type : (void *)function);
  return ld_get2(&program->fusing, function, type) == type;
}

bool ld_can_copy_into(ld_program *program, LLVMValueRef caller, LLVMValueRef callee) {
  LLVMTypeRef type = LLVMDoubleTypeInContext(LLVMGetValueContext(caller));
  if (ld_fuses(program, caller, type) != ld_fuses(program, callee, type))
    LD_EACH_BLOCK (block, callee)
      LD_EACH_INSTRUCTION (instruction, block)
        if (ld_is_float(LLVMTypeOf(instruction)) &&
            (!ld_is_call(instruction) || LLVMIsAIntrinsicInst(instruction)))
          return false;
  return ld_may_inline(program->analyses, caller, callee);
}

LLVMTypeRef ld_copied_type(LLVMValueRef call, unsigned argument) {
  unsigned kind = LLVMGetEnumAttributeKindForName("byval", strlen("byval"));
  LLVMAttributeRef attribute = LLVMGetCallSiteEnumAttribute(call, argument + 1, kind);
  return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}

bool ld_is_copied_parameter(LLVMValueRef function, unsigned parameter) {
  return LLVMGetEnumAttributeAtIndex(function, parameter + 1,
                                     LLVMGetEnumAttributeKindForName("byval", strlen("byval")));
}

void ld_replace(LLVMValueRef instruction, LLVMValueRef value) {
  if (LLVMGetFirstUse(instruction))
    LLVMReplaceAllUsesWith(instruction, value ? value : LLVMConstNull(LLVMTypeOf(instruction)));
  LLVMInstructionEraseFromParent(instruction);
}

LLVMValueRef ld_first_non_phi(LLVMBasicBlockRef block) {
  LLVMValueRef instruction = LLVMGetFirstInstruction(block);
  while (LLVMIsAPHINode(instruction))
    instruction = LLVMGetNextInstruction(instruction);
  return instruction;
}

LLVMValueRef ld_incoming(LLVMValueRef phi, LLVMBasicBlockRef from) {
  for (unsigned k = 0; k < LLVMCountIncoming(phi); k++)
    if (LLVMGetIncomingBlock(phi, k) == from)
      return LLVMGetIncomingValue(phi, k);
  return NULL;
}

bool ld_values_contain(ld_values values, LLVMValueRef value) {
  LD_EACH (item, values)
    if (*item == value)
      return true;
  return false;
}

LLVMValueRef ld_object_of(LLVMValueRef value) {
  LLVMValueRef object;
  return ld_is_pointer(value) && ld_underlying_objects(value, &object, 1) == 1 ? object : NULL;
}

LLVMModuleRef ld_read_library(LLVMModuleRef module, const char *start, const char *end) {
  /* The library reads only the functions that are needed, and owns the buffer. */
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(
      start, (uintptr_t)end - (uintptr_t)start, "loopdep", false);
  LLVMModuleRef library;
  if (LLVMGetBitcodeModuleInContext2(LLVMGetModuleContext(module), buffer, &library))
    return NULL;
  /* Its module flags would clash with those of, say, -fshort-wchar. */
  ld_strip_module_metadata(library);
  LLVMSetTarget(library, LLVMGetTarget(module));
  LLVMSetDataLayout(library, LLVMGetDataLayoutStr(module));
  return library;
}

void ld_add_users(ld_arena *arena, ld_table *found, LLVMValueRef function) {
  ld_values pending = {0};
  LD_PUSH(arena, pending, function);
  while (pending.count) {
    function = pending.items[--pending.count];
    if (ld_get(found, function))
      continue;
    ld_put(arena, found, function, function);
    LD_EACH_USER (user, function)
      if (LLVMIsAInstruction(user))
        LD_PUSH(arena, pending, LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)));
  }
}
