/* Says of each loop why it can have no OpenMP directive, or else what goes into one. */
#include "driver/clauses.h"

#include "ir/names.h"
#include "model/lifter.h"
#include "plan/strategy.h"
#include "support/files.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdlib.h>

/* Bytes of private arrays that any thread's stack has room for. */
enum { MOST_STACK = 256 * 1024 };

/* With no more iterations, a loop leaves some threads of a large machine idle. */
enum { FEW_TRIPS = 32 };

/* Cache sizes matter only to plans that are not used here. */
enum { LEVEL_1 = 32 * 1024, LEVEL_2 = 256 * 1024 };

typedef struct {
  ld_arena *arena;
  ld_json_writer *json;
  ld_table thread_bound; /* Functions that lead to a thread-local variable. */
  bool minds_threads, reads_errno, uses_fenv;
} writer;

static bool calls_any(LLVMModuleRef module, const char *const *names) {
  for (; *names; names++)
    if (LLVMGetNamedFunction(module, *names))
      return true;
  return false;
}

static bool has_thread_operand(LLVMValueRef instruction) {
  for (int k = 0; k < LLVMGetNumOperands(instruction); k++)
    if (LLVMIsAConstant(LLVMGetOperand(instruction, k)) &&
        ld_depends_on_thread(LLVMGetOperand(instruction, k)))
      return true;
  return false;
}

/* The plugin's runtime hands a thread's state to its own threads. OpenMP does not. */
static void find_thread_state(writer *w, LLVMModuleRef module) {
  w->reads_errno = calls_any(module, (const char *[]){"__errno_location", "perror", NULL});
  w->minds_threads = calls_any(
      module, (const char *[]){"fork", "daemon", "pthread_exit", "thrd_exit", "sigwait",
                               "sigwaitinfo", "sigtimedwait", "signalfd", "unshare", NULL});
  w->uses_fenv =
      calls_any(module, (const char *[]){"fesetround", "fesetenv", "fetestexcept", "feenableexcept",
                                         "fegetexceptflag", "llvm.set.rounding",
                                         "llvm.x86.sse.ldmxcsr", NULL});
  LD_EACH_FUNCTION (function, module)
    LD_EACH_BLOCK (block, function)
      LD_EACH_INSTRUCTION (instruction, block)
        if (has_thread_operand(instruction))
          ld_add_users(w->arena, &w->thread_bound, function);
}

