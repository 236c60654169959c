
#include "ir/control.h"
#include "ir/names.h"
#include "ir/operators.h"
#include "model/lift.h"
#include "report/listing.h"

#include <string.h>

typedef struct {
  ld_planner *planner;
  ld_program *program;
  ld_arena *arena;
  ld_listing *listing;
  const ld_order *order;
  ld_table loops;    /* By ld_ir_loop. */
  ld_table scalars;  /* By header phi. */
  ld_table accesses; /* The last of each instruction, in its innermost nest. */
  ld_table is_data;  /* Instructions that depend on more than counters and invariants. */
  ld_table roots;    /* The root of each instruction's statement. */
  ld_table edges;    /* To tell repeats. */
} builder;

static ld_listed_loop *loop_of(const builder *b, LLVMBasicBlockRef block) {
  ld_ir_loop *loop = ld_ir_loop_of(b->program->analyses, block);
  return loop ? ld_get(&b->loops, loop) : NULL;
}

static ld_listed_loop *loop_at(const builder *b, LLVMValueRef instruction) {
  return loop_of(b, LLVMGetInstructionParent(instruction));
}

/* The planner's own, unless it has left something out: it stops at an effect, passes over local
 * variables, and may assume that arrays are contiguous. */
static ld_graph *graph_for(const builder *b, ld_ir_loop *loop) {
  const ld_candidates *planned = ld_get(&b->planner->known, loop);
  if (planned && planned->graph && ld_is_whole(planned->graph->nest))
    return planned->graph;
  return ld_graph_of(ld_lift_nest(b->program, ld_blocks_of(b->program, loop), LD_LIFT_EVERYTHING),
                     b->planner->isl);
}

static void add_loop(builder *b, ld_ir_loop *ir) {
  ld_listed_loop *loop = LD_NEW(b->arena, ld_listed_loop);
  ld_ir_loop *parent = ld_ir_loop_parent(ir);
  ld_set_budget(LD_LISTING_BUDGET);
  *loop = (ld_listed_loop){.parent = parent ? ld_get(&b->loops, parent) : NULL,
                           .index = b->listing->loops.count,
                           .depth = ld_ir_loop_depth(ir),
                           .graph = graph_for(b, ir),
                           .origin = ir};
  loop->nest = loop->graph->nest;
  ld_put(b->arena, &b->loops, ir, loop);
  LD_PUSH(b->arena, b->listing->loops, loop);
  LD_EACH (scalar, loop->nest->scalars)
    ld_put(b->arena, &b->scalars, scalar->phi, scalar);
}

/* Loops past the stated limits have no statements. */
static bool is_analysed(const ld_listed_loop *loop) { return loop && !loop->nest->incomplete; }

static bool carries_data(const builder *b, LLVMValueRef instruction) {
  const ld_scalar *scalar = ld_get(&b->scalars, instruction);
  if (scalar)
    return scalar->kind > LD_RELOADED;
  if (LLVMIsAPHINode(instruction) && LLVMCountIncoming(instruction) > 1)
    return true;
  if (LLVMIsAIntrinsicInst(instruction) && !LLVMIsAMemIntrinsic(instruction) &&
      LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMVoidTypeKind)
    return ld_get(&b->accesses, instruction);
  if (!ld_is_pure(b->program, instruction) && !LLVMIsAPHINode(instruction) &&
      !LLVMIsABranchInst(instruction) && !LLVMIsASwitchInst(instruction))
    return true;
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(instruction); k++)
    if (ld_get(&b->is_data, LLVMGetOperand(instruction, k)))
      return true;
  return false;
}

/* Such a phi only passes on what statements have computed. */
static bool is_transparent(const builder *b, LLVMValueRef value) {
  return LLVMIsAPHINode(value) && (LLVMCountIncoming(value) == 1 ||
                                   ld_loop_headed_by(b->program, LLVMGetInstructionParent(value)));
}

