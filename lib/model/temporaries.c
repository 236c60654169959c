/* Small stack variables that an iteration fills, and then hands to a callee. */
#include "ir/checks.h"
#include "model/lifter.h"

#include <string.h>

/* Strips the steps of a fixed size from an address, and adds them to `offset`. */
static LLVMValueRef without_fields(LLVMValueRef address, int64_t *offset) {
  for (; ld_field_offset(address) >= 0; address = LLVMGetOperand(address, 0))
    *offset += ld_field_offset(address);
  return address;
}

/* False if they are hard to find. */
static bool find_uses_outside(ld_frame *frame, LLVMValueRef address, int fuel, ld_values *uses) {
  LD_EACH_USER (user, address) {
    if (ld_derives_address(user) && (!fuel || !find_uses_outside(frame, user, fuel - 1, uses)))
      return false;
    bool is_hidden = ld_is_intrinsic(user, "lifetime") ||
                     ld_failing_from(frame->lifter->program, LLVMGetInstructionParent(user));
    if (!ld_derives_address(user) && !ld_is_computed_inside(frame, user) && !is_hidden)
      LD_PUSH(frame->lifter->arena, *uses, user);
  }
  return true;
}

/* The bytes of the variable that a store or a memory intrinsic is sure to write; or none. */
static ld_range written_by(ld_program *program, LLVMValueRef variable, LLVMValueRef writer) {
  bool is_store = LLVMIsAStoreInst(writer);
  if (!is_store && !(LLVMIsAMemIntrinsic(writer) && LLVMIsAConstantInt(LLVMGetOperand(writer, 2))))
    return (ld_range){0};
  int64_t start = 0;
  LLVMValueRef address = without_fields(LLVMGetOperand(writer, is_store), &start);
  uint64_t bytes = is_store
                       ? LLVMStoreSizeOfType(program->layout, LLVMTypeOf(LLVMGetOperand(writer, 0)))
                       : LLVMConstIntGetZExtValue(LLVMGetOperand(writer, 2));
  return address == variable ? (ld_range){start, (ld_wide)start + bytes} : (ld_range){0};
}

static bool leads_into(LLVMValueRef value, LLVMValueRef variable) {
  enum { MOST_OBJECTS = 8 };
  LLVMValueRef objects[MOST_OBJECTS];
  int count = ld_is_pointer(value) ? ld_underlying_objects(value, objects, MOST_OBJECTS) : 0;
  return count > MOST_OBJECTS || ld_values_contain((ld_values){objects, count, count}, variable);
}

/* Can the nest not run between the two, the first of which dominates the second? */
static bool are_together(const ld_frame *frame, LLVMValueRef first, LLVMValueRef second) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(first),
                    other = LLVMGetInstructionParent(second);
  ld_ir_loop *loop = ld_ir_loop_of(frame->lifter->program->analyses, block);
  return block == other || ld_is_inside(frame, block) ||
         (loop && ld_ir_loop_contains(loop, other) &&
          !ld_ir_loop_contains(loop, ld_entry_of(frame)));
}

static bool keeps_address(LLVMValueRef use, LLVMValueRef variable) {
  if (!ld_is_call(use))
    return !LLVMIsALoadInst(use) &&
           (!LLVMIsAStoreInst(use) || leads_into(LLVMGetOperand(use, 0), variable));
  for (unsigned k = 0; k < LLVMGetNumArgOperands(use); k++)
    if (leads_into(LLVMGetOperand(use, k), variable) && !ld_copied_type(use, k) &&
        ld_may_keep_argument(use, k))
      return true;
  return false;
}

/* Do these uses write all of it before they do anything else with it, and not keep its address? */
static bool is_filled_first(const ld_frame *frame, LLVMValueRef variable, ld_values uses) {
  ld_program *program = frame->lifter->program;
  enum { MOST_USES = 64 };
  ld_wide size = LLVMABISizeOfType(program->layout, LLVMGetAllocatedType(variable));
  if (uses.count > MOST_USES || LLVMConstIntGetZExtValue(LLVMGetOperand(variable, 0)) != 1)
    return false;
  LD_EACH (use, uses) {
    bool only_writes = written_by(program, variable, *use).high &&
                       (LLVMIsAStoreInst(*use) || !leads_into(LLVMGetOperand(*use, 1), variable));
    ld_wide filled = only_writes ? size : 0;
    for (ld_wide before = -1; before < filled && filled < size;) {
      before = filled;
      LD_EACH (writer, uses) {
        ld_range bytes = written_by(program, variable, *writer);
        if (bytes.low <= filled && bytes.high > filled && *writer != *use &&
            are_together(frame, *writer, *use) &&
            ld_instruction_dominates(program->analyses, *writer, *use))
          filled = bytes.high;
      }
    }
    if (filled < size || keeps_address(*use, variable))
      return false;
  }
  return true;
}

