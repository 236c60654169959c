/* Emits instances of assignments, one at a time or as vectors of them. */
#include "emit/emitter.h"

#include <llvm-c/DebugInfo.h>

static ld_algebra *algebra_of(const ld_instance *at) {
  return at->scope->emitter->plan->nest->algebra;
}

static void shift(ld_instance *at, const ld_symbol *variable, const ld_poly *by) {
  ld_algebra *algebra = algebra_of(at);
  for (int d = 0; d < ld_depth_of(at->step.assignment->at.loop); d++)
    at->step.counters[d] =
        ld_substitute(algebra, at->step.counters[d], variable, ld_add(algebra, variable->poly, by));
}

ld_instance ld_instance_of(ld_writer *w, ld_evaluator *scope, const ld_step *step, int down,
                           int across) {
  ld_algebra *algebra = scope->emitter->plan->nest->algebra;
  ld_instance at = {w,
                    scope,
                    .step = *step,
                    .row = down,
                    .column = across,
                    .lanes = step->lanes ? step->lanes : 1};
  if (down)
    shift(&at, step->down, ld_constant(algebra, down));
  if (across)
    shift(&at, step->across, ld_constant(algebra, across));
  return at;
}

void ld_move_ahead(ld_instance *at, const ld_symbol *sweep, int ahead, ld_table *columns) {
  shift(at, sweep, ld_constant(algebra_of(at), ahead));
  at->sweep = sweep;
  at->ahead = ahead;
  at->columns = columns;
}

static LLVMTypeRef type_of(const ld_cell *cell) {
  LLVMValueRef instruction = cell->access->instruction;
  return LLVMTypeOf(LLVMIsAStoreInst(instruction) ? LLVMGetOperand(instruction, 0) : instruction);
}

static const ld_poly *offset_in_lane(const ld_instance *at, const ld_cell *cell, int lane) {
  ld_algebra *algebra = algebra_of(at);
  const ld_poly *offset = ld_in_instance(algebra, &at->step, cell->offset);
  return lane ? ld_substitute(algebra, offset, at->step.across,
                              ld_plus(algebra, at->step.across->poly, lane))
              : offset;
}

static LLVMValueRef address_of(const ld_instance *at, const ld_cell *cell, int lane) {
  return ld_emit_address(at->scope, &at->writer->copier, cell->access->base,
                         offset_in_lane(at, cell, lane));
}

/* It gets no type tag: in the new order, accesses with different tags may meet in one cell. */
static LLVMValueRef describe(const ld_instance *at, const ld_cell *cell, LLVMValueRef access) {
  ld_emitter *e = at->scope->emitter;
  LLVMValueRef original = cell->access->instruction;
  /* A cell is as aligned as any that its access reaches, and no more than its own size. */
  unsigned size = (unsigned)ld_constant_term(cell->size), alignment = LLVMGetAlignment(original);
  LLVMSetAlignment(access, alignment <= size ? alignment : size & -size);

  LLVMInstructionSetDebugLoc(access, LLVMInstructionGetDebugLoc(original));
  ld_add_scopes(&at->writer->copier, original, access);
  LD_PUSH(e->arena, at->writer->accesses, access);
  return access;
}

typedef enum { SAME, CONTIGUOUS, SCATTERED } layout;

static layout layout_of(const ld_instance *at, const ld_cell *cell) {
  ld_algebra *algebra = algebra_of(at);
  const ld_poly *first = offset_in_lane(at, cell, 0);
  if (at->lanes == 1 || !ld_mentions(first, at->step.across))
    return SAME;
  ld_division parts = ld_divide(algebra, first, at->step.across->poly);
  return parts.quotient == cell->size && !ld_mentions(parts.remainder, at->step.across) ? CONTIGUOUS
                                                                                        : SCATTERED;
}