static LLVMValueRef root_for(const builder *b, LLVMValueRef instruction) {
  if (!LLVMIsALoadInst(instruction) && !ld_is_pure(b->program, instruction) &&
      !(LLVMIsACallInst(instruction) && !ld_get(&b->accesses, instruction)))
    return instruction;
  LLVMValueRef root = NULL;
  LD_EACH_USER (user, instruction) {
    LLVMValueRef theirs = ld_get(&b->roots, user);
    if (!theirs || LLVMIsAPHINode(user) || (root && root != theirs) ||
        loop_at(b, user) != loop_at(b, instruction))
      return instruction;
    root = theirs;
  }
  return root ? root : instruction;
}

static const char *name_of_value(const builder *b, LLVMValueRef value) {
  LD_EACH_USER (user, value) {
    const ld_scalar *scalar = ld_get(&b->scalars, user);
    if (scalar)
      return scalar->name;
  }
  const char *name = ld_name_in_source(b->program, value, ld_place_of(b->program, value), true);
  return name ? name : "(value)";
}

static const char *statement_text(const builder *b, LLVMValueRef root) {
  const ld_access *access = ld_get(&b->accesses, root);
  if (LLVMIsATerminatorInst(root) && !LLVMIsAInvokeInst(root))
    return "branch";
  if (LLVMIsACallInst(root) || LLVMIsAInvokeInst(root)) {
    LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(root));
    if (LLVMIsAMemIntrinsic(root))
      return ld_format(b->arena, "call %.*s",
                       (int)strcspn(ld_ir_name(callee) + strlen("llvm."), "."),
                       ld_ir_name(callee) + strlen("llvm."));
    if (!ld_is_pure(b->program, root))
      return ld_format(b->arena, "call %s",
                       callee ? ld_function_name(b->program, callee) : "through a pointer");
  } else if (access) {
    return ld_format(b->arena, "%s %s", access->writes ? "store" : "load",
                     ld_access_text(loop_at(b, root)->nest, access));
  }
  return ld_format(b->arena, "set %s", name_of_value(b, root));
}

static int statement_of(const builder *b, LLVMValueRef instruction) {
  return (int)(intptr_t)ld_get(&b->listing->statement_of, instruction) - 1;
}

static void find_statements(builder *b) {
  ld_values data = {0};
  LD_EACH (block, b->order->blocks)
    if (is_analysed(loop_of(b, *block)))
      LD_EACH_INSTRUCTION (instruction, *block)
        if (carries_data(b, instruction)) {
          ld_put(b->arena, &b->is_data, instruction, instruction);
          if (!is_transparent(b, instruction))
            LD_PUSH(b->arena, data, instruction);
        }
  for (int k = data.count - 1; k >= 0; k--)
    ld_put(b->arena, &b->roots, data.items[k], root_for(b, data.items[k]));
  LD_EACH (each, data) {
    if (ld_get(&b->roots, *each) != *each)
      continue;
    LD_PUSH(b->arena, b->listing->statements,
            (ld_statement){loop_at(b, *each), ld_place_of(b->program, *each),
                           statement_text(b, *each)});
    ld_put(b->arena, &b->listing->statement_of, *each,
           (void *)(intptr_t)b->listing->statements.count);
  }
  LD_EACH (each, data)
    ld_put(b->arena, &b->listing->statement_of, *each,
           ld_get(&b->listing->statement_of, ld_get(&b->roots, *each)));
}

static const ld_listed_loop *common_loop(const ld_listed_loop *a, const ld_listed_loop *b) {
  while (a && !ld_loop_encloses(a, b))
    a = a->parent;
  return a;
}

/* How a value gets from one statement to another. */
typedef struct {
  const ld_listed_loop *carrier; /* The outermost loop whose back edge it crosses, or NULL. */
  const ld_scalar *scalar;       /* The variable in which it does. */
  int crossings;
} route;