static bool has_markers(LLVMValueRef variable) {
  LD_EACH_USER (user, variable)
    if (ld_is_intrinsic(user, "lifetime"))
      return true;
  return false;
}

/* Temporaries have no lifetime markers: flang's descriptors, and objects that clang passes by
 * value. One of a library class that was older than the iteration would have been constructed. */
bool ld_is_temporary(ld_frame *frame, LLVMValueRef variable, ld_values uses) {
  enum { FUEL = 4 };
  LLVMTypeRef type = LLVMGetAllocatedType(variable);
  const char *name = LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMGetStructName(type) : NULL;
  ld_values outside = {0};
  if (!frame->lifter->root_loop || LLVMGetTypeKind(type) != LLVMStructTypeKind ||
      !find_uses_outside(frame, variable, FUEL, &outside))
    return false;
  bool is_container = name && (strstr(name, "class.std::__cxx11::basic_string") == name ||
                               strstr(name, "class.std::vector") == name);
  /* Unrolling and unswitching make several loops that use one descriptor. */
  return (is_container && !outside.count && !has_markers(variable)) ||
         (is_filled_first(frame, variable, uses) && is_filled_first(frame, variable, outside));
}

typedef struct {
  ld_program *program;
  LLVMValueRef variable;
  ld_range wanted;
  LLVMBasicBlockRef block; /* If not NULL, stores elsewhere do not count. */
  LLVMValueRef store;
} search;

static bool only_reads(LLVMValueRef call, LLVMValueRef address) {
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++)
    if (LLVMGetOperand(call, k) == address &&
        (!ld_only_reads_argument(call, k) || ld_may_keep_argument(call, k)))
      return false;
  return true;
}

/* False unless at most one store may write the wanted bytes. */
static bool find_store(search *s, LLVMValueRef address) {
  LD_EACH_USER (user, address) {
    ld_charge(LD_STEP_COST);
    bool is_fine = LLVMIsALoadInst(user) || ld_is_intrinsic(user, "lifetime") ||
                   (ld_is_call(user) && only_reads(user, address)) ||
                   (ld_field_offset(user) >= 0 && find_store(s, user));
    if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != address) {
      ld_range bytes = written_by(s->program, s->variable, user);
      is_fine = bytes.high <= s->wanted.low || bytes.low >= s->wanted.high ||
                (s->block && LLVMGetInstructionParent(user) != s->block);
      if (!is_fine && !s->store && bytes.low == s->wanted.low && bytes.high == s->wanted.high) {
        s->store = user;
        is_fine = true;
      }
    }
    if (!is_fine)
      return false;
  }
  return true;
}

ld_framed ld_stored_for(ld_frame *frame, LLVMValueRef load) {
  ld_program *program = frame->lifter->program;
  int64_t offset = 0;
  LLVMValueRef site = load, address = without_fields(LLVMGetOperand(load, 0), &offset);
  for (; LLVMIsAArgument(address) && ld_passed_for(frame, address); frame = frame->caller) {
    site = frame->call;
    address = without_fields(ld_passed_for(frame, address), &offset);
  }
  if (site == load || !LLVMIsAAllocaInst(address) || !ld_is_plain_access(load))
    return (ld_framed){0};
  ld_range wanted = {offset,
                     (ld_wide)offset + LLVMStoreSizeOfType(program->layout, LLVMTypeOf(load))};
  for (int anywhere = 0; anywhere < 2; anywhere++) {
    search s = {program, address, wanted,
                .block = anywhere ? NULL : LLVMGetInstructionParent(site)};
    if (find_store(&s, address) && s.store &&
        LLVMTypeOf(LLVMGetOperand(s.store, 0)) == LLVMTypeOf(load) &&
        ld_instruction_dominates(program->analyses, s.store, site))
      return (ld_framed){frame, s.store};
  }
  return (ld_framed){0};
}

/* A guess is enough, so it takes the last store before the call in its block, also by way of a copy
 * of another descriptor. */
LLVMValueRef ld_described_array(const ld_frame *frame, LLVMValueRef call, LLVMValueRef descriptor) {
  if (!LLVMIsAAllocaInst(descriptor) || !ld_is_fortran(frame->lifter->program))
    return NULL;
  for (LLVMValueRef each = call; (each = LLVMGetPreviousInstruction(each));) {
    if (LLVMIsAStoreInst(each) && LLVMGetOperand(each, 1) == descriptor)
      return ld_is_pointer(LLVMGetOperand(each, 0)) ? LLVMGetOperand(each, 0) : NULL;
    if (ld_is_intrinsic(each, "memcpy") && LLVMGetOperand(each, 0) == descriptor)
      descriptor = LLVMGetOperand(each, 1);
  }
  return NULL;
}
