/* Creates functions, and closes them over the values that they use from elsewhere. */
#include "emit/emitter.h"
#include "model/walks.h"

#include <string.h>

/* The attributes that say how to compile code, as opposed to what the code does. */
static const char *const INHERITED[] = {"uwtable",
                                        "ssp",
                                        "sspstrong",
                                        "sspreq",
                                        "optsize",
                                        "minsize",
                                        "noredzone",
                                        "vscale_range",
                                        "mustprogress",
                                        "noimplicitfloat",
                                        "null_pointer_is_valid",
                                        "nocf_check",
                                        "speculative_load_hardening",
                                        "fn_ret_thunk_extern"};

ld_emitter ld_emitter_for(ld_output *output, ld_arena *arena) {
  LLVMContextRef context = LLVMGetModuleContext(output->module);
  return (ld_emitter){.output = output,
                      .arena = arena,
                      .context = context,
                      .i1 = LLVMInt1TypeInContext(context),
                      .i8 = LLVMInt8TypeInContext(context),
                      .i32 = LLVMInt32TypeInContext(context),
                      .i64 = LLVMInt64TypeInContext(context),
                      .pointer = LLVMPointerTypeInContext(context, 0)};
}

static unsigned attribute_kind(const char *name) {
  return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

void ld_add_attribute(LLVMValueRef function, const char *name) {
  LLVMContextRef context = LLVMGetValueContext(function);
  LLVMAddAttributeAtIndex(
      function, LLVMAttributeFunctionIndex,
      attribute_kind(name)
          ? LLVMCreateEnumAttribute(context, attribute_kind(name), 0)
          : LLVMCreateStringAttribute(context, name, (unsigned)strlen(name), "", 0));
}

void ld_mark_call(LLVMValueRef call, const char *mark) {
  LLVMAddCallSiteAttribute(
      call, LLVMAttributeFunctionIndex,
      LLVMCreateStringAttribute(LLVMGetValueContext(call), mark, (unsigned)strlen(mark), "", 0));
}

void ld_leave_unoptimized(LLVMValueRef function) {
  LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute_kind("optsize"));
  LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute_kind("minsize"));
  ld_add_attribute(function, "optnone");
}

static bool is_inherited(LLVMAttributeRef attribute) {
  unsigned length;
  if (LLVMIsStringAttribute(attribute))
    return strcmp(LLVMGetStringAttributeKind(attribute, &length), "alloc-family") != 0;
  for (int k = 0; k < LD_COUNT(INHERITED); k++)
    if (LLVMIsEnumAttribute(attribute) &&
        LLVMGetEnumAttributeKind(attribute) == attribute_kind(INHERITED[k]))
      return true;
  return false;
}

/* Lanes that use several rows do so with an access each. Gathers and scatters are no faster, and on
 * processors with the microcode against Gather Data Sampling they take four times as long. */
static void avoid_gathers(const ld_emitter *e, LLVMValueRef function) {
  static const char key[] = "target-features";
  unsigned length = 0;
  LLVMAttributeRef known =
      LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, sizeof key - 1);
  const char *text = known ? LLVMGetStringAttributeValue(known, &length) : "";
  const char *features =
      ld_format(e->arena, "%.*s,+prefer-no-gather,+prefer-no-scatter", (int)length, text);
  if (strstr(features, "+avx2"))
    LLVMAddTargetDependentFunctionAttr(function, key, features);
}

/* As a sweep over one colour does. */
static bool skips_elements(const ld_nest *nest) {
  LD_EACH (write, nest->accesses) {
    const ld_poly *stride =
        write->writes && write->loop ? ld_stride_in(nest, write, write->loop) : NULL;
    if (ld_is_constant(stride) &&
        ld_wide_abs(ld_constant_term(stride)) > ld_range_of(write->size).high)
      return true;
  }
  LD_EACH (loop, nest->loops)
    if (ld_has_unknown_stride(nest, *loop))
      return true;
  return false;
}

LLVMValueRef ld_new_function(ld_emitter *e, const char *suffix, LLVMTypeRef type) {
  LLVMValueRef function =
      LLVMAddFunction(e->output->module, ld_format(e->arena, "%s%s", e->name, suffix), type);
  LLVMSetLinkage(function, LLVMInternalLinkage);
  unsigned count = LLVMGetAttributeCountAtIndex(e->source, LLVMAttributeFunctionIndex);
  LLVMAttributeRef *attributes = LD_NEW_ARRAY(e->arena, LLVMAttributeRef, count);
  LLVMGetAttributesAtIndex(e->source, LLVMAttributeFunctionIndex, attributes);
  for (unsigned k = 0; k < count; k++)
    if (is_inherited(attributes[k]))
      LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attributes[k]);
  if (e->plan && (e->plan->run || e->plan->tree->vectorized.count || e->plan->nest->scans.count ||
                  e->plan->nest->rows.count || skips_elements(e->plan->nest)))
    avoid_gathers(e, function);
  ld_add_attribute(function, "nounwind");
  ld_add_attribute(function, "noinline");
  ld_add_attribute(function, LD_DONE);
  return function;
}

