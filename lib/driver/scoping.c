/* Finds what each loop does with the source's scalar variables, from their loads and stores. */
#include "driver/clauses.h"

typedef struct {
  ld_arena *arena;
  ld_ir_loop *loop;
  LLVMValueRef variable;
} subject;

static bool stores_to(LLVMValueRef instruction, LLVMValueRef variable) {
  return LLVMIsAStoreInst(instruction) && LLVMGetOperand(instruction, 1) == variable;
}

static bool loads(LLVMValueRef instruction, LLVMValueRef variable) {
  return LLVMIsALoadInst(instruction) && LLVMGetOperand(instruction, 0) == variable;
}

/* Other variables stay in memory, where the dependence graph sees them. */
static bool is_scalar(LLVMValueRef variable) {
  LLVMTypeRef type = LLVMGetAllocatedType(variable);
  LD_EACH_USER (user, variable) {
    LLVMValueRef moved = stores_to(user, variable) ? LLVMGetOperand(user, 0)
                         : loads(user, variable)   ? user
                                                   : NULL;
    if (moved ? moved == variable || LLVMTypeOf(moved) != type || LLVMGetVolatile(user)
              : !ld_is_intrinsic(user, "lifetime"))
      return false;
  }
  return true;
}

typedef struct {
  bool read;    /* Some way reads the variable before it writes it. */
  bool skipped; /* Some way comes back to the header without writing it. */
} first_uses;

/* Follows all ways from `start` until they write the variable, or if `within`, end an iteration. */
static first_uses follow(const subject *s, LLVMValueRef start, bool within) {
  first_uses found = {0};
  ld_table seen = {0};
  ld_values pending = {0};
  LD_PUSH(s->arena, pending, start);
  while (pending.count) {
    LLVMValueRef at = pending.items[--pending.count];
    for (; !stores_to(at, s->variable) && !LLVMIsATerminatorInst(at);
         at = LLVMGetNextInstruction(at))
      found.read |= loads(at, s->variable);
    for (unsigned k = 0; LLVMIsATerminatorInst(at) && k < LLVMGetNumSuccessors(at); k++) {
      LLVMBasicBlockRef next = LLVMGetSuccessor(at, k);
      if (within && next == ld_ir_loop_header(s->loop)) {
        found.skipped = true;
      } else if (!ld_get(&seen, next) && (!within || ld_ir_loop_contains(s->loop, next))) {
        ld_put(s->arena, &seen, next, next);
        LD_PUSH(s->arena, pending, LLVMGetFirstInstruction(next));
      }
    }
  }
  return found;
}

/* flang counts in a phi, which it stores to the variable in each iteration, and after the last. */
static LLVMValueRef final_store(const subject *s) {
  LLVMValueRef first = LLVMGetFirstInstruction(ld_ir_loop_exit(s->loop));
  LLVMValueRef phi = stores_to(first, s->variable) ? LLVMGetOperand(first, 0) : NULL;
  return LLVMIsAPHINode(phi) && LLVMGetInstructionParent(phi) == ld_ir_loop_header(s->loop) ? first
                                                                                            : NULL;
}

static bool is_read_after(const subject *s) {
  LLVMValueRef store = final_store(s);
  return follow(s,
                store ? LLVMGetNextInstruction(store)
                      : LLVMGetFirstInstruction(ld_ir_loop_exit(s->loop)),
                false)
      .read;
}

static bool is_counter(const subject *s) {
  int stores = 0;
  bool is_tested = false, is_stepped = false;
  LD_EACH_USER (user, s->variable) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(user);
    stores += stores_to(user, s->variable) && ld_ir_loop_contains(s->loop, block);
    is_stepped |= stores_to(user, s->variable) && block == ld_ir_loop_latch(s->loop);
    is_tested |= loads(user, s->variable) && block == ld_ir_loop_header(s->loop);
  }
  return stores == 1 && ((is_tested && is_stepped) || final_store(s));
}

static LLVMValueRef only_user(LLVMValueRef value) {
  LLVMUseRef use = value ? LLVMGetFirstUse(value) : NULL;
  return use && !LLVMGetNextUse(use) ? LLVMGetUser(use) : NULL;
}

