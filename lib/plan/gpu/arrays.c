/* What a kernel needs on the device. An array's window is its footprint where the model has one,
 * and is otherwise learnt at run time (runtime/gpu/windows.c).
 *
 * That also settles the conflicts that come from subscripts in memory. Windows of two arrays must
 * not overlap; and within one, updates of integers are atomic, or else an iteration claims each
 * element before it touches it. */
#include "ir/divergence.h"
#include "model/lifter.h"
#include "model/rows.h"
#include "model/summary.h"
#include "model/updates.h"
#include "plan/gpu/gpu.h"

static ld_gpu_data *data_of(const ld_offload *offload, const ld_access *access) {
  LD_EACH (array, offload->arrays)
    if (ld_accesses_contain(array->accesses, access))
      return array;
  return NULL;
}

/* A variable stands for it, which the host loads and stores. */
static bool is_cell(const ld_plan *plan, const ld_access *access) {
  LD_EACH (scalar, plan->data.scalars)
    if (scalar->cell == access)
      return true;
  return ld_is_last_private(plan, access);
}

/* An instruction that chooses among several arrays has a window of its own. */
static void group_accesses(const ld_plan *plan, ld_offload *offload) {
  ld_arena *arena = plan->nest->algebra->arena;
  LD_EACH (access, plan->nest->accesses) {
    if (access->preloaded || is_cell(plan, access))
      continue;
    bool has_one_base = ld_can_move(access);
    const void *key = has_one_base ? (const void *)access->base : access->operation;
    ld_gpu_data *found = NULL;
    LD_EACH (array, offload->arrays)
      found = array->key == key ? array : found;
    if (!found) {
      bool has_address = has_one_base && ld_is_invariant(access->base) && !ld_rows_at(access->base);
      LD_PUSH(arena, offload->arrays,
              (ld_gpu_data){key, .base = has_address ? access->base : NULL});
      found = &offload->arrays.items[offload->arrays.count - 1];
    }
    LD_PUSH(arena, found->accesses, (const ld_access *)access);
    found->is_written |= access->writes;
  }
}

/* The bounds that the model has for x[index[i]] may be those of the index's type. */
static void find_span(ld_plan *plan, ld_gpu_data *array) {
  bool is_known = array->base;
  LD_EACH (access, array->accesses)
    is_known &= array->is_written ? ld_is_bounded(plan->nest, *access)
                                  : !ld_is_irregular(plan->nest, *access);
  LD_EACH (access, array->accesses)
    if (is_known)
      ld_widen_span(plan, &array->span, *access);
}

/* 0 unless all its accesses are to whole elements of one size. */
static int64_t element_of(const ld_gpu_data *array) {
  const ld_poly *size = array->accesses.items[0]->size;
  LD_EACH (access, array->accesses)
    if ((*access)->is_bulk || (*access)->size != size ||
        LLVMGetAlignment((*access)->instruction) < ld_constant_term(size))
      return 0;
  return __builtin_popcountll((uint64_t)ld_constant_term(size)) == 1 ? ld_constant_term(size) : 0;
}

/* Reads elsewhere, as in a triangular solver, are all but sure to meet. */
static bool reads_only_what_it_writes(const ld_gpu_data *array) {
  LD_EACH (read, array->accesses) {
    bool is_written = false;
    LD_EACH (write, array->accesses)
      is_written |= (*write)->writes && (*write)->offset == (*read)->offset;
    if (!is_written)
      return false;
  }
  return true;
}

static ld_operator atomic_for(const ld_plan *plan, const ld_gpu_data *array) {
  ld_cell_update update = ld_common_update(plan, array->accesses);
  bool can = update.load && !update.is_float && update.operation != LD_OP_MUL &&
             element_of(array) >= (int64_t)sizeof(int32_t);
  LD_EACH (access, array->accesses)
    can &= ld_is_direct(*access);
  return can ? update.operation : LD_OP_NONE;
}

static void resolve(ld_plan *plan, ld_offload *offload, const ld_edge *conflict) {
  ld_gpu_data *a = data_of(offload, conflict->source), *b = data_of(offload, conflict->sink);
  bool is_irregular =
      !ld_is_bounded(plan->nest, conflict->source) || !ld_is_bounded(plan->nest, conflict->sink);
  if (a && b && a != b && conflict->source->base != conflict->sink->base) {
    a->apart |= 1ULL << (b - offload->arrays.items);
    b->apart |= 1ULL << (a - offload->arrays.items);
  } else if (a && a == b && (a->atomic || atomic_for(plan, a))) {
    a->atomic = a->atomic ? a->atomic : atomic_for(plan, a);
  } else if (a && a == b && is_irregular && a->base && element_of(a) &&
             reads_only_what_it_writes(a)) {
    a->element = element_of(a);
  } else if (!plan->refusal.reason) {
    ld_refuse_edge(plan, conflict);
  }
}

