/* The survey of calls. A callee is read as if it were inlined, or else known by its summary, by the
 * table of library functions, or by its attributes. */
#include "ir/library.h"
#include "ir/targets.h"
#include "model/lifter.h"
#include "model/summary.h"
#include "pack/names.h"
#include "runtime/abi.h"

#include <string.h>

enum { MAX_CALL_DEPTH = 6, LARGEST_TREE = 8000, LIBRARY_CALL_COST = 2000 };

static bool can_enter(const ld_frame *frame, LLVMValueRef callee) {
  if (!ld_is_defined_here(callee))
    return false;
  int depth = 0;
  for (; frame; frame = frame->caller, depth++)
    if (frame->function == callee)
      return false;
  return depth <= MAX_CALL_DEPTH;
}

/* The model is of this definition. Generated code calls a clone where there may be other copies. */
static void note_callee(ld_lifter *lifter, LLVMValueRef callee) {
  ld_nest *nest = lifter->nest;
  if (ld_get(&lifter->entered, callee))
    return;
  ld_put(lifter->arena, &lifter->entered, callee, callee);
  nest->has_alien_callee |=
      !ld_may_inline(lifter->program->analyses, lifter->root->function, callee);
  if (ld_is_preemptible(callee) && !ld_has_other_copies(callee))
    LD_PUSH(lifter->arena, nest->preemptible, (void *)callee);
}

static void enter(ld_frame *frame, LLVMValueRef call, LLVMValueRef callee) {
  ld_lifter *lifter = frame->lifter;
  note_callee(lifter, callee);
  const ld_order *order = ld_order_of(lifter->program, callee);
  ld_frame *inner = LD_NEW(lifter->arena, ld_frame);
  *inner = (ld_frame){lifter, frame, callee, call, order, .blocks = order->blocks};
  ld_put(lifter->arena, &frame->callees, call, inner);
  ld_survey(inner);
}

static void add_argument_effects(ld_frame *frame, LLVMValueRef call, ld_call_effects effects) {
  const ld_libcall *listed = ld_libcall_of(call);
  LLVMValueRef length = LLVMIsAMemIntrinsic(call)  ? LLVMGetOperand(call, 2)
                        : listed->role == LD_READS ? ld_argument(call, listed->size)
                                                   : NULL;
  for (int writes = 0; writes <= effects.writes_arguments; writes++)
    for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++) {
      LLVMValueRef argument = LLVMGetOperand(call, k);
      LLVMTypeRef type = LLVMTypeOf(argument);
      bool read_only = ld_only_reads_argument(call, k);
      if (LLVMGetTypeKind(type) == LLVMVectorTypeKind &&
          LLVMGetTypeKind(LLVMGetElementType(type)) == LLVMPointerTypeKind)
        ld_add_operation((ld_operation){frame, call, .writes = writes});
      else if (ld_is_pointer(argument) && !ld_copied_type(call, k) &&
               (writes ? !read_only
                       : effects.reads_arguments && (read_only || !LLVMIsAMemIntrinsic(call))))
        ld_add_operation((ld_operation){frame, call, argument, length,
                                        .size = (uint64_t)listed->state, .writes = writes});
    }
}

/* Not if it is given a variable that may be declared inside the loop, for all that the IR tells. */
static bool can_trust(ld_frame *frame, LLVMValueRef call) {
  enum { MAX_OBJECTS = 8 };
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++) {
    LLVMValueRef argument = LLVMGetOperand(call, k), objects[MAX_OBJECTS];
    if (!ld_is_pointer(argument) || ld_is_local(frame, argument) ||
        !(argument = ld_pointer_in_root(frame, argument)))
      continue;
    int count = ld_underlying_objects(argument, objects, MAX_OBJECTS);
    while (count && count <= MAX_OBJECTS &&
           !ld_may_be_declared_inside(frame->lifter, objects[count - 1]))
      count--;
    if (count)
      return false;
  }
  return true;
}

