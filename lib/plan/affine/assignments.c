/* Builds the expression of each store out of cells, polynomials and values from before the nest. */
#include "ir/costs.h"
#include "model/runs.h"
#include "plan/affine/demote.h"

enum { MAX_OPERANDS = 400, MAX_DEMOTED = 24 };

enum { DEAR = 8 };

typedef struct {
  ld_memory memory;
  ld_lifter *lifter;
  ld_assignments *result;
  ld_table used;       /* The calls that some assignment makes. */
  ld_table computed;   /* For an instruction, the first assignment that has it, from 1. */
  LLVMValueRef unheld; /* The phi that the last failure was due to, if any. */
  size_t hoisted;      /* How many loads, and phis, the nest's model takes as unchanging. */
  int reloaded;
} finder;

/* One assignment under construction. */
typedef struct {
  finder *finder;
  ld_assignment assignment;
  LLVMBasicBlockRef block;
  ld_table operands;
  int size;
} builder;

static bool is_affine(const ld_poly *p) { return p && !ld_contains(p, LD_UNKNOWN); }

static void assume(finder *f, const ld_poly *condition) {
  f->result->assumes = ld_and(f->lifter->algebra, f->result->assumes, condition);
}

static bool lift_control(finder *f) {
  ld_algebra *algebra = f->lifter->algebra;
  LD_EACH (each, f->lifter->nest->loops) {
    const ld_loop *loop = *each;
    const ld_poly *last = loop->counter->last;
    if (!loop->exact || !is_affine(last) ||
        ld_ir_loop_latch(loop->origin) != ld_ir_loop_exiting(loop->origin))
      return false;
    assume(f, loop->assumes);
    /* Assuming that it is entered does away with the copies that unswitching has made. */
    if (ld_is_invariant(last))
      assume(f, ld_nonnegative(algebra, last));
  }
  LD_EACH (block, f->lifter->root->blocks)
    assume(f, ld_assumptions_at(f->lifter->root, *block));
  f->memory.context = ld_and(algebra, f->lifter->nest->context, f->result->assumes);
  return f->memory.context && f->memory.context != algebra->zero;
}

static bool is_live(const finder *f, const ld_poly *domain) {
  return ld_and(f->lifter->algebra, f->memory.context, domain) != f->lifter->algebra->zero;
}

/* Adds the events of all accesses with the base of `first`. */
static bool add_array(finder *f, const ld_access *first) {
  const ld_nest *nest = f->lifter->nest;
  LD_LIST(ld_reference) references = {0};
  bool is_written = false;
  LD_EACH (access, nest->accesses) {
    if (access->base != first->base || !is_live(f, access->domain))
      continue;
    if (!ld_is_invariant(access->base) || !is_affine(access->offset) || !is_affine(access->size) ||
        !is_affine(access->domain))
      return false;
    LD_PUSH(f->lifter->arena, references, (ld_reference){.access = access});
    is_written |= access->writes;
    assume(f, access->assumes);
  }
  ld_shape shape = {0, f->lifter->algebra->one};
  if (is_written)
    shape = ld_delinearize(nest, references.items, references.count, true);
  assume(f, shape.assumes);
  LD_EACH (reference, references) {
    const ld_access *access = reference->access;
    LLVMValueRef instruction = access->instruction;
    ld_event event = {{ld_point_at(&f->memory, instruction),
                       {access, access->offset, access->size, .dimensions = shape.dimensions}},
                      LLVMGetInstructionParent(instruction),
                      LLVMIsAStoreInst(instruction) ? LLVMGetOperand(instruction, 0) : instruction,
                      .writes = access->writes};
    /* A selection between two pointers has been split into accesses with narrower domains. */
    if (event.touch.at.domain != access->domain)
      return false;
    for (int d = 0; d < shape.dimensions; d++)
      event.touch.cell.subscript[d] = reference->subscript[d];
    LD_PUSH(f->lifter->arena, f->memory.events, event);
  }
  return true;
}

