#include "model/summary.h"

#include "ir/checks.h"
#include "ir/costs.h"
#include "ir/liberties.h"
#include "ir/library.h"
#include "ir/operators.h"
#include "ir/targets.h"
#include "model/hazards.h"
#include "model/hints.h"

enum { MOST_OBJECTS = 16, MOST_STEPS = 64, MOST_VARIABLES = 32, LARGEST = 20000, DEEPEST = 100 };
enum { GUESSED_REPEATS = 16, DEAREST = 100000 };

typedef struct {
  ld_summary summary;
  LLVMValueRef function;
  bool is_open; /* It is being made. */
} entry;

typedef struct {
  ld_program *program;
  LD_LIST(entry *) fresh;
  int depth;
  bool has_cycle;
} maker;

bool ld_is_defined_here(LLVMValueRef function) {
  return function && !LLVMIsDeclaration(function) && !ld_is_interposable(function);
}

static entry *entry_for(maker *m, LLVMValueRef function);

static ld_values targets_of(maker *m, LLVMValueRef call) {
  ld_values all = ld_possible_callees(m->program, call), fit = {0};
  LD_EACH (function, all) {
    const ld_summary *own =
        ld_is_defined_here(*function) ? &entry_for(m, *function)->summary : NULL;
    if (own && !own->obstacle && !(own->writes & LD_IS_SHARED))
      LD_PUSH(m->program->arena, fit, *function);
  }
  return 2 * fit.count >= all.count ? fit : (ld_values){0};
}

static ld_origins trace(maker *m, LLVMValueRef pointer, ld_values *seen);

/* What the callee's origins are to its caller. */
static ld_origins at_call(maker *m, LLVMValueRef call, ld_origins inner, ld_values *seen) {
  ld_origins outer = inner & LD_IS_SHARED;
  for (unsigned k = 0; k < LD_MOST_ARGUMENTS && k < LLVMGetNumArgOperands(call); k++)
    if (inner >> k & 1)
      outer |= trace(m, LLVMGetOperand(call, k), seen);
  return outer | (inner & LD_IS_LOADED);
}

static ld_origins trace_object(maker *m, LLVMValueRef object, ld_values *seen) {
  if (LLVMIsAAllocaInst(object) || ld_role_of(object) == LD_ALLOCATES || LLVMIsUndef(object) ||
      LLVMIsNull(object) || ld_values_contain(*seen, object))
    return 0;
  LD_PUSH(m->program->arena, *seen, object);
  if (seen->count > MOST_STEPS)
    return LD_IS_SHARED;
  if (LLVMIsAArgument(object)) {
    unsigned k = 0;
    while (LLVMGetParam(LLVMGetParamParent(object), k) != object)
      k++;
    return k < LD_MOST_ARGUMENTS ? (ld_origins)1 << k : LD_IS_SHARED;
  }
  if (LLVMIsALoadInst(object))
    return trace(m, LLVMGetOperand(object, 0), seen) | LD_IS_LOADED;
  /* A copy of an iterator may go by way of an integer. */
  if (LLVMIsAIntToPtrInst(object))
    return LD_IS_LOADED;
  if (LLVMIsAExtractValueInst(object))
    return trace(m, LLVMGetOperand(object, 0), seen);
  if (LLVMIsAInsertValueInst(object))
    return trace(m, LLVMGetOperand(object, 0), seen) | trace(m, LLVMGetOperand(object, 1), seen);
  if (ld_is_defined_here(ld_callee_of(object)))
    return at_call(m, object, entry_for(m, ld_callee_of(object))->summary.returns, seen);
  return LD_IS_SHARED;
}

static ld_origins trace(maker *m, LLVMValueRef pointer, ld_values *seen) {
  LLVMValueRef objects[MOST_OBJECTS] = {pointer};
  if (!ld_is_pointer(pointer) && LLVMGetTypeKind(LLVMTypeOf(pointer)) != LLVMStructTypeKind)
    return 0;
  int count = ld_is_pointer(pointer) ? ld_underlying_objects(pointer, objects, MOST_OBJECTS) : 1;
  ld_origins all = count > MOST_OBJECTS ? LD_IS_SHARED : 0;
  for (int k = 0; k < count && k < MOST_OBJECTS; k++)
    all |= trace_object(m, objects[k], seen);
  return all;
}

static ld_origins origins_of(maker *m, LLVMValueRef pointer) {
  return trace(m, pointer, &(ld_values){0});
}

static void add_variables(maker *m, ld_values *variables, ld_values objects) {
  LD_EACH (object, objects)
    if (LLVMIsAGlobalVariable(*object) && variables->count < MOST_VARIABLES &&
        !ld_values_contain(*variables, *object))
      LD_PUSH(m->program->module->arena, *variables, *object);
}

static void add_read(maker *m, ld_summary *s, LLVMValueRef pointer) {
  ld_values objects = {0};
  s->reads |= ld_is_constant_data(pointer) ? 0 : trace(m, pointer, &objects);
  add_variables(m, &s->read_variables, objects);
}