static void survey_trusted_call(ld_frame *frame, LLVMValueRef call, ld_call_effects effects) {
  ld_nest *nest = frame->lifter->nest;
  if (effects.may_throw || effects.is_convergent)
    ld_note_effect(frame, call, LD_THROWS, "makes a call that may throw");
  nest->has_trusted_calls = nest->may_trap = nest->is_rigid = nest->cost_varies =
      nest->writes_errno = true;
  nest->has_any_depth = true;
}

/* A call of code that we do not read is what its attributes say. */
static void survey_opaque_call(ld_frame *frame, LLVMValueRef call, LLVMValueRef callee) {
  ld_lifter *lifter = frame->lifter;
  ld_call_effects effects = ld_known_effects(lifter->program, call);
  bool is_recursive =
      ld_is_defined_here(callee) && !ld_has_attribute(callee, LD_STANDS_FOR_LIBRARY);
  bool is_safe = !effects.touches_other && (effects.will_return || is_recursive);
  if (!is_safe && lifter->nest->is_vouched_for && can_trust(frame, call)) {
    survey_trusted_call(frame, call, effects);
    return;
  }
  if (!is_safe || effects.may_throw) {
    const char *name = ld_callee_of(call)
                           ? ld_format(lifter->arena, "'%s'", ld_called_name(lifter->program, call))
                           : "a function through a pointer";
    ld_note_effect(frame, call, is_safe ? LD_THROWS : LD_CALL,
                   ld_format(lifter->arena, "calls %s, which may %s,", name,
                             is_safe ? "throw" : "have side effects"));
  } else if (!effects.is_library_function && ld_asks_about_thread(call)) {
    ld_note_effect(frame, call,
                   strcmp(ld_callee_name(call), "__errno_location") ? LD_THREAD_STATE : LD_ERRNO,
                   ld_format(lifter->arena, "calls '%s', whose result depends on the thread,",
                             ld_callee_name(call)));
  }
  lifter->nest->tame_effects |= ld_library_needs(call);
  if (effects.touches_other)
    ld_add_anything(frame, call, true);
  else if (effects.reads_arguments || effects.writes_arguments)
    add_argument_effects(frame, call, effects);
  lifter->nest->writes_errno |= effects.writes_errno && !effects.touches_other;

  bool is_math = effects.is_library_function && LLVMGetNumArgOperands(call) &&
                 ld_is_float(LLVMTypeOf(LLVMGetOperand(call, 0)));
  lifter->nest->cost_varies |= !LLVMIsAIntrinsicInst(call) && !is_math;
  if (!LLVMIsAIntrinsicInst(call) && !effects.is_library_function) {
    lifter->nest->has_any_depth = true;
    lifter->nest->may_trap = true;
  }
}

static const char *calls(const ld_frame *frame, LLVMValueRef call) {
  return ld_callee_of(call) ? ld_format(frame->lifter->arena, "calls '%s'",
                                        ld_called_name(frame->lifter->program, call))
                            : "calls a function through a pointer";
}

/* The survey starts again at the first sign of it, since pointers then mean something else. */
static void note_heap(ld_lifter *lifter) {
  lifter->has_learnt |= !lifter->lessons->uses_heap;
  lifter->lessons->uses_heap = true;
}

/* False if the functions are too large, or one of them would not give the same bits in a copy. */
static bool note_tree(ld_lifter *lifter, ld_values targets) {
  ld_program *program = lifter->program;
  ld_values all = {0};
  int size = 0;
  LD_EACH (target, targets)
    LD_PUSH(lifter->arena, all, *target);
  for (int k = 0; k < all.count && size <= LARGEST_TREE; k++) {
    const ld_summary *summary = ld_summary_of(program, all.items[k]);
    size += summary->size;
    note_callee(lifter, all.items[k]);
    lifter->nest->has_alien_callee |=
        !ld_can_copy_into(program, lifter->root->function, all.items[k]);
    LD_EACH (callee, summary->callees)
      if (!ld_values_contain(all, *callee))
        LD_PUSH(lifter->arena, all, *callee);
  }
  return size <= LARGEST_TREE;
}