static void add_edge(builder *b, ld_edge_kind kind, LLVMValueRef from, LLVMValueRef to, route via) {
  int source = statement_of(b, from), sink = statement_of(b, to);
  const ld_listed_loop *scope = common_loop(loop_at(b, from), loop_at(b, to));
  if (!scope || (source == sink && !via.carrier) ||
      (via.carrier && !ld_loop_encloses(via.carrier, scope)))
    return;
  ld_table *known = ld_get2(&b->edges, from, ld_get(&b->roots, to));
  if (!known)
    ld_put2(b->arena, &b->edges, from, ld_get(&b->roots, to), known = LD_NEW(b->arena, ld_table));
  if (ld_get2(known, known, via.carrier))
    return;
  ld_put2(b->arena, known, known, via.carrier, known);

  const char *name = via.scalar           ? via.scalar->name
                     : kind == LD_CONTROL ? "branch"
                                          : name_of_value(b, from);
  ld_dependence edge = {.kind = kind,
                        .through_scalar = true,
                        .source = {source, name, name, ld_place_of(b->program, from), from},
                        .sink = {sink, name, name, ld_place_of(b->program, to), to},
                        .scope = scope,
                        .carrier = via.carrier ? via.carrier->depth : 0,
                        .vector = {.must = true},
                        .test = LD_TEST_SSA};
  for (int level = 0; level < scope->depth; level++) {
    bool is_outer = !edge.carrier || level < edge.carrier - 1;
    edge.vector.direction[level] = is_outer ? LD_EQUAL : level < edge.carrier ? LD_LESS : LD_ANY;
    edge.vector.has_distance[level] = edge.vector.direction[level] != LD_ANY;
    edge.vector.distance[level] = edge.vector.direction[level] == LD_LESS ? via.crossings : 0;
  }
  if (via.scalar) {
    static const ld_scalar_role roles[] = {[LD_FORWARDED] = LD_AVOIDABLE,
                                           [LD_REDUCTION] = LD_ACCUMULATES,
                                           [LD_SCAN] = LD_RUNS_ON,
                                           [LD_RECURRENT] = LD_ORDERS};
    edge.role = roles[via.scalar->kind];
    edge.ordered = via.scalar->ordered;
  }
  LD_PUSH(b->arena, b->listing->dependences, edge);
}

/* Adds an edge to `user` from each statement that may have computed `value`. */
static void trace(builder *b, LLVMValueRef value, LLVMValueRef user, route via, ld_values *path) {
  enum { LONGEST_PATH = 12 };
  if (!ld_get(&b->is_data, value) || ld_values_contain(*path, value) || path->count == LONGEST_PATH)
    return;
  if (!is_transparent(b, value)) {
    add_edge(b, LD_FLOW, value, user, via);
    return;
  }
  LD_PUSH(b->arena, *path, value);
  const ld_listed_loop *loop = loop_at(b, value);
  for (unsigned k = 0; k < LLVMCountIncoming(value); k++) {
    route next = via;
    bool crosses = ld_is_back_edge(b->program, LLVMGetIncomingBlock(value, k),
                                   LLVMGetInstructionParent(value)) &&
                   ld_loop_encloses(loop, loop_at(b, user));
    if (crosses && loop == via.carrier)
      next.crossings++;
    else if (crosses && (!via.carrier || loop->depth < via.carrier->depth))
      next = (route){loop, ld_get(&b->scalars, value), 1};
    trace(b, LLVMGetIncomingValue(value, k), user, next, path);
  }
  path->count--;
}

static void add_control_edges(builder *b, LLVMValueRef branch, LLVMBasicBlockRef block, route via) {
  LD_EACH_INSTRUCTION (instruction, block)
    if (ld_get(&b->roots, instruction) == instruction &&
        !(LLVMIsAPHINode(instruction) && !via.carrier))
      add_edge(b, LD_CONTROL, branch, instruction, via);
}

/* Only the nearest branch is listed for a block; where its paths meet, it decides the phis. */
static void trace_control(builder *b, LLVMValueRef branch) {
  LLVMBasicBlockRef own = LLVMGetInstructionParent(branch);
  const ld_listed_loop *loop = loop_of(b, own);
  const ld_control *control = ld_control_of(b->program, loop->origin, own);
  ld_table reached = {0};
  LD_EACH (jump, control->jumps)
    ld_put(b->arena, &reached, jump->to, jump);
  int first = ld_position(b->order, ld_ir_loop_header(loop->origin));
  int end = first + ld_ir_loop_size(loop->origin);
  for (int at = ld_position(b->order, own) + 1; at < end; at++) {
    LLVMBasicBlockRef block = b->order->blocks.items[at];
    bool decided = false;
    for (unsigned k = 0; ld_get(&reached, block) && k < LLVMGetNumSuccessors(branch); k++)
      decided |= ld_always_reaches(b->program, LLVMGetSuccessor(branch, k), block);
    if (!decided)
      continue;
    LD_EACH_PHI (phi, block)
      if (ld_get(&b->roots, phi))
        add_edge(b, LD_CONTROL, branch, phi, (route){0});
    if (block != control->meeting)
      add_control_edges(b, branch, block, (route){0});
  }
  for (; loop && ld_leaves_loop(loop->origin, own); loop = loop->parent) {
    first = ld_position(b->order, ld_ir_loop_header(loop->origin));
    for (int at = first; is_analysed(loop) && at < first + ld_ir_loop_size(loop->origin); at++)
      add_control_edges(b, branch, b->order->blocks.items[at], (route){loop, NULL, 1});
  }
}