LLVMValueRef ld_widened(const ld_instance *at, LLVMValueRef value) {
  if (at->lanes == 1 || LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind)
    return value;
  const ld_emitter *e = at->scope->emitter;
  LLVMValueRef empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(value), (unsigned)at->lanes));
  LLVMValueRef first = LLVMBuildInsertElement(at->scope->builder, empty, value, ld_i64(e, 0), "");
  return LLVMBuildShuffleVector(at->scope->builder, first, empty,
                                LLVMConstNull(LLVMVectorType(e->i32, (unsigned)at->lanes)), "");
}

static bool is_transposed(const ld_instance *at, const ld_cell *cell) {
  if (!at->sweep || layout_of(at, cell) != SCATTERED)
    return false;
  ld_division parts = ld_divide(algebra_of(at), offset_in_lane(at, cell, 0), at->sweep->poly);
  int64_t bytes = ld_constant_term(cell->size), side = LD_TRANSPOSED_BYTES / bytes;
  return parts.quotient == cell->size && !ld_mentions(parts.remainder, at->sweep) && side > 1 &&
         side <= at->step.transposed && side <= at->lanes &&
         LLVMSizeOfTypeInBits(at->scope->emitter->program->layout, type_of(cell)) ==
             8 * (uint64_t)bytes;
}

static LLVMValueRef load_transposed(const ld_instance *at, const ld_cell *cell) {
  ld_emitter *e = at->scope->emitter;
  int side = LD_TRANSPOSED_BYTES / (int)ld_constant_term(cell->size);
  if (at->ahead % side == 0) {
    LLVMValueRef *rows = LD_NEW_ARRAY(e->arena, LLVMValueRef, at->lanes),
                 *columns = LD_NEW_ARRAY(e->arena, LLVMValueRef, side);
    for (int lane = 0; lane < at->lanes; lane++)
      rows[lane] =
          describe(at, cell,
                   LLVMBuildLoad2(at->scope->builder, LLVMVectorType(type_of(cell), (unsigned)side),
                                  address_of(at, cell, lane), ""));
    ld_transpose(e, at->scope->builder, rows, at->lanes, columns);
    ld_put(e->arena, at->columns, cell, (const void *)columns);
  }
  return ((LLVMValueRef *)ld_get(at->columns, cell))[at->ahead % side];
}

/* The processor's own prefetcher loses track of several rows in one page. Each iteration asks for a
 * line of some of the rows, so that all have their turn while the kernel crosses a line. */
void ld_prefetch_rows(const ld_instance *at) {
  enum { TURNS = 4 };
  ld_algebra *algebra = algebra_of(at);
  int rows = at->step.vectors * at->lanes, each = (rows + TURNS - 1) / TURNS;
  const ld_poly *turn =
      ld_mod(algebra, ld_div(algebra, at->sweep->poly, ld_constant(algebra, at->step.transposed)),
             ld_constant(algebra, TURNS));
  ld_instance below = *at;
  shift(&below, at->step.across, ld_plus(algebra, ld_times(algebra, turn, each), rows));
  LD_EACH (cell, at->step.assignment->reads)
    /* There may be no pointers to the rows below. */
    for (int row = 0; row < each && is_transposed(at, cell) &&
                      !ld_as(cell->access->base, LD_ROWS) && offset_in_lane(&below, cell, row);
         row++)
      ld_emit_prefetch(at->scope->builder, address_of(&below, cell, row));
}

void ld_prefetch_cell(const ld_instance *at, const ld_cell *cell) {
  if (layout_of(at, cell) == CONTIGUOUS)
    ld_emit_prefetch(at->scope->builder, address_of(at, cell, 0));
}

