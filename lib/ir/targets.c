#include "ir/targets.h"

#include <string.h>

/* A table starts with an offset and a pointer to the type's description. */
enum { MOST_TARGETS = 16, SLOT_BYTES = 8, FIRST_SLOT = 2 };

int64_t ld_virtual_slot(LLVMValueRef load) {
  LLVMValueRef address = LLVMIsALoadInst(load) ? LLVMGetOperand(load, 0) : NULL;
  int64_t offset = address ? ld_field_offset(address) : -1;
  LLVMValueRef table = offset < 0 ? address : LLVMGetOperand(address, 0);
  return LLVMIsALoadInst(table) && !strcmp(ld_accessed_type(table), "vtable pointer")
             ? (offset < 0 ? 0 : offset)
             : -1;
}

static void consider(ld_program *program, ld_values *found, LLVMValueRef call, LLVMValueRef value) {
  if (LLVMIsAFunction(value) && LLVMGlobalGetValueType(value) == LLVMGetCalledFunctionType(call) &&
      !ld_values_contain(*found, value) && found->count <= MOST_TARGETS)
    LD_PUSH(program->arena, *found, value);
}

static bool is_address_taken(LLVMValueRef function) {
  LD_EACH_USER (user, function)
    if (ld_callee_of(user) != function)
      return true;
  return false;
}

ld_values ld_possible_callees(ld_program *program, LLVMValueRef call) {
  LLVMModuleRef module = LLVMGetGlobalParent(program->original);
  int64_t offset = ld_virtual_slot(LLVMGetCalledValue(call));
  ld_values found = {0};
  for (LLVMValueRef global = LLVMGetFirstGlobal(module); global && offset >= 0;
       global = LLVMGetNextGlobal(global)) {
    LLVMValueRef tables = strncmp(ld_ir_name(global), "_ZTV", strlen("_ZTV"))
                              ? NULL
                              : LLVMIsAConstantStruct(LLVMGetInitializer(global));
    for (int k = 0; tables && k < LLVMGetNumOperands(tables); k++) {
      LLVMValueRef table = LLVMIsAConstantArray(LLVMGetOperand(tables, (unsigned)k));
      if (table && FIRST_SLOT + offset / SLOT_BYTES < LLVMGetNumOperands(table))
        consider(program, &found, call,
                 LLVMGetOperand(table, (unsigned)(FIRST_SLOT + offset / SLOT_BYTES)));
    }
  }
  if (offset < 0)
    LD_EACH_FUNCTION (function, module)
      if (LLVMGlobalGetValueType(function) == LLVMGetCalledFunctionType(call) &&
          is_address_taken(function))
        consider(program, &found, call, function);
  return found.count > MOST_TARGETS ? (ld_values){0} : found;
}
