/* What would remove one obstacle, going by the call, the array or the variable that it is about.
 * test/remarks/remedies.c applies each of these. */
#include "ir/library.h"
#include "model/lifter.h"
#include "model/summary.h"
#include "plan/plan.h"
#include "runtime/abi.h"

#include <string.h>

#define MARK "say so with a call of loopdep_independent() in its body"

static bool is_fortran(const ld_nest *nest) { return ld_is_fortran(nest->lifter->program); }

static bool starts_with(const char *text, const char *start) {
  return !strncmp(text, start, strlen(start));
}

static const char *regrouping(const ld_nest *nest) {
  return is_fortran(nest) ? "if other rounding is acceptable, allow it with -ffast-math" : NULL;
}

static bool is_input_or_output(LLVMValueRef call) {
  const ld_libcall *listed = ld_libcall_of(call);
  return listed->role == LD_PRINTS || ld_takes_input(call) ||
         starts_with(ld_callee_name(call), "_FortranAio");
}

static const char *const WITHOUT_STREAMS =
    "keep the data in an array, and do the input before the loop and the output after it";
static const char *const WITH_SECTIONS =
    "assign to a section, as in a(:) = b, and allocate arrays before the loop";

/* The names of flang's runtime are not in the source. */
static void explain_runtime_call(const ld_nest *nest, ld_refusal *refusal) {
  ld_arena *arena = nest->algebra->arena;
  const char *name = ld_callee_name(refusal->instruction) + strlen("_FortranA"), *what;
  if (starts_with(name, "io")) {
    what = "has an input or output statement";
    refusal->remedy = WITHOUT_STREAMS;
  } else if (starts_with(name, "Assign")) {
    what = "has an array assignment that flang leaves to its runtime library";
    refusal->remedy = "assign to a section, as in a(:) = b, or else write DO loops";
  } else if (strstr(name, "llocat")) {
    what = "allocates or deallocates an array";
    refusal->remedy = WITH_SECTIONS;
  } else if (starts_with(name, "Random")) {
    what = "uses the random number generator";
    refusal->remedy = "draw the numbers into an array before the loop";
  } else {
    what = ld_format(arena, "has an operation that flang leaves to its runtime library (%s)", name);
    refusal->remedy = "move it out of the loop, or write it out as DO loops";
  }
  refusal->obstacle =
      ld_format(arena, "it %s%s", what, ld_at(arena, refusal->places[0], nest->place));
}

static const char *remedy_for_call(const ld_nest *nest, LLVMValueRef call) {
  ld_program *program = nest->lifter->program;
  ld_role role = ld_is_call(call) ? ld_role_of(call) : LD_UNLISTED;
  if (LLVMIsAStoreInst(call) || role == LD_ALLOCATES || role == LD_FREES)
    return is_fortran(nest) ? WITH_SECTIONS
                            : "allocate one block before the loop, and free it after the loop";
  if (LLVMIsALoadInst(call) || (ld_is_call(call) && is_input_or_output(call)))
    return WITHOUT_STREAMS;
  if (!ld_is_call(call) || nest->is_vouched_for)
    return NULL;
  ld_call_effects effects = ld_known_effects(program, call);
  LLVMValueRef callee = ld_callee_of(call);
  bool is_here = ld_is_defined_here(callee);
  if (effects.is_library_function && !is_here)
    return NULL;
  const char *other = !callee   ? "call the function by its name"
                      : is_here ? "have it write only its own variables, and return its result"
                                : "let the compiler see its definition, in this file or by -flto";
  return ld_format(program->arena,
                   "%s; or if the calls are safe on several threads and in any order, %s" MARK,
                   other, effects.may_throw && !is_fortran(nest) ? "declare it noexcept and " : "");
}

static void explain_call(const ld_nest *nest, ld_refusal *refusal) {
  ld_arena *arena = nest->algebra->arena;
  refusal->remedy = remedy_for_call(nest, refusal->instruction);
  if (refusal->remedy == WITH_SECTIONS)
    refusal->obstacle = ld_format(arena, "it may allocate or reallocate an array%s",
                                  ld_at(arena, refusal->places[0], nest->place));
}