LLVMValueRef ld_load_cell(const ld_instance *at, const ld_cell *cell) {
  if (is_transposed(at, cell))
    return load_transposed(at, cell);
  LLVMBuilderRef builder = at->scope->builder;
  LLVMTypeRef type = type_of(cell);
  layout kind = layout_of(at, cell);
  if (kind != SCATTERED)
    return describe(at, cell,
                    LLVMBuildLoad2(builder,
                                   kind == SAME ? type : LLVMVectorType(type, (unsigned)at->lanes),
                                   address_of(at, cell, 0), ""));
  LLVMValueRef vector = LLVMGetPoison(LLVMVectorType(type, (unsigned)at->lanes));
  for (int lane = 0; lane < at->lanes; lane++) {
    LLVMValueRef element =
        describe(at, cell, LLVMBuildLoad2(builder, type, address_of(at, cell, lane), ""));
    vector = LLVMBuildInsertElement(builder, vector, element, ld_i64(at->scope->emitter, lane), "");
  }
  return vector;
}

void ld_store_cell(const ld_instance *at, const ld_cell *cell, LLVMValueRef value) {
  LLVMBuilderRef builder = at->scope->builder;
  bool scatters = layout_of(at, cell) == SCATTERED;
  for (int lane = 0; lane < (scatters ? at->lanes : 1); lane++) {
    LLVMValueRef part =
        scatters ? LLVMBuildExtractElement(builder, value, ld_i64(at->scope->emitter, lane), "")
                 : value;
    describe(at, cell, LLVMBuildStore(builder, part, address_of(at, cell, lane)));
  }
}

static LLVMValueRef element_of(const ld_instance *at, const void *buffer, LLVMTypeRef type,
                               int64_t elements, const ld_poly *place) {
  enum { CACHE_LINE = 64 };
  ld_emitter *e = at->scope->emitter;
  LLVMValueRef memory = ld_get(&at->writer->buffers, buffer);
  if (!memory) {
    memory = ld_entry_alloca(e, at->writer->function, LLVMArrayType2(type, (uint64_t)elements),
                             "packed");
    LLVMSetAlignment(memory, CACHE_LINE);
    ld_put(e->arena, &at->writer->buffers, buffer, memory);
    e->packed_bytes += LLVMABISizeOfType(e->program->layout, LLVMGetAllocatedType(memory));
  }
  LLVMValueRef index = ld_evaluate(at->scope, place);
  return LLVMBuildGEP2(at->scope->builder, type, memory, &index, 1, "");
}

LLVMValueRef ld_buffer_address(const ld_instance *at, const ld_buffer *buffer) {
  ld_algebra *algebra = algebra_of(at);
  return element_of(at, buffer, type_of(buffer->cell), (int64_t)buffer->rows * buffer->columns,
                    ld_plus(algebra, ld_times(algebra, buffer->row, buffer->columns), at->column));
}

static LLVMValueRef factor_address(const ld_instance *at) {
  const ld_factor *f = at->step.factor;
  return element_of(at, f, LLVMTypeOf(f->operand->value), (int64_t)f->rows * f->columns,
                    ld_plus(algebra_of(at), f->index, (ld_wide)at->row * f->columns));
}

void ld_store_factor(ld_instance *at) {
  LLVMBuildStore(at->scope->builder, ld_emit_operand(at, at->step.factor->operand),
                 factor_address(at));
}

static bool same_cell(const ld_cell *a, const ld_cell *b) {
  return a->access->base == b->access->base && a->offset == b->offset && type_of(a) == type_of(b);
}

static LLVMValueRef read_cell(const ld_instance *at, const ld_cell *cell) {
  if (at->accumulator && same_cell(cell, &at->step.assignment->stores.items[0].cell))
    return at->accumulator;
  LD_EACH (buffer, at->step.buffers)
    if (same_cell(cell, (*buffer)->cell)) {
      LLVMTypeRef type =
          at->lanes > 1 ? LLVMVectorType(type_of(cell), (unsigned)at->lanes) : type_of(cell);
      LLVMValueRef value =
          LLVMBuildLoad2(at->scope->builder, type, ld_buffer_address(at, *buffer), "");
      LLVMSetAlignment(value, 1);
      return value;
    }
  return ld_load_cell(at, cell);
}