static bool add_events(finder *f) {
  ld_table seen = {0};
  LD_EACH (access, f->lifter->nest->accesses) {
    if (!ld_get(&seen, access->base) && !add_array(f, access))
      return false;
    ld_put(f->lifter->arena, &seen, access->base, access);
  }
  return true;
}

static ld_operand *new_operand(builder *b, ld_operand_kind kind, LLVMValueRef value) {
  ld_operand *operand = LD_NEW(b->finder->lifter->arena, ld_operand);
  *operand = (ld_operand){.kind = kind, .value = value};
  b->assignment.lanewise &= LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMVectorTypeKind;
  return operand;
}

static const ld_operand *as_polynomial(builder *b, LLVMValueRef value) {
  ld_lifter *lifter = b->finder->lifter;
  ld_lifted x = ld_lift(lifter->root, value, b->block);
  const ld_poly *valid =
      is_affine(x.value) ? ld_always(lifter->algebra, x.valid, b->assignment.facts) : NULL;
  /* A load that is lifted only now would not be protected by the guard. */
  if (!valid || valid == lifter->algebra->zero || lifter->hoisted.count != b->finder->hoisted ||
      lifter->reloaded.count != b->finder->reloaded)
    return NULL;
  assume(b->finder, valid);
  ld_operand *operand = new_operand(b, LD_COMPUTED, value);
  operand->polynomial = x.value;
  b->assignment.lanewise &= !x.value->depth;
  return operand;
}

static bool exists_for_vectors(LLVMValueRef instruction) {
  static const char *const intrinsics[] = {"fmuladd", "fma",  "fabs", "sqrt",
                                           "smin",    "smax", "umin", "umax"};
  return LLVMIsABinaryOperator(instruction) || LLVMIsAUnaryOperator(instruction) ||
         LLVMIsACmpInst(instruction) || LLVMIsASelectInst(instruction) ||
         (LLVMIsACastInst(instruction) && !LLVMIsABitCastInst(instruction)) ||
         ld_is_intrinsic_among(instruction, intrinsics, LD_COUNT(intrinsics));
}

static const ld_operand *resolve(builder *b, LLVMValueRef value);

static ld_operand *new_application(builder *b, LLVMValueRef instruction) {
  ld_operand *operand = new_operand(b, LD_APPLIED, instruction);
  operand->count = LLVMGetNumOperands(instruction);
  operand->operands = LD_NEW_ARRAY(b->finder->lifter->arena, const ld_operand *, operand->count);
  b->assignment.lanewise &= exists_for_vectors(instruction);
  int cost = ld_cost_of_instruction(b->finder->lifter->program, instruction);
  b->assignment.operations += cost;
  finder *f = b->finder;
  intptr_t first = (intptr_t)ld_get(&f->computed, instruction), own = f->result->all.count + 1;
  if (!first || first >= own)
    ld_put(f->lifter->arena, &f->computed, instruction, (void *)own);
  else if (cost >= DEAR)
    b->assignment.repeated += cost;
  return operand;
}

static const ld_operand *recompute(builder *b, LLVMValueRef instruction) {
  ld_lifter *lifter = b->finder->lifter;
  bool is_call = ld_fixed_errno(lifter->program, instruction);
  /* Each copy of a freeze may choose another value. */
  if ((!is_call && !ld_is_pure(lifter->program, instruction)) || LLVMIsAFreezeInst(instruction) ||
      !ld_encloses(ld_loop_around(lifter->root, LLVMGetInstructionParent(instruction)),
                   b->assignment.at.loop))
    return NULL;
  if (is_call && LLVMGetInstructionParent(instruction) != b->block)
    return NULL;
  ld_operand *operand = new_application(b, instruction);
  for (int k = 0; k < operand->count; k++)
    if (!(operand->operands[k] = resolve(b, LLVMGetOperand(instruction, (unsigned)k))))
      return NULL;
  if (is_call) {
    ld_put(lifter->arena, &b->finder->used, instruction, instruction);
    b->assignment.has_effects = true;
  }
  return operand;
}