static bool may_hang_or_trap(ld_program *program, const ld_divergence *stale,
                             LLVMValueRef instruction) {
  LLVMOpcode opcode = ld_opcode(instruction);
  LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
  bool matters = opcode == LLVMSDiv || opcode == LLVMUDiv || opcode == LLVMSRem ||
                 opcode == LLVMURem || LLVMIsAMemIntrinsic(instruction) ||
                 ld_is_defined_here(ld_callee_of(instruction)) ||
                 (LLVMIsATerminatorInst(instruction) &&
                  ld_leaves_loop(ld_ir_loop_of(program->analyses, block), block));
  if (matters && ld_diverges(stale, block))
    return true;
  for (int k = 0; matters && k < LLVMGetNumOperands(instruction); k++)
    if (ld_varies(stale, LLVMGetOperand(instruction, (unsigned)k)))
      return true;
  return false;
}

/* A thread may read what an earlier iteration is yet to claim, or to miss its window for. */
static bool may_be_stale(const ld_offload *offload, const ld_gpu_data *array) {
  bool may = array->element;
  LD_EACH (other, offload->arrays)
    may |= array->apart >> (other - offload->arrays.items) & 1 && other->is_written &&
           !other->span.low;
  return may;
}

/* That shows only later, and meanwhile the value must do no harm. */
static bool can_read_stale(const ld_plan *plan, const ld_offload *offload) {
  ld_program *program = plan->nest->lifter->program;
  ld_ir_loop *loop = plan->nest->loops.items[0]->origin;
  ld_values loads = {0};
  LD_EACH (array, offload->arrays)
    LD_EACH (access, array->accesses)
      if (may_be_stale(offload, array) && !(*access)->writes) {
        if (!ld_is_own_instruction(*access))
          return false;
        LD_PUSH(program->arena, loads, (LLVMValueRef)(*access)->instruction);
      }
  if (!loads.count)
    return true;
  const ld_divergence *stale = ld_find_divergence(program, loop, loads, (ld_values){0});
  ld_blocks blocks = ld_blocks_of(program, loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block) {
      /* What goes through memory is not followed. */
      bool hides = LLVMIsAStoreInst(instruction) && plan->nest->locals.count;
      if (hides || may_hang_or_trap(program, stale, instruction))
        return false;
    }
  return true;
}

bool ld_are_apart(const ld_plan *plan, const ld_offload *offload, const ld_access *a,
                  const ld_access *b) {
  const ld_gpu_data *own = data_of(offload, a), *other = data_of(offload, b);
  return !own || !other || (own == other && own->atomic) ||
         own->apart >> (other - offload->arrays.items) & 1 ||
         (a->base != b->base &&
          ld_get2(&plan->guard.separate, ld_array_of(plan->graph, a), ld_array_of(plan->graph, b)));
}

void ld_plan_windows(ld_plan *plan, ld_offload *offload) {
  group_accesses(plan, offload);
  if (offload->arrays.count > LD_GPU_MAX_ARRAYS) {
    ld_keep_on_cpu(plan, "it has too many arrays");
    return;
  }
  LD_EACH (conflict, plan->conflicts)
    resolve(plan, offload, conflict);

  LD_EACH (array, offload->arrays) {
    if (!array->element)
      find_span(plan, array);
    array->is_constant = !array->is_written && !plan->trusts;
    LD_EACH (read, array->accesses)
      LD_EACH (write, plan->nest->accesses)
        array->is_constant &= !write->writes || ld_are_apart(plan, offload, write, *read);
  }
  if (!plan->refusal.reason && !can_read_stale(plan, offload))
    ld_keep_on_cpu(plan, "its course depends on elements that iterations may share");
}

ld_table ld_steady_loads(ld_arena *arena, const ld_offload *offload) {
  ld_table steady = {0};
  LD_EACH (array, offload->arrays)
    LD_EACH (read, array->accesses)
      if (array->is_constant)
        ld_put(arena, &steady, (*read)->instruction, *read);
  return steady;
}

static const ld_axis *axis_of(const ld_offload *offload, const ld_loop *loop) {
  LD_EACH (axis, offload->axes)
    if (axis->loop == loop)
      return axis;
  return NULL;
}

/* The points of a grid write different bytes. So one store in each covers as many as they count. */
void ld_find_overwritten(const ld_plan *plan, ld_offload *offload) {
  ld_algebra *algebra = plan->nest->algebra;
  LD_EACH (array, offload->arrays) {
    const ld_access *store = array->accesses.items[0];
    if (array->accesses.count > 1 || !store->writes || !array->span.low || plan->repeats_stores ||
        plan->trusts || !ld_is_made_throughout(store) || !ld_is_invariant(store->size) ||
        ld_contains(store->offset, LD_UNKNOWN) || store->operation->is_merged)
      continue;
    const ld_poly *bytes = ld_mul(algebra, store->size, store->domain);
    for (const ld_loop *loop = store->loop; loop && bytes; loop = loop->parent) {
      const ld_axis *axis = axis_of(offload, loop);
      bytes = axis && axis->kind == LD_IS_TRIPS
                  ? ld_mul(algebra, bytes, ld_max(algebra, axis->extent, algebra->zero))
                  : NULL;
    }
    array->stored = bytes;
  }
}