static const char *check_thread_state(const writer *w, ld_job *job, ld_ir_loop *loop,
                                      const ld_nest *nest) {
  if (w->minds_threads)
    return "this file forks, ends threads or waits for signals, which OpenMP's threads can upset";
  if (nest->writes_errno && w->reads_errno)
    return "it may set errno, which this file reads, and each thread has its own";
  if (nest->may_trap && w->uses_fenv)
    return "this file uses the floating-point environment, and each thread has its own";
  ld_blocks blocks = ld_blocks_of(&job->program, loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (has_thread_operand(instruction) ||
          (ld_callee_of(instruction) && ld_get(&w->thread_bound, ld_callee_of(instruction))))
        return "it uses a thread-local variable";
  return NULL;
}

/* The stack variable, if it is all scratch storage: each iteration writes what it reads. */
static LLVMValueRef variable_for(const ld_nest *nest, const ld_private *copy) {
  const ld_poly *base = copy->accesses.items[0]->base;
  const ld_symbol *symbol = ld_as(base, LD_PARAMETER);
  LD_EACH (access, nest->accesses)
    if (access->base == base && !ld_accesses_contain(copy->accesses, access))
      return NULL;
  return symbol && !copy->operation && !copy->grows && !copy->is_checked
             ? LLVMIsAAllocaInst(symbol->origin)
             : NULL;
}

/* The plan with no copies, or else one with private arrays. */
static const ld_plan *plan_for(ld_job *job, ld_ir_loop *loop) {
  const ld_candidates *found = ld_candidates_for(&job->planner, loop);
  const ld_plan *best = ld_best_plan(&job->planner, loop);
  if (!found->independent->refusal.reason || !best || best->refusal.reason ||
      best->strategy != &ld_doall_strategy || !best->data.privates.count || best->conflicts.count)
    return found->independent;
  LD_EACH (copy, best->data.privates)
    if (!variable_for(best->nest, copy))
      return found->independent;
  return best;
}

/* As `n * n <= n + 1` does. isl cannot tell, since it is not linear. */
static bool needs_tiny_size(const ld_poly *condition) {
  LD_EACH_CONJUNCT (part, condition) {
    const ld_symbol *atom = ld_as(part, LD_NONNEGATIVE);
    const ld_poly *p = atom ? atom->operand[0] : NULL;
    bool is_tiny = p && p->terms[0].degree > 1 && p->terms[0].coefficient < 0 &&
                   ld_constant_term(p) < FEW_TRIPS;
    for (int t = 0; is_tiny && t < p->count; t++)
      for (int k = 0; k < p->terms[t].degree; k++)
        is_tiny &= p->terms[t].factor[k] == p->terms[0].factor[0];
    if (is_tiny)
      return true;
  }
  return false;
}

static const char *check_plan(const ld_plan *plan) {
  const ld_nest *nest = plan->nest;
  if (plan->refusal.reason)
    return plan->refusal.obstacle;
  if (needs_tiny_size(plan->guard.condition) ||
      !ld_if_plausible(plan->graph, plan->guard.condition, nest->context))
    return "its iterations are known to be independent only if they are few";
  if (plan->repeats_stores)
    return "several iterations store to one place";
  if (nest->effects.count || nest->checks.count || nest->probe || nest->scans.count ||
      plan->data.cells.count || plan->data.checks.count || plan->grouping.size)
    return "its iterations are independent only with checks or copies that OpenMP lacks";
  if (nest->has_any_depth || !ld_is_constant(nest->stack) ||
      ld_constant_term(nest->stack) > MOST_STACK)
    return "it may need more stack than a thread has";
  return NULL;
}

/* The one that ends an iteration with this value, or NULL. */
static const ld_scalar *scalar_for(const ld_plan *plan, LLVMValueRef value) {
  const ld_scalar *found = NULL;
  int count = 0;
  LD_EACH (scalar, plan->data.scalars)
    if (scalar->next == value) {
      found = scalar;
      count++;
    }
  return count == 1 ? found : NULL;
}

/* NULL unless OpenMP has one that gives the variable the same value, but for rounding. */
static const char *operator_for(const ld_scalar *scalar, ld_type_class type) {
  static const char *const NAMES[][LD_OP_LINEAR + 1] = {
      [LD_SIGNED] = {NULL, "+", "*", "&", "|", "^", "min", "max"},
      [LD_UNSIGNED] = {NULL, "+", "*", "&", "|", "^", [LD_OP_UMIN] = "min", "max"},
      [LD_REAL] = {NULL, "+", "*"},
      [LD_POINTER] = {NULL}};
  return scalar && scalar->kind == LD_REDUCTION && !scalar->ordered && !scalar->leader
             ? NAMES[type][scalar->operation]
             : NULL;
}

static void write_variable(const writer *w, const char *name, const char *clause, bool regroups) {
  ld_json_open_object(w->json, NULL);
  ld_json_string(w->json, "name", name);
  ld_json_string(w->json, "clause", clause);
  ld_json_boolean(w->json, "regroups", regroups);
  ld_json_close(w->json);
}

/* These three return an obstacle, or NULL. */
static const char *write_scalars(const writer *w, const ld_scoping *scoping, const ld_plan *plan) {
  static const char *const CLAUSES[] = {
      [LD_ONLY_READ] = "shared", "counter", "private", "lastprivate", [LD_SUMMED] = "+"};
  bool reduces = false, keeps_last = false;
  LD_EACH (v, scoping->variables) {
    bool is_reduced = v->role == LD_HANDED_ON;
    const char *clause =
        is_reduced ? operator_for(scalar_for(plan, v->value), v->type) : CLAUSES[v->role];
    if (!clause)
      return ld_format(w->arena, "'%s' passes between iterations, and no reduction clause fits it",
                       v->name);
    write_variable(w, v->name, clause, is_reduced && v->type == LD_REAL);
    reduces |= is_reduced || v->role == LD_SUMMED;
    keeps_last |= v->role == LD_READ_AFTER;
  }
  return reduces && keeps_last ? "a variable that is read after it may hold part of a reduction"
                               : NULL;
}

static const char *write_local(const writer *w, ld_ir_loop *loop, LLVMValueRef local) {
  if (!LLVMIsAAllocaInst(local))
    return "it writes to memory that cannot be made private";
  ld_declaration declared = ld_declaration_of(local);
  LLVMValueRef function = LLVMGetBasicBlockParent(ld_ir_loop_header(loop));
  if (LLVMGetBasicBlockParent(LLVMGetInstructionParent(local)) != function ||
      (declared.block && ld_ir_loop_contains(loop, declared.block)))
    return NULL;
  const char *name =
      declared.name ? ld_format(w->arena, "%.*s", (int)declared.length, declared.name) : NULL;
  LD_EACH_USER (user, local)
    if (!ld_is_computed_in(loop, user) && !ld_is_intrinsic(user, "lifetime"))
      return ld_format(w->arena, "'%s' would have to be private, but is used outside it",
                       name ? name : "a temporary");
  LLVMValueRef count = LLVMIsAConstantInt(LLVMGetOperand(local, 0));
  LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
  if (!count ||
      LLVMConstIntGetZExtValue(count) * LLVMABISizeOfType(layout, LLVMGetAllocatedType(local)) >
          MOST_STACK)
    return "it may need more stack than a thread has";
  if (name)
    write_variable(w, name, "private", false);
  return NULL;
}

static const char *write_locals(const writer *w, ld_ir_loop *loop, const ld_plan *plan) {
  const char *obstacle = NULL;
  LD_EACH (local, plan->nest->locals)
    obstacle = obstacle ? obstacle : write_local(w, loop, *local);
  LD_EACH (copy, plan->data.privates)
    obstacle = obstacle ? obstacle : write_local(w, loop, variable_for(plan->nest, copy));
  return obstacle;
}

/* OpenMP evaluates the bound once, even where the `if` clause is false. */
static bool protects_bound(const ld_plan *plan, const ld_assumption *assumption) {
  return assumption->kind == LD_ASSUME_APART && ld_contains(assumption->condition, LD_LOADED) &&
         ld_contains(plan->nest->loops.items[0]->counter->last, LD_LOADED);
}

static void write_assumption(const writer *w, const char *text, const char *test) {
  ld_json_open_object(w->json, NULL);
  ld_json_string(w->json, "text", text);
  ld_json_string(w->json, "test", test);
  ld_json_close(w->json);
}

/* Are they the same but for the order of the operands of && and ||? */
static bool is_same_test(const ld_poly *a, const ld_poly *b, int depth) {
  const ld_symbol *x = ld_as_symbol(a), *y = ld_as_symbol(b);
  if (a == b || !depth || !x || !y || x->kind != y->kind || x->kind < LD_AND)
    return a == b;
  for (int side = 0; side < 2; side++)
    if (is_same_test(x->operand[0], y->operand[side], depth - 1) &&
        is_same_test(x->operand[1], y->operand[!side], depth - 1))
      return true;
  return false;
}

static bool is_repeated(const ld_plan *plan, const ld_assumption *assumption) {
  for (const ld_assumption *other = plan->guard.assumptions.items; other != assumption; other++)
    if (other->kind == assumption->kind && is_same_test(other->condition, assumption->condition, 3))
      return true;
  return false;
}

/* Rows and descriptors have no names in the source. */
static const char *assumption_text(const ld_plan *plan, const ld_assumption *assumption) {
  if (plan->nest->rows.count && assumption->kind <= LD_ASSUME_DISTANCE)
    return "its subscripts stay within their rows";
  if (ld_is_fortran(plan->nest->lifter->program) && assumption->kind == LD_ASSUME_BOUNDS &&
      assumption->condition && ld_contains(assumption->condition, LD_LOADED))
    return "each subscript stays within its dimension, and different subscripts name different "
           "elements";
  return ld_assumption_text(plan, assumption);
}

static void write_assumptions(const writer *w, const ld_scoping *scoping, const ld_plan *plan) {
  ld_json_open_array(w->json, "assumptions");
  LD_EACH (each, plan->guard.assumptions) {
    ld_assumption rest = *each;
    if (rest.kind == LD_ASSUME_BOUNDS)
      rest.condition = ld_without_overflow_tests(plan->nest->algebra, rest.condition,
                                                 !ld_is_fortran(plan->nest->lifter->program));
    if (rest.kind != LD_ASSUME_NOT_ERRNO && !is_repeated(plan, each) &&
        rest.condition != plan->nest->algebra->one)
      write_assumption(w, assumption_text(plan, &rest),
                       protects_bound(plan, each)
                           ? NULL
                           : ld_condition_in_c(scoping, plan->nest, rest.condition));
  }
  if (ld_checks_rows(plan))
    write_assumption(w, "the rows behind its pointers do not overlap", NULL);
  if (plan->trusts)
    write_assumption(w, "its iterations are independent, as it is marked", NULL);
  ld_json_close(w->json);
}

static bool is_uneven(const ld_nest *nest) {
  const ld_symbol *counter = nest->loops.items[0]->counter;
  bool varies = false;
  LD_EACH (loop, nest->loops)
    varies |= (*loop)->parent && (!(*loop)->exact || !(*loop)->counter->last ||
                                  ld_mentions((*loop)->counter->last, counter) ||
                                  ld_contains((*loop)->counter->last, LD_UNKNOWN));
  return varies;
}

/* Returns an obstacle, or NULL. */
static const char *write_plan(const writer *w, ld_job *job, const ld_scoping *scoping,
                              ld_ir_loop *loop) {
  const ld_plan *plan = plan_for(job, loop);
  const char *obstacle = check_plan(plan);
  if (obstacle || (obstacle = check_thread_state(w, job, loop, plan->nest)))
    return obstacle;
  write_assumptions(w, scoping, plan);
  bool is_sized = ld_is_constant(plan->pays);
  const char *pays = is_sized || ld_is_fortran(plan->nest->lifter->program)
                         ? NULL
                         : ld_condition_in_c(scoping, plan->nest, plan->pays);
  int depth = ld_ir_loop_depth(loop);
  if (!plan->forced && (plan->cost.is_guess || (!is_sized && !pays)) &&
      (depth > 2 || (depth == 2 && plan->nest->loops.count == 1)))
    return "it may be short and start often, and no 'if' clause can test its size; --all takes it";
  ld_json_string(w->json, "pays", pays);
  ld_json_boolean(w->json, "few",
                  plan->nest->loops.items[0]->counter->range.high < FEW_TRIPS &&
                      ld_is_constant(plan->nest->loops.items[0]->counter->last));
  ld_json_boolean(w->json, "uneven", is_uneven(plan->nest));
  ld_json_boolean(w->json, "compares_unsigned", scoping->compares_unsigned);
  ld_json_open_array(w->json, "variables");
  obstacle = write_scalars(w, scoping, plan);
  obstacle = obstacle ? obstacle : write_locals(w, loop, plan);
  ld_json_close(w->json);
  return obstacle;
}

static void write_loop(const writer *w, ld_job *job, const ld_scoping *scoping, ld_ir_loop *loop) {
  LLVMMetadataRef location = ld_ir_loop_location(loop);
  if (!location || LLVMDILocationGetInlinedAt(location))
    return;
  ld_place place = ld_place_at(&job->program, location);
  ld_json_open_object(w->json, NULL);
  ld_json_string(w->json, "file", place.file);
  ld_json_string(w->json, "directory", place.directory);
  ld_json_integer(w->json, "line", place.line);
  ld_json_integer(w->json, "column", place.column);
  ld_json_integer(w->json, "function_line", LLVMGetDebugLocLine(job->function));
  ld_json_open_array(w->json, "around");
  for (ld_ir_loop *outer = loop; (outer = ld_ir_loop_parent(outer));)
    ld_json_integer(w->json, NULL, ld_place_at(&job->program, ld_ir_loop_location(outer)).line);
  ld_json_close(w->json);
  const char *obstacle = scoping->obstacle ? scoping->obstacle : write_plan(w, job, scoping, loop);
  ld_json_string(w->json, "obstacle", obstacle);
  ld_json_close(w->json);
}

/* Then a floating-point sum has a plan, and the tool decides whether it may be regrouped. */
static void allow_regrouping(LLVMValueRef function) {
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (instruction, block)
      if (ld_opcode(instruction) == LLVMFAdd || ld_opcode(instruction) == LLVMFSub ||
          ld_opcode(instruction) == LLVMFMul || ld_is_intrinsic(instruction, "fmuladd"))
        LLVMSetFastMathFlags(instruction, LLVMFastMathAllowReassoc | LLVMFastMathNoSignedZeros);
}

/* Before optimization, a declaration such as sqrt's does not yet say what memory it touches. */
static void describe_library_functions(LLVMModuleRef module) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMConsumeError(LLVMRunPasses(module, "inferattrs", NULL, options));
  LLVMDisposePassBuilderOptions(options);
}