/* The one value that a phi which joins branches can have, or NULL. */
static LLVMValueRef only_incoming(const finder *f, LLVMValueRef phi) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(phi);
  ld_blocks edges = ld_edges_into(f->lifter->root, block);
  LLVMValueRef only = NULL;
  LD_EACH (from, edges) {
    if (ld_is_dead_edge(&f->memory, *from, block))
      continue;
    if (only || ld_loop_around(f->lifter->root, *from) != ld_loop_around(f->lifter->root, block))
      return NULL;
    only = ld_incoming(phi, *from);
  }
  return ld_loop_headed_by(f->lifter->program, block) ? NULL : only;
}

static const ld_operand *resolve_anew(builder *b, LLVMValueRef value) {
  finder *f = b->finder;
  ld_cell cell;
  if (!ld_is_computed_inside(f->lifter->root, value))
    return new_operand(b, LD_GIVEN, value);
  if (ld_find_holder(&f->memory, value, b->block, b->assignment.at, &cell)) {
    ld_operand *operand = new_operand(b, LD_READ, value);
    operand->cell = cell;
    f->lifter->nest->accesses.items[cell.access->index].preloaded = false;
    b->assignment.operations++;
    LD_PUSH(f->lifter->arena, b->assignment.reads, cell);
    return operand;
  }
  if (!LLVMIsAPHINode(value))
    return recompute(b, value);
  const ld_operand *operand = as_polynomial(b, value);
  if (!operand && only_incoming(f, value))
    operand = resolve(b, only_incoming(f, value));
  if (!operand && !f->unheld)
    f->unheld = value;
  return operand;
}

static const ld_operand *resolve(builder *b, LLVMValueRef value) {
  const ld_operand *operand = ld_get(&b->operands, value);
  if (!operand && ++b->size <= MAX_OPERANDS && (operand = resolve_anew(b, value)))
    ld_put(b->finder->lifter->arena, &b->operands, value, operand);
  return operand;
}

/* memset, memcpy or memmove. */
static const ld_operand *resolve_block_access(builder *b, const ld_event *store) {
  ld_operand *call = new_application(b, store->value);
  LD_EACH (event, b->finder->memory.events) {
    if (event->value != store->value)
      continue;
    ld_operand *address = new_operand(b, LD_ADDRESS, LLVMGetOperand(store->value, !event->writes));
    address->cell = event->touch.cell;
    call->operands[!event->writes] = address;
    if (!event->writes)
      LD_PUSH(b->finder->lifter->arena, b->assignment.reads, event->touch.cell);
  }
  for (int k = 0; k < call->count; k++)
    if (!call->operands[k] &&
        !(call->operands[k] = resolve(b, LLVMGetOperand(store->value, (unsigned)k))))
      return NULL;
  return call;
}

/* -1 if `operand` does not come from the array of `written`. */
static int latency_of(const ld_operand *operand, const ld_cell *written, ld_table *known,
                      ld_program *program) {
  if (operand->kind != LD_APPLIED)
    return operand->kind == LD_READ && operand->cell.access->base == written->access->base ? 0 : -1;
  if (ld_get(known, operand))
    return (int)(intptr_t)ld_get(known, operand) - 2;
  int longest = -1;
  for (int k = 0; k < operand->count; k++) {
    int latency = latency_of(operand->operands[k], written, known, program);
    longest = latency > longest ? latency : longest;
  }
  if (longest >= 0 && ld_opcode(operand->value) != LLVMFNeg)
    longest += ld_latency_of_instruction(program, operand->value);
  ld_put(program->arena, known, operand, (void *)(intptr_t)(longest + 2));
  return longest;
}

static bool add_store(builder *b, const ld_event *event) {
  ld_arena *arena = b->finder->lifter->arena;
  const ld_cell *cell = &event->touch.cell;
  const ld_operand *value =
      cell->access->is_bulk ? resolve_block_access(b, event) : resolve(b, event->value);
  if (!value)
    return false;
  int latency = latency_of(value, cell, &(ld_table){0}, b->finder->lifter->program);
  b->assignment.latency = latency > b->assignment.latency ? latency : b->assignment.latency;
  b->assignment.operations++;
  LD_PUSH(arena, b->assignment.stores, (ld_store){*cell, value});
  return true;
}