/* The callee may read and write any of the variable. The nest cannot run so, but the planner may
 * find that each iteration fills the variable first. */
static bool borrows_variable(ld_frame *frame, LLVMValueRef call, LLVMValueRef pointer,
                             const ld_summary *summary) {
  ld_lifter *lifter = frame->lifter;
  LLVMValueRef variable = ld_pointer_in_root(frame, pointer);
  if (!LLVMIsAAllocaInst(variable) || (pointer != variable && !LLVMIsAArgument(pointer)) ||
      summary->writes & LD_IS_LOADED || !LLVMIsAConstantInt(LLVMGetOperand(variable, 0)) ||
      LLVMConstIntGetZExtValue(LLVMGetOperand(variable, 0)) != 1)
    return false;
  ld_add_operation((ld_operation){
      frame, call, pointer,
      .size = LLVMABISizeOfType(lifter->program->layout, LLVMGetAllocatedType(variable))});
  if (!ld_values_contain(lifter->lent, variable))
    LD_PUSH(lifter->arena, lifter->lent, variable);
  return true;
}

/* What the pointers in a record lead to is not the iteration's own, unless the callee allocates it.
 */
static bool may_borrow_record(const ld_frame *frame, const ld_summary *summary) {
  return frame->lifter->root_loop && !frame->lifter->lessons->lends_no_records &&
         (!(summary->writes & LD_IS_LOADED) || summary->effects & LD_USES_HEAP);
}

/* The callee is taken to get there by way of the operand. */
static void add_described(ld_frame *frame, LLVMValueRef call, LLVMValueRef operand,
                          ld_values *arrays) {
  LLVMValueRef array = ld_described_array(frame, call, operand);
  if (array && !LLVMIsNull(array) && !ld_is_constant_data(array) && !ld_is_local(frame, array) &&
      !ld_values_contain(*arrays, array))
    LD_PUSH(frame->lifter->arena, *arrays, array);
}

/* Adds the operands that lead to shared memory, and so may be the iteration's records, to `lent`.
 */
static bool writes_only_own(ld_frame *frame, LLVMValueRef call, const ld_summary *summary,
                            ld_values *lent) {
  ld_lifter *lifter = frame->lifter;
  bool does = !summary->obstacle && !(summary->writes & LD_IS_SHARED);
  for (unsigned k = 0; does && k < LD_MOST_ARGUMENTS; k++) {
    LLVMValueRef argument = summary->writes >> k & 1 ? LLVMGetOperand(call, k) : NULL;
    if (argument && summary->roams && lifter->root_loop && !lifter->lessons->lends_no_records)
      add_described(frame, call, argument, lent);
    if (!argument || LLVMIsNull(argument) ||
        (ld_is_pointer(argument) &&
         (ld_is_local(frame, argument) ||
          (lifter->lessons->lends && borrows_variable(frame, call, argument, summary)))))
      continue;
    does = ld_is_pointer(argument) && may_borrow_record(frame, summary);
    if (does && !ld_values_contain(*lent, argument))
      LD_PUSH(lifter->arena, *lent, argument);
  }
  lifter->could_lend |=
      !does && !summary->obstacle && !(summary->writes & (LD_IS_SHARED | LD_IS_LOADED));
  return does;
}

/* What it writes of shared memory may be scratch, of which the thread has a copy. */
static bool shares_scratch(ld_frame *frame, LLVMValueRef call, const ld_summary *summary,
                           ld_values *lent) {
  ld_lifter *lifter = frame->lifter;
  if (summary->obstacle || summary->variables.count > LD_MAX_COPIES ||
      lifter->lessons->lends_no_records)
    return false;
  ld_values pointers = {0};
  bool roams = summary->roams && summary->writes & LD_IS_SHARED;
  LD_EACH (variable, summary->variables)
    LD_PUSH(lifter->arena, pointers, *variable);
  for (unsigned k = 0; k < LD_MOST_ARGUMENTS; k++) {
    LLVMValueRef argument = summary->writes >> k & 1 ? LLVMGetOperand(call, k) : NULL;
    if (!argument || !ld_is_pointer(argument) || LLVMIsNull(argument))
      continue;
    roams |= summary->roams;
    if (summary->roams)
      add_described(frame, call, argument, &pointers);
    if (summary->direct >> k & 1 && !ld_is_local(frame, argument))
      LD_PUSH(lifter->arena, pointers, argument);
  }
  lifter->has_roaming_calls |= roams;
  LD_EACH (pointer, pointers)
    if (!ld_values_contain(*lent, *pointer))
      LD_PUSH(lifter->arena, *lent, *pointer);
  return true;
}