void ld_finish_function(ld_emitter *e, LLVMValueRef function) {
  ld_adopt_debug_locations(function, e->source, e->plan->nest->place.line);
  LD_PUSH(e->output->arena, e->output->generated, function);
}

LLVMBasicBlockRef ld_new_block(const ld_emitter *e, LLVMValueRef function, const char *name) {
  return LLVMAppendBasicBlockInContext(e->context, function, name);
}

LLVMBuilderRef ld_builder_at_end(const ld_emitter *e, LLVMBasicBlockRef block) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(e->context);
  LLVMPositionBuilderAtEnd(builder, block);
  return builder;
}

LLVMBuilderRef ld_builder_before(const ld_emitter *e, LLVMValueRef instruction) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(e->context);
  LLVMPositionBuilderBefore(builder, instruction);
  return builder;
}

LLVMBuilderRef ld_builder_in(const ld_emitter *e, LLVMBasicBlockRef block) {
  LLVMValueRef first = ld_first_non_phi(block);
  return ld_builder_before(e, LLVMIsALandingPadInst(first) ? LLVMGetNextInstruction(first) : first);
}

void ld_branch_off(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef condition,
                   const char *name, LLVMBasicBlockRef original) {
  LLVMBasicBlockRef rarely = LLVMInsertBasicBlockInContext(e->context, original, name);
  ld_set_odds(e, LLVMBuildCondBr(builder, condition, rarely, original), false);
  LLVMPositionBuilderAtEnd(builder, rarely);
}

static LLVMBuilderRef builder_at_start(const ld_emitter *e, LLVMValueRef function) {
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(function);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(e->context);
  LLVMPositionBuilder(builder, entry, LLVMGetFirstInstruction(entry));
  return builder;
}

LLVMValueRef ld_entry_alloca(const ld_emitter *e, LLVMValueRef function, LLVMTypeRef type,
                             const char *name) {
  LLVMBuilderRef builder = builder_at_start(e, function);
  LLVMValueRef variable = LLVMBuildAlloca(builder, type, name);
  LLVMDisposeBuilder(builder);
  return variable;
}

void ld_add_incoming(LLVMValueRef phi, LLVMValueRef value, LLVMBasicBlockRef from) {
  LLVMAddIncoming(phi, &value, &from, 1);
}

void ld_set_odds(const ld_emitter *e, LLVMValueRef branch, bool usually) {
  enum { ODDS = 1000 };
  LLVMMetadataRef weights[] = {
      LLVMMDStringInContext2(e->context, "branch_weights", strlen("branch_weights")),
      LLVMValueAsMetadata(LLVMConstInt(e->i32, usually ? ODDS : 1, false)),
      LLVMValueAsMetadata(LLVMConstInt(e->i32, usually ? 1 : ODDS, false))};
  LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(e->context, "prof", strlen("prof")),
                  LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, weights, 3)));
}

static LLVMTypeRef *types_of(const ld_emitter *e, const LLVMValueRef *values, int count) {
  LLVMTypeRef *types = LD_NEW_ARRAY(e->arena, LLVMTypeRef, count);
  for (int k = 0; k < count; k++)
    types[k] = LLVMTypeOf(values[k]);
  return types;
}

LLVMValueRef ld_call_named(const ld_emitter *e, LLVMBuilderRef builder, const char *name,
                           LLVMTypeRef result, LLVMValueRef *arguments, int count) {
  LLVMTypeRef type =
      LLVMFunctionType(result, types_of(e, arguments, count), (unsigned)count, false);
  LLVMValueRef callee = LLVMGetOrInsertFunction(e->output->module, name, strlen(name), type);
  return LLVMBuildCall2(builder, type, callee, arguments, (unsigned)count, "");
}

LLVMValueRef ld_call_intrinsic(LLVMBuilderRef builder, const char *name, LLVMValueRef *arguments,
                               int count) {
  LLVMTypeRef overload = LLVMTypeOf(arguments[0]);
  LLVMValueRef callee = LLVMGetIntrinsicDeclaration(
      LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder))),
      LLVMLookupIntrinsicID(name, strlen(name)), &overload, 1);
  return LLVMBuildCall2(builder, LLVMGlobalGetValueType(callee), callee, arguments, (unsigned)count,
                        "");
}

