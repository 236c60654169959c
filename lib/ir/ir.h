/* Small conveniences over llvm-c, and the order in which the model reads a function. */
#ifndef LD_IR_IR_H
#define LD_IR_IR_H

#include "bridge/bridge.h"
#include "support/arena.h"
#include "support/budget.h"

#include <llvm-c/Target.h>

#define LD_EACH_FUNCTION(function, module)                                                         \
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function;                             \
       function = LLVMGetNextFunction(function))
#define LD_EACH_BLOCK(block, function)                                                             \
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;                          \
       block = LLVMGetNextBasicBlock(block))
#define LD_EACH_INSTRUCTION(instruction, block)                                                    \
  for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction;                     \
       instruction = LLVMGetNextInstruction(instruction))
#define LD_EACH_PHI(phi, block)                                                                    \
  for (LLVMValueRef phi = LLVMGetFirstInstruction(block); LLVMIsAPHINode(phi);                     \
       phi = LLVMGetNextInstruction(phi))
/* An instruction that uses `value` twice comes twice. */
#define LD_EACH_USER(user, value)                                                                  \
  for (LLVMValueRef user##_use = (LLVMValueRef)LLVMGetFirstUse(value), user;                       \
       user##_use && (user = LLVMGetUser((LLVMUseRef)user##_use));                                 \
       user##_use = (LLVMValueRef)LLVMGetNextUse((LLVMUseRef)user##_use))

typedef LD_LIST(LLVMValueRef) ld_values;
typedef LD_LIST(LLVMBasicBlockRef) ld_blocks;

/* What all the functions of one module share. */
typedef struct {
  ld_arena *arena;
  ld_table summaries;
} ld_module;

/* What all the nests of one function share. */
typedef struct {
  ld_arena *arena;
  ld_analyses *analyses;
  ld_module *module;
  LLVMTargetDataRef layout;
  LLVMValueRef original; /* The function as the module has it; a clone may stand for it. */
  bool describe; /* Somebody will read the names, so it is worth opening source files for them. */
  bool names_counters; /* They go by the variables of the source, and not by their depths. */
  bool outline_only;   /* Loops are listed, and their contents not looked at. */
  ld_table orders, sources, fusing, cycles;
  ld_table checks;   /* Those that are hidden (checks.h). */
  ld_table counters; /* Those that generated code has given to loops. */
  ld_table bypassed; /* The ld_run of each block that a new order will go around. */
} ld_program;

/* The reachable blocks, each after those that lead to it, and those of a loop next to each other.
 */
typedef struct {
  ld_blocks blocks;
  ld_table positions;
  ld_table tangled; /* Blocks on a cycle that has more than one entry. */
} ld_order;

const ld_order *ld_order_of(ld_program *program, LLVMValueRef function);
/* For a function that has changed; its loops are then no longer valid. */
void ld_forget_function(ld_program *program, LLVMValueRef function);
/* -1 for an unreachable block. */
int ld_position(const ld_order *order, LLVMBasicBlockRef block);
ld_blocks ld_blocks_of(ld_program *program, ld_ir_loop *loop);
/* The loop that `block` is the header of, or NULL. */
ld_ir_loop *ld_loop_headed_by(ld_program *program, LLVMBasicBlockRef block);
bool ld_is_back_edge(ld_program *program, LLVMBasicBlockRef from, LLVMBasicBlockRef to);
bool ld_is_computed_in(ld_ir_loop *loop, LLVMValueRef value);
/* The blocks outside that it leads to, without repeats. */
ld_blocks ld_exits_of(ld_program *program, ld_ir_loop *loop);
bool ld_leaves_loop(ld_ir_loop *loop, LLVMBasicBlockRef block);
/* The integer comparison that decides a branch, or that of a loop's latch; or NULL. Both take NULL.
 */
LLVMValueRef ld_comparison_of(LLVMValueRef branch);
LLVMValueRef ld_latch_test(ld_ir_loop *loop);
/* Without back edges, unreachable blocks and repeats. */
ld_blocks ld_predecessors(ld_program *program, LLVMBasicBlockRef block);
/* Does every iteration that runs `from` go on to run `to`, which is in the same loop? */
bool ld_always_reaches(ld_program *program, LLVMBasicBlockRef from, LLVMBasicBlockRef to);

/* Of an instruction or a constant expression; 0 for any other value. */
LLVMOpcode ld_opcode(LLVMValueRef value);
const char *ld_ir_name(LLVMValueRef value);
static inline bool ld_is_call(LLVMValueRef value) {
  return LLVMIsACallInst(value) || LLVMIsAInvokeInst(value);
}
/* The function that `value` calls directly, or NULL. */
LLVMValueRef ld_callee_of(LLVMValueRef value);
/* Its name, or "". */
const char *ld_callee_name(LLVMValueRef value);
/* Is it a call of `llvm.NAME`, with any type suffix? */
bool ld_is_intrinsic(LLVMValueRef value, const char *name);
bool ld_is_intrinsic_among(LLVMValueRef value, const char *const *names, int count);
/* Does its result depend on its operands alone, and does it have no effect? It may still trap. */
bool ld_is_pure(ld_program *program, LLVMValueRef instruction);
/* Is it a step from an address, its conversion to a number, or a choice among some? */
bool ld_derives_address(LLVMValueRef value);
bool ld_is_plain_access(LLVMValueRef load_or_store);
static inline LLVMValueRef ld_pointer_operand(LLVMValueRef load_or_store) {
  return LLVMGetOperand(load_or_store, LLVMIsAStoreInst(load_or_store) != NULL);
}
/* If the condition comes out as `holds`, do all its operands that are not constants? */
bool ld_implies_operands(LLVMValueRef condition, bool holds);
/* A mark goes with an instruction's copies. LLVM drops it where it merges or moves one. */
void ld_set_mark(LLVMValueRef instruction, const char *mark);
bool ld_has_mark(LLVMValueRef instruction, const char *mark);
/* The instruction's `!tbaa` node, or NULL. */
LLVMValueRef ld_type_tag(LLVMValueRef instruction);
/* The name of the type that its tag gives to what it accesses, or "". */
const char *ld_accessed_type(LLVMValueRef instruction);
/* The same for the structure that it is a field of. */
const char *ld_enclosing_type(LLVMValueRef instruction);
/* -1 unless it adds a constant to its first operand. */
int64_t ld_field_offset(LLVMValueRef address);
bool ld_is_pointer(LLVMValueRef value);
bool ld_is_float(LLVMTypeRef type); /* A vector of them too. */
bool ld_has_attribute(LLVMValueRef function, const char *name);
bool ld_is_marked_call(LLVMValueRef instruction, const char *mark);
/* Does the code generator turn llvm.fmuladd on this type into one instruction? */
bool ld_fuses(ld_program *program, LLVMValueRef function, LLVMTypeRef type);
/* Would the callee compile, and round as before, for the caller's target? */
bool ld_can_copy_into(ld_program *program, LLVMValueRef caller, LLVMValueRef callee);
/* The type of the structure that the call copies for this argument, or NULL. */
LLVMTypeRef ld_copied_type(LLVMValueRef call, unsigned argument);
bool ld_is_copied_parameter(LLVMValueRef function, unsigned parameter);
LLVMValueRef ld_first_non_phi(LLVMBasicBlockRef block);
/* Erases the instruction. Its users get `value`, or zero if that is NULL. */
void ld_replace(LLVMValueRef instruction, LLVMValueRef value);
LLVMValueRef ld_incoming(LLVMValueRef phi, LLVMBasicBlockRef from);
/* The one object that a pointer points into; NULL if there may be more, or it is no pointer. */
LLVMValueRef ld_object_of(LLVMValueRef value);
/* Bitcode that is to be linked into `module`; NULL if it cannot be read. */
LLVMModuleRef ld_read_library(LLVMModuleRef module, const char *start, const char *end);
/* Adds the function to `found`, and all whose code leads to it. */
void ld_add_users(ld_arena *arena, ld_table *found, LLVMValueRef function);
bool ld_values_contain(ld_values values, LLVMValueRef value);

#endif