/* Is each of its loads in the loop, and each store, part of a `sum += x`? */
static bool is_summed(const subject *s) {
  int unpaired = 0;
  LD_EACH_USER (user, s->variable) {
    if (!ld_is_computed_in(s->loop, user))
      continue;
    unpaired += stores_to(user, s->variable) - loads(user, s->variable);
    if (!loads(user, s->variable))
      continue;
    LLVMValueRef sum = only_user(user), store = only_user(sum);
    if (!store || ld_opcode(sum) != LLVMAdd || !stores_to(store, s->variable))
      return false;
    for (LLVMValueRef at = LLVMGetNextInstruction(user); at != store;
         at = LLVMGetNextInstruction(at))
      if (!at || stores_to(at, s->variable))
        return false;
  }
  return !unpaired;
}

static bool compares_unsigned(LLVMBasicBlockRef header) {
  LLVMValueRef test = LLVMGetCondition(LLVMGetBasicBlockTerminator(header));
  return LLVMIsAICmpInst(test) && LLVMGetICmpPredicate(test) >= LLVMIntUGT &&
         LLVMGetICmpPredicate(test) <= LLVMIntULE;
}

/* An instruction whose operand will be the variable's value at the end of `block`. */
static LLVMValueRef watch(LLVMValueRef variable, LLVMBasicBlockRef block) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetValueContext(variable));
  LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(block));
  LLVMValueRef value = LLVMBuildLoad2(builder, LLVMGetAllocatedType(variable), variable, "");
  value = LLVMBuildFreeze(builder, value, "");
  LLVMDisposeBuilder(builder);
  return value;
}

/* Returns an obstacle, or NULL. */
static const char *find_role(const subject *s, ld_variable *v) {
  first_uses uses = follow(s, LLVMGetFirstInstruction(ld_ir_loop_header(s->loop)), true);
  bool is_needed = is_read_after(s);
  v->role = is_counter(s) ? LD_LOOP_COUNTER
            : uses.read   ? LD_HANDED_ON
            : is_needed   ? LD_READ_AFTER
                          : LD_WRITTEN_FIRST;
  if (v->role == LD_HANDED_ON && (v->type == LD_SIGNED || v->type == LD_UNSIGNED) && is_summed(s))
    v->role = LD_SUMMED;
  if (!v->name)
    return v->role == LD_WRITTEN_FIRST ? NULL : "it assigns to a variable that has no name";
  if (v->role == LD_LOOP_COUNTER && is_needed)
    return ld_format(s->arena, "its counter '%s' is read after it", v->name);
  if (v->role == LD_READ_AFTER && uses.skipped)
    return ld_format(s->arena, "'%s' is read after it, but not assigned in every iteration",
                     v->name);
  return NULL;
}

static void add_variable(const subject *s, ld_scoping *scoping) {
  bool is_used = false, is_written = false;
  LD_EACH_USER (user, s->variable) {
    is_used |= ld_is_computed_in(s->loop, user);
    is_written |= ld_is_computed_in(s->loop, user) && stores_to(user, s->variable);
  }
  ld_declaration declared = is_used ? ld_declaration_of(s->variable) : (ld_declaration){0};
  if (!is_used || (declared.block && ld_ir_loop_contains(s->loop, declared.block)))
    return;
  ld_variable v = {.type = declared.type, .value = s->variable};
  if (declared.name)
    v.name = ld_format(s->arena, "%.*s", (int)declared.length, declared.name);
  if (is_written && !scoping->obstacle)
    scoping->obstacle = find_role(s, &v);
  if (v.role == LD_LOOP_COUNTER && v.type == LD_SIGNED)
    scoping->compares_unsigned = compares_unsigned(scoping->header);
  if (v.name)
    LD_PUSH(s->arena, scoping->variables, v);
}

static ld_scoping scope_loop(subject s, ld_values scalars, int number) {
  ld_scoping scoping = {.header = ld_ir_loop_header(s.loop),
                        .mark = ld_format(s.arena, "loopdep.scoping.%d.", number)};
  LLVMValueRef test = LLVMGetBasicBlockTerminator(scoping.header);
  if (ld_ir_loop_exiting(s.loop) != scoping.header || !LLVMIsABranchInst(test) ||
      !ld_ir_loop_exit(s.loop) || !ld_ir_loop_latch(s.loop) || !ld_ir_loop_entering(s.loop)) {
    scoping.obstacle = "it can be left other than by one test at its top";
    return scoping;
  }
  LD_EACH (variable, scalars) {
    s.variable = *variable;
    add_variable(&s, &scoping);
  }
  return scoping;
}