/* Jump threading gives a loop one test for each way round it. All of a macro has one place, so the
 * tests must be alike too. */
static bool has_only_copies_of_test(ld_program *program, ld_ir_loop *loop) {
  ld_place own = ld_place_at(program, ld_ir_loop_location(loop));
  ld_blocks blocks = ld_blocks_of(program, loop);
  LLVMValueRef bound = NULL;
  int count = 0;
  LD_EACH (block, blocks) {
    if (!ld_leaves_loop(loop, *block))
      continue;
    LLVMValueRef branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(*block));
    LLVMValueRef test = branch ? LLVMIsAICmpInst(LLVMGetCondition(branch)) : NULL;
    if (!test)
      return false;
    ld_place place = ld_place_of(program, branch);
    bound = count++ ? bound : LLVMGetOperand(test, 1);
    if (!place.line || place.line != own.line || place.column != own.column ||
        LLVMGetOperand(test, 1) != bound)
      return false;
  }
  return count > 1;
}

/* The ways round it may have become loops of their own, one in the other. */
static void explain_exit(const ld_nest *nest, ld_refusal *refusal) {
  ld_program *program = nest->lifter->program;
  ld_ir_loop *loop = nest->lifter->root_loop, *parent = ld_ir_loop_parent(loop);
  if (parent && ld_is_same_place(nest->place, ld_place_at(program, ld_ir_loop_location(parent))))
    loop = parent;
  if (!has_only_copies_of_test(program, loop))
    return;
  bool has_inner_loops = false;
  LD_EACH (inner, nest->loops)
    has_inner_loops |=
        !(*inner)->in_callee &&
        !ld_is_same_place(nest->place, ld_place_at(program, ld_ir_loop_location((*inner)->origin)));
  refusal->shown = LD_CONTROL_FLOW;
  refusal->obstacle = "the optimizer has copied its exit test into the branches of its body";
  refusal->remedy = has_inner_loops
                        ? "run it only if the loops inside it have iterations, by a test before it"
                        : "count the events in an integer, in place of setting a flag";
}

/* Does each iteration start by writing the same part of the access's array? */
static bool looks_like_scratch(const ld_graph *graph, const ld_access *access) {
  const ld_array *array = ld_array_of(graph, access);
  bool is_read = false;
  LD_EACH (each, array->accesses) {
    if ((*each)->writes && (ld_mentions((*each)->offset, graph->nest->loops.items[0]->counter)))
      return false;
    is_read |= !(*each)->writes;
  }
  return is_read && ld_is_invariant(array->base) && array->accesses.items[0]->writes;
}

/* Does the loop only add floating-point numbers to the array, or the like? */
static bool only_accumulates(const ld_graph *graph, const ld_access *access) {
  const ld_array *array = ld_array_of(graph, access);
  int stores = 0;
  LD_EACH (each, array->accesses) {
    if (!(*each)->writes)
      continue;
    ld_cell_update update = ld_update_by(graph->nest, *each);
    if (!update.load || !update.ordered)
      return false;
    stores++;
  }
  return 2 * stores == array->accesses.count;
}

static const char *remedy_for_accesses(const ld_graph *graph, const ld_refusal *refusal) {
  const ld_nest *nest = graph->nest;
  ld_arena *arena = nest->algebra->arena;
  const ld_access *first = refusal->accesses[0], *second = refusal->accesses[1];
  if (first->operation->is_hidden && second->operation->is_hidden)
    return "draw the numbers into an array before the loop";
  bool is_same = first->base == second->base;
  if (is_same && looks_like_scratch(graph, first))
    return ld_format(arena, "if each iteration writes '%s' before it reads it, declare it %s",
                     first->name,
                     is_fortran(nest) ? "in a BLOCK inside the loop" : "inside the loop");
  bool can_mark =
      !refusal->is_proved && !first->hoisted && !second->hoisted && !nest->is_vouched_for;
  const char *mark = can_mark ? "if no iteration writes what another uses, " MARK : "";
  const char *own = ld_remedy_of(refusal);
  if (is_same && ld_is_invariant(first->base) && only_accumulates(graph, first))
    own = "store the terms in an array, and add them up in a loop after this one";
  else if (first->hoisted || second->hoisted)
    own = ld_format(arena, "if the loop does not change '%s', copy it to a local variable first",
                    (first->hoisted ? first : second)->name);
  else if (refusal->reason == LD_MAY_OVERLAP && is_fortran(nest))
    own = "if they never overlap, pass them as arguments that are neither POINTER nor TARGET";
  else if (refusal->reason == LD_UNKNOWN_SUBSCRIPT && can_mark)
    own = "if iterations rarely meet, show that with -loopdep-profile-generate";
  return *mark ? ld_format(arena, "%s; or %s", mark, own) : own;
}