static LLVMValueRef compute(const ld_instance *at, const ld_operand *operand) {
  ld_evaluator *scope = at->scope;
  ld_algebra *algebra = algebra_of(at);
  LLVMTypeRef type = LLVMTypeOf(operand->value);
  const ld_poly *p = ld_in_instance(algebra, &at->step, operand->polynomial);
  if (ld_is_pointer(operand->value)) {
    const ld_poly *base = ld_base_of(algebra, p);
    LLVMValueRef offset = ld_evaluate(scope, ld_sub(algebra, p, base));
    return LLVMBuildGEP2(scope->builder, scope->emitter->i8, ld_evaluate_base(scope, base), &offset,
                         1, "");
  }
  unsigned bits = (unsigned)LLVMSizeOfTypeInBits(scope->emitter->program->layout, type);
  LLVMValueRef value =
      LLVMBuildTruncOrBitCast(scope->builder, ld_evaluate(scope, p),
                              LLVMIntTypeInContext(scope->emitter->context, bits), "");
  return LLVMBuildBitCast(scope->builder, value, type, "");
}

static LLVMValueRef apply(ld_instance *at, const ld_operand *operand) {
  LLVMValueRef *operands = LD_NEW_ARRAY(at->scope->emitter->arena, LLVMValueRef, operand->count);
  bool is_wide = false;
  for (int k = 0; k < operand->count; k++) {
    operands[k] = ld_emit_operand(at, operand->operands[k]);
    is_wide |= LLVMTypeOf(operands[k]) != LLVMTypeOf(LLVMGetOperand(operand->value, (unsigned)k));
  }
  for (int k = 0; is_wide && k < operand->count - (LLVMIsACallInst(operand->value) != NULL); k++)
    operands[k] = ld_widened(at, operands[k]);
  return ld_copy_instruction(&at->writer->copier, at->scope->builder, operand->value, operands);
}

LLVMValueRef ld_emit_operand(ld_instance *at, const ld_operand *operand) {
  LLVMValueRef value = ld_get(&at->values, operand);
  if (value)
    return value;
  switch (operand->kind) {
  case LD_GIVEN:
    return operand->value;
  case LD_COMPUTED:
    value = compute(at, operand);
    break;
  case LD_READ:
    value = read_cell(at, &operand->cell);
    break;
  case LD_ADDRESS:
    value = address_of(at, &operand->cell, 0);
    break;
  case LD_APPLIED:
    value =
        at->step.kind == LD_MICROKERNEL && at->step.factor && at->step.factor->operand == operand
            ? LLVMBuildLoad2(at->scope->builder, LLVMTypeOf(operand->value), factor_address(at), "")
            : apply(at, operand);
    break;
  }
  ld_put(at->scope->emitter->arena, &at->values, operand, value);
  return value;
}

void ld_emit_assignment(ld_instance *at) {
  const ld_assignment *assignment = at->step.assignment;
  LD_EACH (store, assignment->stores)
    ld_emit_operand(at, store->value);
  LD_EACH (store, assignment->stores)
    if (!store->cell.access->is_bulk)
      ld_store_cell(at, &store->cell, ld_emit_operand(at, store->value));
}

static void hoist(ld_instance *at, const ld_operand *operand, const ld_symbol *variable,
                  ld_table *seen) {
  if (ld_get(seen, operand))
    return;
  ld_put(at->scope->emitter->arena, seen, operand, operand);
  if (operand->kind == LD_READ && !ld_mentions(offset_in_lane(at, &operand->cell, 0), variable))
    ld_emit_operand(at, operand);
  for (int k = 0; k < operand->count; k++)
    hoist(at, operand->operands[k], variable, seen);
}

void ld_hoist_reads(ld_instance *at, const ld_symbol *variable) {
  ld_table seen = {0};
  LD_EACH (store, at->step.assignment->stores)
    hoist(at, store->value, variable, &seen);
}