static void note_reads(ld_frame *frame, LLVMValueRef call, const ld_summary *summary) {
  ld_lifter *lifter = frame->lifter;
  LD_EACH (variable, summary->read_variables)
    LD_PUSH(lifter->arena, lifter->shown, *variable);
  for (unsigned k = 0; k < LD_MOST_ARGUMENTS; k++) {
    LLVMValueRef root =
        summary->reads >> k & 1 ? ld_pointer_in_root(frame, LLVMGetOperand(call, k)) : NULL;
    if (root)
      LD_PUSH(lifter->arena, lifter->shown, root);
    LLVMValueRef array =
        summary->reads >> k & 1 ? ld_described_array(frame, call, LLVMGetOperand(call, k)) : NULL;
    if ((root = ld_pointer_in_root(frame, array)))
      LD_PUSH(lifter->arena, lifter->shown, root);
    lifter->has_roaming_calls |= root && lifter->lessons->shares;
  }
}

static void add_loans(ld_frame *frame, LLVMValueRef call, ld_values lent) {
  LD_EACH (pointer, lent)
    ld_add_operation((ld_operation){frame, call, *pointer, .writes = true, .is_loan = true,
                                    .has_any_type = true});
}

static void note_opaque_work(ld_frame *frame, LLVMValueRef call, unsigned effects, int cost) {
  ld_nest *nest = frame->lifter->nest;
  nest->cost_varies = nest->may_trap = true;
  nest->has_any_depth = true;
  nest->writes_errno |= effects & LD_SETS_ERRNO;
  nest->is_inexact |= effects & LD_IS_INEXACT;
  ld_add_cost(frame, call, cost);
}

/* False unless all that it writes belongs to the iteration. */
static bool survey_by_summary(ld_frame *frame, LLVMValueRef call, LLVMValueRef callee) {
  ld_lifter *lifter = frame->lifter;
  ld_values targets = callee ? (ld_values){&callee, 1, 1} : ld_targets_of(lifter->program, call);
  unsigned effects = callee ? 0 : LD_DISPATCHES;
  int cost = 0, fit = 0;
  ld_values lent = {0};
  LD_EACH (target, targets) {
    const ld_summary *summary = ld_summary_of(lifter->program, *target);
    if (!summary->obstacle && summary->effects & LD_USES_HEAP)
      note_heap(lifter);
    bool fits =
        (lifter->lessons->shares ? shares_scratch : writes_only_own)(frame, call, summary, &lent);
    lifter->could_share |= !fits && !summary->obstacle;
    fit += fits;
    if (fits)
      note_reads(frame, call, summary);
    lifter->has_unseen_writes |= !fits || summary->writes & (LD_IS_LOADED | LD_IS_SHARED);
    effects |= summary->effects;
    cost += summary->cost / targets.count;
  }
  if (!fit || 2 * fit < targets.count || LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(call)) ||
      !note_tree(lifter, targets))
    return false;
  if (lifter->lessons->shares)
    LD_PUSH(lifter->arena, lent, NULL);
  add_loans(frame, call, lent);
  lifter->has_unseen_writes |= lifter->lessons->shares;
  lifter->frees |= effects & LD_USES_HEAP;
  lifter->nest->has_summarized_calls = true;
  note_opaque_work(frame, call, effects, cost);
  ld_note_tame_effect(frame, call, effects, calls(frame, call));
  return true;
}