static void add_write(maker *m, ld_summary *s, LLVMValueRef pointer) {
  ld_values objects = {0};
  ld_origins origins = trace(m, pointer, &objects);
  s->writes |= origins;
  s->roams |= origins & LD_IS_LOADED && origins != LD_IS_LOADED;
  if (origins & LD_IS_LOADED)
    return;
  s->direct |= origins;
  add_variables(m, &s->variables, objects);
}

static void add_writes_of(maker *m, ld_summary *s, LLVMValueRef call, ld_summary inner) {
  ld_origins origins = at_call(m, call, inner.writes, &(ld_values){0});
  s->writes |= origins;
  s->roams |= inner.roams && origins & ~LD_IS_LOADED;
  for (unsigned k = 0; k < LD_MOST_ARGUMENTS && k < LLVMGetNumArgOperands(call); k++)
    if (inner.direct >> k & 1)
      add_write(m, s, LLVMGetOperand(call, k));
  add_variables(m, &s->variables, inner.variables);
}

static void add_callee(maker *m, ld_summary *s, LLVMValueRef call, LLVMValueRef callee) {
  const entry *inner = entry_for(m, callee);
  s->obstacle = s->obstacle ? s->obstacle : inner->summary.obstacle;
  s->reads |= at_call(m, call, inner->summary.reads, &(ld_values){0});
  add_writes_of(m, s, call, inner->summary);
  add_variables(m, &s->read_variables, inner->summary.read_variables);
  s->effects |= inner->summary.effects | (inner->is_open ? LD_RECURSES : 0);
  m->has_cycle |= inner->is_open;
  if (!ld_values_contain(s->callees, callee))
    LD_PUSH(m->program->module->arena, s->callees, callee);
}

unsigned ld_library_needs(LLVMValueRef call) {
  return (ld_iterates_48(call) ? LD_ITERATES_48 : 0) |
         (ld_role_of(call) == LD_ASKS_LOCALE ? LD_USES_LOCALE : 0);
}

/* False unless generated code can check all that it touches. */
static bool add_opaque_call(maker *m, ld_summary *s, LLVMValueRef call) {
  ld_call_effects effects = ld_known_effects(m->program, call);
  const ld_libcall *listed = ld_libcall_of(call);
  if (effects.touches_other || !effects.will_return || effects.may_throw ||
      (!effects.is_library_function && !LLVMIsAIntrinsicInst(call)))
    return false;
  s->effects |= (effects.writes_errno ? LD_SETS_ERRNO : 0) | ld_library_needs(call);
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++) {
    LLVMValueRef argument = LLVMGetOperand(call, k);
    if (!effects.reads_arguments && !effects.writes_arguments)
      break;
    if (LLVMGetTypeKind(LLVMTypeOf(argument)) == LLVMVectorTypeKind)
      return false;
    if (!ld_is_pointer(argument))
      continue;
    if (effects.writes_arguments && !ld_only_reads_argument(call, k))
      add_write(m, s, argument);
    else if (LLVMIsAMemIntrinsic(call) || listed->role == LD_READS || ld_is_constant_data(argument))
      add_read(m, s, argument);
    else
      return false;
  }
  return true;
}

static bool add_call(maker *m, ld_summary *s, LLVMValueRef call) {
  const ld_libcall *listed = ld_libcall_of(call);
  LLVMValueRef callee = ld_callee_of(call);
  if (ld_is_marker(call))
    return true;
  if (listed->role == LD_ALLOCATES || listed->role == LD_FREES) {
    s->effects |= LD_USES_HEAP;
    s->writes |= listed->data ? origins_of(m, ld_argument(call, listed->data)) : 0;
    return true;
  }
  if (ld_can_print_later(call)) {
    s->effects |= LD_HAS_OUTPUT;
    return true;
  }
  if (ld_needs_taming(call)) {
    bool has_text = listed->data || listed->source;
    s->effects |= LD_NEEDS_TAMING | LD_SETS_ERRNO | (has_text ? LD_USES_LOCALE : 0);
    for (uint64_t each = ld_written_operands(call); each; each &= each - 1)
      s->writes |= origins_of(m, LLVMGetOperand(call, (unsigned)__builtin_ctzll(each)));
    s->reads |= has_text ? LD_IS_SHARED : 0;
    return true;
  }
  if (LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call)) ||
      (callee && LLVMGlobalGetValueType(callee) != LLVMGetCalledFunctionType(call)))
    return false;
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++)
    if (ld_copied_type(call, k))
      add_read(m, s, LLVMGetOperand(call, k));
  if (callee && !ld_is_defined_here(callee))
    return add_opaque_call(m, s, call);
  ld_values targets = callee ? (ld_values){&callee, 1, 1} : targets_of(m, call);
  s->effects |= callee ? 0 : LD_DISPATCHES;
  LD_EACH (target, targets)
    add_callee(m, s, call, *target);
  return targets.count;
}