static bool changes_nothing(const ld_assignment *assignment) {
  const ld_store *store = assignment->stores.items;
  return assignment->stores.count == 1 && store->value->kind == LD_READ &&
         store->value->cell.access->base == store->cell.access->base &&
         store->value->cell.offset == store->cell.offset;
}

/* One assignment that makes `count` consecutive stores. */
static bool build(finder *f, const ld_event *const *stores, int count, ld_assignment *result) {
  ld_point at = stores[0]->touch.at;
  builder b = {f, {.at = at, .lanewise = true}, .block = stores[0]->block};
  b.assignment.facts = ld_and(f->lifter->algebra, f->memory.context, at.domain);
  for (int k = 0; k < count; k++)
    if (stores[k]->block != b.block || (count > 1 && stores[k]->touch.cell.access->is_bulk) ||
        !add_store(&b, stores[k]))
      return false;
  *result = b.assignment;
  return true;
}

/* A store that needs what an earlier one has overwritten joins that one's assignment. Returns the
 * store that cannot be built, or NULL. */
static const ld_event *build_all(finder *f) {
  ld_arena *arena = f->lifter->arena;
  LD_LIST(const ld_event *) stores = {0};
  LD_EACH (event, f->memory.events) {
    if (!event->writes)
      continue;
    LD_PUSH(arena, stores, (const ld_event *)event);
    for (int at = stores.count - 1;
         at > 0 && stores.items[at - 1]->touch.at.position > event->touch.at.position; at--) {
      stores.items[at] = stores.items[at - 1];
      stores.items[at - 1] = event;
    }
  }
  f->result->all.count = 0;
  f->used = f->computed = (ld_table){0};
  for (int next = 0; next < stores.count; next++) {
    ld_assignment assignment;
    f->unheld = NULL;
    for (int first = next; !build(f, stores.items + first, next - first + 1, &assignment);) {
      if (f->unheld || !first || stores.items[first - 1]->block != stores.items[next]->block)
        return stores.items[next];
      first -= f->result->all.items[--f->result->all.count].stores.count;
    }
    LD_PUSH(arena, f->result->all, assignment);
  }
  return NULL;
}

static bool makes_all_calls(const finder *f) {
  LD_EACH (block, f->lifter->root->blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (ld_fixed_errno(f->lifter->program, instruction) && !ld_get(&f->used, instruction) &&
          is_live(f, ld_reach_block(f->lifter->root, *block).when))
        return false;
  return true;
}

/* The program's own store whose cell a store of ours uses. */
static ld_event final_store(const finder *f, const ld_event *store) {
  const ld_event *event = f->memory.events.items;
  while (!event->writes || event->touch.cell.access != store->touch.cell.access)
    event++;
  return *event;
}

ld_assignments *ld_find_assignments(ld_nest *nest, isl_ctx *isl) {
  ld_lifter *lifter = nest->lifter;
  finder f = {{.lifter = lifter, .isl = isl},
              lifter,
              LD_NEW(lifter->arena, ld_assignments),
              .hoisted = lifter->hoisted.count,
              .reloaded = lifter->reloaded.count};
  f.result->assumes = nest->assumes;
  ld_start_memory(&f.memory);
  if (nest->effects.count || nest->locals.count || !lift_control(&f) || !add_events(&f))
    return NULL;
  const ld_event *failed;
  for (int round = 0; (failed = build_all(&f)); round++)
    if (round == MAX_DEMOTED || !f.unheld ||
        !ld_demote(&f.memory, f.unheld, final_store(&f, failed)))
      return NULL;
  int kept = 0;
  LD_EACH (assignment, f.result->all)
    if (!changes_nothing(assignment))
      f.result->all.items[kept++] = *assignment;
  f.result->all.count = kept;
  LD_EACH (loop, nest->loops) {
    ld_point start =
        ld_point_at(&f.memory, LLVMGetFirstInstruction(ld_ir_loop_header((*loop)->origin)));
    ld_put(lifter->arena, &f.result->positions, *loop, (void *)(intptr_t)start.position);
  }
  return kept && f.result->assumes && makes_all_calls(&f) ? f.result : NULL;
}