/* Notes the loads that `value` combines with other things, by one associative operator. */
static void find_updates(builder *b, LLVMValueRef store, LLVMValueRef value, ld_operator operation,
                         bool ordered) {
  LLVMUseRef use = LLVMIsAInstruction(value) ? LLVMGetFirstUse(value) : NULL;
  if (!use || (LLVMGetNextUse(use) && operation != LD_OP_NONE))
    return;
  if (LLVMIsALoadInst(value) && operation != LD_OP_NONE) {
    ld_update *update = LD_NEW(b->arena, ld_update);
    update->ordered = ordered;
    ld_put2(b->arena, &b->listing->updates, store, value, update);
    return;
  }
  ld_operator own = ld_operator_of(value);
  if (own == LD_OP_NONE || (operation != LD_OP_NONE && own != operation))
    return;
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(value); k++)
    if (ld_accumulates_operand(value, k))
      find_updates(b, store, LLVMGetOperand(value, k), own, ordered || ld_keeps_order(value));
}

static void find_edges(builder *b) {
  LD_EACH (block, b->order->blocks)
    LD_EACH_INSTRUCTION (instruction, *block) {
      if (!ld_get(&b->roots, instruction))
        continue;
      for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(instruction); k++)
        trace(b, LLVMGetOperand(instruction, k), instruction, (route){0}, &(ld_values){0});
      if (LLVMIsABranchInst(instruction) || LLVMIsASwitchInst(instruction))
        trace_control(b, instruction);
      if (LLVMIsAStoreInst(instruction))
        find_updates(b, instruction, LLVMGetOperand(instruction, 0), LD_OP_NONE, false);
    }
}

/* Side exits are among the control edges. */
static void add_effects(builder *b, const ld_listed_loop *loop) {
  LD_EACH (effect, loop->nest->effects) {
    int statement = effect->site ? statement_of(b, effect->site) : -1;
    if (statement < 0 || effect->refusal.reason == LD_EARLY_EXIT)
      continue;
    ld_endpoint both = {statement, ld_reason_id(effect->refusal.reason), effect->refusal.obstacle,
                        effect->refusal.places[0], effect->site};
    ld_dependence edge = {LD_EFFECT, true, both, both, loop, loop->depth, .test = LD_TEST_SSA};
    for (int level = 0; level < loop->depth; level++) {
      edge.vector.has_distance[level] = level < loop->depth - 1;
      edge.vector.direction[level] = edge.vector.has_distance[level] ? LD_EQUAL : LD_LESS;
    }
    LD_PUSH(b->arena, b->listing->dependences, edge);
  }
}

ld_listing *ld_list_function(ld_planner *planner, LLVMValueRef function) {
  ld_program *program = planner->program;
  ld_listing *listing = LD_NEW(program->arena, ld_listing);
  listing->arena = program->arena;
  builder b = {planner, program, program->arena, listing, .order = ld_order_of(program, function)};
  LD_EACH (block, b.order->blocks)
    if (ld_loop_headed_by(program, *block))
      add_loop(&b, ld_loop_headed_by(program, *block));
  LD_EACH (loop, listing->loops)
    LD_EACH (access, (*loop)->nest->accesses)
      ld_put(b.arena, &b.accesses, access->site, access);
  find_statements(&b);
  find_edges(&b);
  LD_EACH (loop, listing->loops)
    add_effects(&b, *loop);
  return listing;
}