static bool add_instruction(maker *m, ld_summary *s, LLVMValueRef instruction) {
  if (++s->size > LARGEST || ld_hazard_of(instruction).reason ||
      ld_may_fold_product(m->program, instruction))
    return false;
  s->effects |= ld_is_inexact(m->program, instruction) ? LD_IS_INEXACT : 0;
  if (LLVMIsALoadInst(instruction))
    add_read(m, s, LLVMGetOperand(instruction, 0));
  else if (LLVMIsAStoreInst(instruction))
    add_write(m, s, LLVMGetOperand(instruction, 1));
  else if (LLVMIsAReturnInst(instruction) && LLVMGetNumOperands(instruction))
    s->returns |= origins_of(m, LLVMGetOperand(instruction, 0));
  return !ld_is_call(instruction) || add_call(m, s, instruction);
}

static int cost_of(maker *m, LLVMValueRef instruction) {
  LLVMValueRef callee = ld_callee_of(instruction);
  int own = ld_cost_of_instruction(m->program, instruction);
  return ld_is_defined_here(callee) ? own + entry_for(m, callee)->summary.cost : own;
}

/* Adds to what is known already. */
static void look_at(maker *m, entry *own) {
  ld_program *program = m->program;
  ld_summary *s = &own->summary;
  ld_table live = ld_find_live_blocks(program->arena, own->function);
  ld_wide cost = 0;
  s->size = 0;
  if (!ld_get(&live, LLVMGetEntryBasicBlock(own->function)) || m->depth > DEEPEST)
    s->obstacle = LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(own->function));
  LD_EACH_BLOCK (block, own->function) {
    if (!ld_get(&live, block) || s->obstacle)
      continue;
    ld_ir_loop *loop = ld_ir_loop_of(program->analyses, block);
    s->effects |= ld_may_fail_after(&live, block) ? LD_MAY_EXIT : 0;
    LD_EACH_INSTRUCTION (instruction, block) {
      if (!s->obstacle && !add_instruction(m, s, instruction))
        s->obstacle = instruction;
      cost += s->obstacle ? 0 : (ld_wide)cost_of(m, instruction) * (loop ? GUESSED_REPEATS : 1);
    }
    if (!s->obstacle && loop && ld_ir_loop_header(loop) == block && ld_is_hinted_sum(program, loop))
      s->obstacle = LLVMGetBasicBlockTerminator(block);
  }
  s->cost = (int)ld_wide_min(cost, DEAREST);
  for (unsigned k = 0; k < LD_MOST_ARGUMENTS && k < LLVMCountParams(own->function); k++)
    if (ld_is_copied_parameter(own->function, k) && !(s->writes & LD_IS_LOADED))
      s->writes &= ~((ld_origins)1 << k);
  s->direct &= s->writes;
}

static entry *entry_for(maker *m, LLVMValueRef function) {
  ld_module *module = m->program->module;
  entry *own = ld_get(&module->summaries, function);
  if (own)
    return own;
  own = LD_NEW(module->arena, entry);
  *own = (entry){.function = function, .is_open = true};
  ld_put(module->arena, &module->summaries, function, own);
  m->depth++;
  look_at(m, own);
  m->depth--;
  own->is_open = false;
  LD_PUSH(m->program->arena, m->fresh, own);
  return own;
}

static void reach_fixed_point(maker *m) {
  for (bool changed = m->has_cycle; changed;) {
    changed = false;
    for (int k = 0; k < m->fresh.count; k++) {
      ld_summary before = m->fresh.items[k]->summary;
      const ld_summary *after = &m->fresh.items[k]->summary;
      if (!before.obstacle)
        look_at(m, m->fresh.items[k]);
      changed |= before.obstacle != after->obstacle || before.reads != after->reads ||
                 before.writes != after->writes || before.returns != after->returns ||
                 before.effects != after->effects || before.direct != after->direct ||
                 before.variables.count != after->variables.count || before.roams != after->roams;
    }
  }
}

const ld_summary *ld_summary_of(ld_program *program, LLVMValueRef function) {
  maker m = {.program = program};
  const entry *own = entry_for(&m, function);
  reach_fixed_point(&m);
  return &own->summary;
}

ld_summary ld_summary_of_instruction(ld_program *program, LLVMValueRef instruction) {
  maker m = {.program = program};
  ld_summary own = {0};
  if (ld_is_call(instruction)) {
    add_instruction(&m, &(ld_summary){0}, instruction);
    reach_fixed_point(&m);
  }
  if (!add_instruction(&m, &own, instruction) || own.effects & LD_NEEDS_TAMING)
    own.obstacle = instruction;
  return own;
}

ld_values ld_targets_of(ld_program *program, LLVMValueRef call) {
  maker m = {.program = program};
  targets_of(&m, call);
  reach_fixed_point(&m);
  return targets_of(&m, call);
}