LLVMValueRef ld_thread_pointer(LLVMBuilderRef builder) {
  LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
  LLVMTypeRef pointer = LLVMPointerTypeInContext(LLVMGetModuleContext(module), 0);
  unsigned id = LLVMLookupIntrinsicID("llvm.thread.pointer", strlen("llvm.thread.pointer"));
  LLVMValueRef callee =
      LLVMGetIntrinsicDeclaration(module, id, &pointer, LLVMIntrinsicIsOverloaded(id) != 0);
  return LLVMBuildCall2(builder, LLVMGlobalGetValueType(callee), callee, NULL, 0, "");
}

static bool is_foreign(LLVMValueRef value, LLVMValueRef function) {
  if (LLVMIsAArgument(value))
    return LLVMGetParamParent(value) != function;
  return LLVMIsAInstruction(value) &&
         LLVMGetBasicBlockParent(LLVMGetInstructionParent(value)) != function;
}

ld_values ld_foreign_values(const ld_emitter *e, LLVMValueRef function) {
  ld_values found = {0};
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (instruction, block)
      for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(instruction); k++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, k);
        if (is_foreign(operand, function) && !ld_values_contain(found, operand))
          LD_PUSH(e->arena, found, operand);
      }
  return found;
}

static void replace_operands(LLVMValueRef function, const ld_table *replacements) {
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (instruction, block)
      for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(instruction); k++) {
        LLVMValueRef replacement = ld_get(replacements, LLVMGetOperand(instruction, k));
        if (replacement)
          LLVMSetOperand(instruction, k, replacement);
      }
}

static LLVMTypeRef structure_of(const ld_emitter *e, ld_values values) {
  return LLVMStructTypeInContext(e->context, types_of(e, values.items, values.count),
                                 (unsigned)values.count, false);
}

LLVMValueRef ld_pack_values(const ld_emitter *e, LLVMBuilderRef builder, ld_values values,
                            bool clears) {
  LLVMTypeRef type = structure_of(e, values);
  LLVMValueRef context =
      ld_entry_alloca(e, LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)), type, "context");
  if (clears)
    LLVMBuildMemSet(builder, context, LLVMConstNull(e->i8),
                    ld_i64(e, (int64_t)LLVMABISizeOfType(e->program->layout, type)), 1);
  for (unsigned k = 0; k < (unsigned)values.count; k++)
    LLVMBuildStore(builder, values.items[k], LLVMBuildStructGEP2(builder, type, context, k, ""));
  return context;
}

void ld_close_over_values(ld_emitter *e, LLVMValueRef function, ld_values values) {
  LLVMTypeRef type = structure_of(e, values);
  LLVMBuilderRef callee = builder_at_start(e, function);
  ld_table replacements = {0};
  for (unsigned k = 0; k < (unsigned)values.count; k++) {
    LLVMValueRef field = LLVMBuildStructGEP2(callee, type, LLVMGetParam(function, 0), k, "");
    ld_put(e->arena, &replacements, values.items[k],
           LLVMBuildLoad2(callee, LLVMTypeOf(values.items[k]), field, ld_ir_name(values.items[k])));
  }
  LLVMDisposeBuilder(callee);
  replace_operands(function, &replacements);
  ld_finish_function(e, function);
}

LLVMValueRef ld_close_over_context(ld_emitter *e, LLVMValueRef function, LLVMBuilderRef caller) {
  ld_values values = ld_foreign_values(e, function);
  ld_close_over_values(e, function, values);
  return ld_pack_values(e, caller, values, false);
}

LLVMValueRef ld_close_over_arguments(ld_emitter *e, LLVMValueRef function, const char *suffix,
                                     LLVMBuilderRef caller) {
  ld_values values = ld_foreign_values(e, function);
  LLVMTypeRef type =
      LLVMFunctionType(LLVMGetReturnType(LLVMGlobalGetValueType(function)),
                       types_of(e, values.items, values.count), (unsigned)values.count, false);
  LLVMValueRef closed = ld_new_function(e, suffix, type);
  for (LLVMBasicBlockRef block; (block = LLVMGetFirstBasicBlock(function));) {
    LLVMRemoveBasicBlockFromParent(block);
    LLVMAppendExistingBasicBlock(closed, block);
  }
  LLVMDeleteFunction(function);
  ld_table replacements = {0};
  for (int k = 0; k < values.count; k++) {
    const char *name = ld_ir_name(values.items[k]);
    LLVMSetValueName2(LLVMGetParam(closed, (unsigned)k), name, strlen(name));
    ld_put(e->arena, &replacements, values.items[k], LLVMGetParam(closed, (unsigned)k));
  }
  replace_operands(closed, &replacements);
  ld_finish_function(e, closed);
  /* A call that keeps the integer registers costs the caller nothing where it is not made. Keeping
   * the vector ones too is not safe: LLVM clears their upper halves after restoring them. */
  LLVMValueRef call =
      LLVMBuildCall2(caller, type, closed, values.items, (unsigned)values.count, "");
  ld_keep_registers(call);
  return call;
}