/* flang loads a dummy argument at each use, which would make two values of `n` in `a(n, n)`. */
static void load_once(ld_arena *arena, LLVMValueRef argument) {
  LLVMTypeRef type = NULL;
  LD_EACH_USER (user, argument) {
    if (!loads(user, argument) || LLVMGetVolatile(user) || (type && LLVMTypeOf(user) != type))
      return;
    type = LLVMTypeOf(user);
  }
  if (!type)
    return;
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetValueContext(argument));
  LLVMPositionBuilderBefore(
      builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(LLVMGetParamParent(argument))));
  ld_declaration declared = ld_declaration_of(argument);
  LLVMSetCurrentDebugLocation2(builder, NULL);
  LLVMValueRef value = LLVMBuildLoad2(
      builder, type, argument,
      declared.name ? ld_format(arena, "%.*s", (int)declared.length, declared.name) : "");
  LLVMDisposeBuilder(builder);
  LD_EACH_USER (user, argument)
    if (user != value)
      LLVMReplaceAllUsesWith(user, value);
}

/* Is `address`, and what is derived from it, only loaded from, right after `copy`? */
static bool is_read_at_once(LLVMValueRef address, LLVMValueRef copy) {
  LD_EACH_USER (user, address) {
    if (user == copy || (LLVMIsAGetElementPtrInst(user) && is_read_at_once(user, copy)))
      continue;
    LLVMValueRef at = LLVMGetNextInstruction(copy);
    while (at && at != user && !LLVMIsAStoreInst(at) && !ld_is_call(at))
      at = LLVMGetNextInstruction(at);
    if (at != user || !loads(user, address))
      return false;
  }
  return true;
}

/* flang copies an array's descriptor to a temporary for each access. */
static void skip_copies(ld_arena *arena, LLVMValueRef function) {
  ld_values copies = {0};
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (instruction, block)
      if (ld_is_intrinsic(instruction, "memcpy"))
        LD_PUSH(arena, copies, instruction);
  LD_EACH (copy, copies) {
    LLVMValueRef to = LLVMGetOperand(*copy, 0);
    if (LLVMIsAAllocaInst(to) && !ld_declaration_of(to).block && is_read_at_once(to, *copy)) {
      LLVMReplaceAllUsesWith(to, LLVMGetOperand(*copy, 1));
      LLVMInstructionEraseFromParent(*copy);
    }
  }
}

static void promote(ld_arena *arena, ld_analyses *analyses, LLVMValueRef function,
                    ld_scopings all) {
  LD_EACH (scoping, all) {
    ld_ir_loop *loop = ld_ir_loop_of(analyses, scoping->header);
    if (ld_ir_loop_location(loop))
      ld_ir_loop_set_location(loop, ld_ir_loop_location(loop));
    ld_ir_loop_mark(loop, scoping->mark);
    LD_EACH (v, scoping->variables)
      v->value = v->role == LD_ONLY_READ   ? watch(v->value, ld_ir_loop_entering(loop))
                 : v->role == LD_HANDED_ON ? watch(v->value, ld_ir_loop_latch(loop))
                                           : NULL;
  }
  skip_copies(arena, function);
  unsigned noalias = LLVMGetEnumAttributeKindForName("noalias", sizeof "noalias" - 1);
  for (unsigned k = 0; k < LLVMCountParams(function); k++)
    if (LLVMGetEnumAttributeAtIndex(function, k + 1, noalias))
      load_once(arena, LLVMGetParam(function, k));
  ld_analyses_forget(analyses, function);
  ld_run_passes(analyses, function,
                "mem2reg,loop-simplify,lcssa,loop(loop-rotate),loop-simplify,lcssa");
  LD_EACH (scoping, all)
    LD_EACH (v, scoping->variables) {
      LLVMValueRef watcher = v->value;
      if (!watcher)
        continue;
      v->value = LLVMGetOperand(watcher, 0);
      LLVMInstructionEraseFromParent(watcher);
    }
  ld_analyses_forget(analyses, function);
}

ld_scopings ld_scope_variables(ld_arena *arena, ld_analyses *analyses, LLVMValueRef function) {
  ld_values scalars = {0};
  LD_EACH_INSTRUCTION (instruction, LLVMGetEntryBasicBlock(function))
    if (LLVMIsAAllocaInst(instruction) && is_scalar(instruction))
      LD_PUSH(arena, scalars, instruction);
  ld_scopings all = {0};
  LD_EACH_BLOCK (block, function) {
    ld_ir_loop *loop = ld_ir_loop_of(analyses, block);
    if (loop && ld_ir_loop_header(loop) == block)
      LD_PUSH(arena, all, scope_loop((subject){arena, loop, NULL}, scalars, all.count));
  }
  promote(arena, analyses, function, all);
  return all;
}