/* Does the function, which sorts or compares, use nothing but the elements that it is given? */
static bool keeps_to_elements(ld_frame *frame, LLVMValueRef call, LLVMValueRef function,
                              bool may_write) {
  const ld_origins BOTH = 3;
  const ld_summary *summary =
      ld_is_defined_here(function) ? ld_summary_of(frame->lifter->program, function) : NULL;
  if (!summary || summary->obstacle || summary->effects & ~(unsigned)LD_RECURSES ||
      summary->reads & ~BOTH || summary->writes & ~(may_write ? BOTH : 0) ||
      (!may_write && ld_has_other_copies(function)) ||
      !note_tree(frame->lifter, (ld_values){&function, 1, 1}))
    return false;
  note_opaque_work(frame, call, 0, LIBRARY_CALL_COST);
  return true;
}

static bool survey_sort(ld_frame *frame, LLVMValueRef call, const ld_libcall *listed) {
  unsigned count = LLVMGetNumArgOperands(call);
  LLVMValueRef last = LLVMGetOperand(call, count - 1);
  if (count != (listed->size ? 4 : 2) || !ld_is_pointer(last) ||
      !keeps_to_elements(frame, call, listed->size ? LLVMIsAFunction(last) : ld_callee_of(call),
                         !listed->size))
    return false;

  for (int writes = 0; writes < 2; writes++)
    ld_add_operation((ld_operation){frame, call, ld_argument(call, listed->data),
                                    listed->size ? ld_argument(call, listed->size) : last,
                                    ld_argument(call, listed->count), .writes = writes});
  return true;
}

static bool survey_heap(ld_frame *frame, LLVMValueRef call, const ld_libcall *listed) {
  ld_lifter *lifter = frame->lifter;
  note_heap(lifter);
  if (listed->data && !ld_is_local(frame, ld_argument(call, listed->data))) {
    if (listed->role != LD_FREES)
      return false;
    ld_note_kept_memory(frame, call, "frees memory from before the iteration");
  }
  lifter->frees |= listed->role == LD_FREES;
  if (listed->role == LD_ALLOCATES && !lifter->allocation)
    lifter->allocation = ld_site_of(frame, call);
  ld_note_tame_effect(frame, call, LD_USES_HEAP, calls(frame, call));
  return true;
}

static void survey_draw(ld_frame *frame, LLVMValueRef call, const ld_libcall *listed) {
  LLVMValueRef *generator = &frame->lifter->generators[listed->state];
  *generator = *generator ? *generator : ld_callee_of(call);
  for (int writes = 0; writes < 2; writes++)
    ld_add_operation(
        (ld_operation){frame, call, *generator, .size = 1, .writes = writes, .is_hidden = true});
}

static void survey_output(ld_frame *frame, LLVMValueRef call, const ld_libcall *listed) {
  if (listed->size && ld_prints_from(call, (unsigned)listed->data - 1))
    ld_add_operation((ld_operation){frame, call, ld_argument(call, listed->data),
                                    ld_argument(call, listed->size),
                                    ld_argument(call, listed->count), .writes = false});
  frame->lifter->nest->cost_varies = true;
  ld_note_tame_effect(frame, call, LD_HAS_OUTPUT, calls(frame, call));
}

/* An author's word, or attributes by which it touches nothing shared, cost less than checks. */
static bool needs_no_taming(ld_frame *frame, LLVMValueRef call) {
  ld_call_effects effects = ld_known_effects(frame->lifter->program, call);
  bool is_harmless = !effects.touches_other && ld_role_of(call) != LD_FINDS_TABLE;
  for (unsigned k = 0; is_harmless && k < LLVMGetNumArgOperands(call); k++)
    is_harmless =
        !ld_is_pointer(LLVMGetOperand(call, k)) || ld_is_local(frame, LLVMGetOperand(call, k));
  return frame->lifter->thoroughness == LD_LIFT_EVERYTHING ||
         (!effects.may_throw && ((is_harmless && !frame->lifter->lessons->uses_heap) ||
                                 (frame->lifter->nest->is_vouched_for && can_trust(frame, call))));
}

