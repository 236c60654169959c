/* The functions that generated code calls must be the ones that the model has read. */
#include "emit/emitter.h"
#include "pack/names.h"

#include <string.h>

LLVMValueRef ld_emit_callees_are_ours(const ld_emitter *e, LLVMBuilderRef builder) {
  LLVMValueRef holds = LLVMConstAllOnes(e->i1);
  LD_EACH (each, e->plan->nest->preemptible) {
    const char *name = ld_format(e->arena, "%s.loopdep.own", ld_ir_name(*each));
    LLVMValueRef own = LLVMGetNamedGlobalAlias(e->output->module, name, strlen(name));
    if (!own) {
      own = LLVMAddAlias2(e->output->module, LLVMGlobalGetValueType(*each), 0, *each, name);
      LLVMSetLinkage(own, LLVMPrivateLinkage);
    }
    /* LLVM takes a function and its alias to be equal. */
    LLVMValueRef bound = LLVMBuildFreeze(builder, *each, "");
    holds = LLVMBuildAnd(builder, holds, LLVMBuildICmp(builder, LLVMIntEQ, bound, own, ""), "");
  }
  return holds;
}

/* NULL unless it calls a function of the program whose body counts. */
static LLVMValueRef known_callee(LLVMValueRef call) {
  LLVMValueRef callee = ld_callee_of(call);
  return callee && !LLVMIsDeclaration(callee) && !ld_is_interposable(callee) &&
                 !ld_has_attribute(callee, LD_DONE) &&
                 strncmp(ld_ir_name(callee), LD_RUNTIME_PREFIX, strlen(LD_RUNTIME_PREFIX)) != 0
             ? callee
             : NULL;
}

static void add_callees(ld_arena *arena, LLVMValueRef function, ld_values *all, ld_table *seen) {
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (call, block) {
      LLVMValueRef callee = known_callee(call);
      if (callee && !ld_get(seen, callee)) {
        ld_put(arena, seen, callee, callee);
        LD_PUSH(arena, *all, callee);
      }
    }
}

/* Those among the functions that generated code reaches which have other copies, or lead to one. */
static ld_values find_doubtful(ld_output *output) {
  ld_arena *arena = output->arena;
  ld_values all = {0}, doubtful = {0};
  ld_table is_left = {0};
  LD_EACH (function, output->generated)
    add_callees(arena, *function, &all, &is_left);
  for (int k = 0; k < all.count; k++)
    add_callees(arena, all.items[k], &all, &is_left);
  LD_EACH (function, all)
    if (ld_has_other_copies(*function)) {
      ld_put(arena, &is_left, *function, NULL);
      LD_PUSH(arena, doubtful, *function);
    }
  for (int k = 0; k < doubtful.count; k++)
    LD_EACH_USER (call, doubtful.items[k]) {
      LLVMValueRef caller = ld_callee_of(call) == doubtful.items[k]
                                ? LLVMGetBasicBlockParent(LLVMGetInstructionParent(call))
                                : NULL;
      if (caller && ld_get(&is_left, caller)) {
        ld_put(arena, &is_left, caller, NULL);
        LD_PUSH(arena, doubtful, caller);
      }
    }
  return doubtful;
}

void ld_redirect_calls(LLVMValueRef function, const ld_table *clones) {
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (call, block) {
      LLVMValueRef clone = ld_callee_of(call) ? ld_get(clones, ld_callee_of(call)) : NULL;
      if (clone)
        LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1, clone);
    }
}

void ld_call_private_clones(ld_output *output) {
  ld_values doubtful = find_doubtful(output);
  ld_table clones = {0};
  LD_EACH (function, doubtful) {
    LLVMValueRef clone = ld_clone_privately(*function);
    const char *name = ld_format(output->arena, "%s.loopdep.clone", ld_ir_name(*function));
    LLVMSetValueName2(clone, name, strlen(name));
    ld_put(output->arena, &clones, *function, clone);
  }
  LD_EACH (function, doubtful)
    ld_redirect_calls(ld_get(&clones, *function), &clones);
  LD_EACH (function, output->generated)
    ld_redirect_calls(*function, &clones);
}