/* Is it loaded through `pointer`, or from a place that `pointer` indexes? */
static bool is_found_through(LLVMValueRef value, LLVMValueRef pointer, int fuel) {
  if (value == pointer)
    return true;
  bool passes = LLVMIsALoadInst(value) || LLVMIsAGetElementPtrInst(value) || LLVMIsACastInst(value);
  for (int k = 0; fuel && passes && k < LLVMGetNumOperands(value); k++)
    if (is_found_through(LLVMGetOperand(value, (unsigned)k), pointer, fuel - 1))
      return true;
  return false;
}

static bool is_computed_from(LLVMValueRef value, LLVMValueRef source, int fuel) {
  bool is = value == source;
  for (int k = 0;
       fuel && (LLVMIsABinaryOperator(value) || LLVMIsACastInst(value) || LLVMIsACmpInst(value)) &&
       k < LLVMGetNumOperands(value);
       k++)
    is |= is_computed_from(LLVMGetOperand(value, (unsigned)k), source, fuel - 1);
  return is;
}

/* Does it keep its value unless that loses a comparison with the one that it then takes? */
static bool is_extremum(const ld_scalar *scalar) {
  LLVMValueRef next = scalar->next;
  if (scalar->operation >= LD_OP_MIN && scalar->operation <= LD_OP_UMAX)
    return true;
  if (!next || !LLVMIsASelectInst(next))
    return false;
  bool keeps_first = LLVMGetOperand(next, 1) == scalar->phi;
  LLVMValueRef test = LLVMGetOperand(next, 0), candidate = LLVMGetOperand(next, 1 + keeps_first);
  return LLVMGetOperand(next, 2 - keeps_first) == scalar->phi &&
         !is_computed_from(candidate, scalar->phi, 3) && is_computed_from(test, scalar->phi, 3) &&
         is_computed_from(test, candidate, 3);
}

static const char *remedy_for_scalar(const ld_scalar *scalar) {
  if (is_extremum(scalar) && scalar->kind != LD_SCAN)
    return "store each iteration's candidate in an array, and pick the best in a loop after this "
           "one";
  if (scalar->next && LLVMIsALoadInst(scalar->next) &&
      is_found_through(scalar->next, scalar->phi, 4))
    return "collect the list's elements in an array first, and loop over that";
  return NULL;
}

bool ld_is_too_small(const ld_graph *graph) {
  return graph->nest->is_described && !graph->nest->cost_varies && !graph->nest->effects.count &&
         !graph->cost.is_guess && graph->cost.work &&
         ld_range_of(graph->cost.work).high < LD_LEAST_WORK;
}

void ld_find_remedy(const ld_graph *graph, ld_refusal *refusal) {
  const ld_nest *nest = graph->nest;
  if (refusal->reason >= LD_TOO_SMALL)
    return;
  if (ld_is_too_small(graph))
    refusal->remedy = "nothing needs to change: it does too little work for threads anyway";
  else if (refusal->accesses[0])
    refusal->remedy = remedy_for_accesses(graph, refusal);
  else if (refusal->reason == LD_STRICT_FLOAT)
    refusal->remedy = regrouping(nest);
  else if (refusal->scalar)
    refusal->remedy = remedy_for_scalar(refusal->scalar);
  else if (refusal->reason == LD_EARLY_EXIT)
    explain_exit(nest, refusal);
  else if (refusal->instruction && starts_with(ld_callee_name(refusal->instruction), "_FortranA"))
    explain_runtime_call(nest, refusal);
  else if (refusal->instruction && refusal->reason == LD_CALL)
    explain_call(nest, refusal);
}