/* Generated code checks all that it reads and writes. */
static bool survey_tamed(ld_frame *frame, LLVMValueRef call, bool has_text) {
  const int COST = has_text ? 300 : 50;
  ld_values lent = {0};
  if (!writes_only_own(frame, call, &(ld_summary){.writes = ld_written_operands(call)}, &lent))
    return false;
  add_loans(frame, call, lent);
  frame->lifter->nest->has_summarized_calls |= has_text;
  note_opaque_work(frame, call, LD_SETS_ERRNO, COST);
  ld_note_tame_effect(frame, call, LD_NEEDS_TAMING | (has_text ? LD_USES_LOCALE : 0),
                      calls(frame, call));
  return true;
}

static bool survey_listed(ld_frame *frame, LLVMValueRef call) {
  const ld_libcall *listed = ld_libcall_of(call);
  if (ld_needs_taming(call))
    return !needs_no_taming(frame, call) &&
           survey_tamed(frame, call, listed->data || listed->source);
  switch (listed->role) {
  case LD_ALLOCATES:
  case LD_FREES:
    return !needs_no_taming(frame, call) && survey_heap(frame, call, listed);
  case LD_SORTS:
    return survey_sort(frame, call, listed);
  case LD_DRAWS:
    survey_draw(frame, call, listed);
    return true;
  case LD_PRINTS:
    if (frame->lifter->thoroughness == LD_LIFT_EVERYTHING || !ld_can_print_later(call))
      return false;
    survey_output(frame, call, listed);
    return true;
  default:
    return false;
  }
}

/* To read its first level would add accesses that are no better known than those of the others. */
static bool is_best_summarized(const ld_lifter *lifter, LLVMValueRef callee) {
  return lifter->lessons->prefers_summaries ||
         (lifter->lessons->shares &&
          ld_values_contain(ld_summary_of(lifter->program, callee)->callees, callee));
}

static void survey_other_call(ld_frame *frame, LLVMValueRef call, LLVMValueRef callee) {
  bool enters = can_enter(frame, callee) && !ld_has_attribute(callee, LD_STANDS_FOR_LIBRARY);
  if (survey_listed(frame, call) ||
      ((!enters || is_best_summarized(frame->lifter, callee)) &&
       (callee ? ld_is_defined_here(callee) : !ld_callee_of(call)) &&
       !needs_no_taming(frame, call) && survey_by_summary(frame, call, callee)))
    return;
  if (enters)
    enter(frame, call, callee);
  else
    survey_opaque_call(frame, call, callee);
}

void ld_survey_call(ld_frame *frame, LLVMValueRef call) {
  LLVMValueRef called = LLVMGetCalledValue(call), callee = LLVMIsAFunction(called);
  if (callee && LLVMGlobalGetValueType(callee) != LLVMGetCalledFunctionType(call))
    callee = NULL;
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++) {
    LLVMTypeRef copied = ld_copied_type(call, k);
    uint64_t size = copied ? LLVMABISizeOfType(frame->lifter->program->layout, copied) : 0;
    if (size) {
      ld_add_operation(
          (ld_operation){frame, call, LLVMGetOperand(call, k), .size = size, .writes = false});
      frame->lifter->nest->stack =
          ld_plus(frame->lifter->algebra, frame->lifter->nest->stack, size);
    }
  }
  if (ld_is_marked_call(call, LD_STAND_IN)) {
    frame->lifter->nest->has_stand_ins = frame->lifter->nest->is_rigid = true;
    frame->lifter->nest->has_any_depth = true;
  } else if (ld_is_marker(call)) {
    if (ld_is_intrinsic(call, "lifetime.start"))
      ld_is_local(frame, LLVMGetOperand(call, LLVMGetNumArgOperands(call) - 1));
    frame->lifter->declares_scopes |= ld_is_intrinsic(call, "experimental.noalias.scope.decl");
  } else if (LLVMIsAInlineAsm(called)) {
    ld_add_anything(frame, call, true);
  } else {
    survey_other_call(frame, call, callee);
  }
}