static void write_function(const writer *w, ld_analyses *analyses, ld_job job, ld_scopings all,
                           const ld_options *options) {
  ld_start_job(&job, analyses, job.original, true);
  ld_ir_target target = ld_target_of(analyses, job.function);
  job.planner = (ld_planner){
      &job.program, job.isl,
      .settings = {.force = options->force,
                   .disabled = LD_VECTORIZED,
                   .machine = {target.vector_bytes, target.vector_registers, LEVEL_1, LEVEL_2},
                   .buffer_bytes = LEVEL_2}};
  LD_EACH (block, ld_order_of(&job.program, job.function)->blocks) {
    ld_ir_loop *loop = ld_loop_headed_by(&job.program, *block);
    LD_EACH (scoping, all)
      if (loop && ld_ir_loop_is_marked(loop, scoping->mark))
        write_loop(w, &job, scoping, loop);
  }
  ld_lift_limit();
  ld_end_job(&job);
}

void ld_write_clauses(ld_analyses *analyses, LLVMModuleRef module, const ld_options *options) {
  ld_arena arena = {0};
  ld_module shared = {.arena = &arena};
  writer w = {.arena = &arena, .json = ld_json_start()};
  ld_table scopings = {0};
  describe_library_functions(module);
  find_thread_state(&w, module);
  /* All come first, since a loop's model includes the code of its callees. */
  LD_EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function)) {
      ld_scopings *all = LD_NEW(&arena, ld_scopings);
      allow_regrouping(function);
      *all = ld_scope_variables(&arena, analyses, function);
      ld_put(&arena, &scopings, function, all);
    }
  ld_json_open_array(w.json, NULL);
  LD_EACH_FUNCTION (function, module) {
    const ld_scopings *all = ld_get(&scopings, function);
    if (all && all->count && !ld_takes_label_address(function))
      write_function(&w, analyses, (ld_job){.original = function, .module = &shared}, *all,
                     options);
  }
  ld_json_close(w.json);
  char *text = ld_json_finish(w.json);
  if (!ld_save(&arena, options->clauses, text))
    ld_error(LLVMGetModuleContext(module),
             ld_format(&arena, "loopdep: cannot write '%s'", options->clauses));
  free(text);
  ld_arena_release(&arena);
}
