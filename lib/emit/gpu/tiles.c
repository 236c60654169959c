/* Tiles in shared memory, and blocks of registers, for a grid whose points all run one loop:
 *
 *     for (k = 0; k < n; k++) sum += a[y][k] * b[k][x];
 *
 * A block of threads has a square of points. It computes what depends only on the row or only on
 * the column once for each, a few iterations at a time. A thread has several points, whose
 * iterations it runs side by side. Each point keeps the order of its own. */
#include "emit/gpu/kernel.h"

enum {
  THREADS = LD_GPU_TILE_THREADS,
  POINTS = LD_GPU_TILE_POINTS,
  SIDE = THREADS * POINTS,
  DEPTH = 16,       /* Iterations at a time. */
  PITCH = SIDE + 1, /* It spreads a column over the banks. */
  TILE_BYTES = sizeof(int64_t) * DEPTH * PITCH,
  MOST_TILES = (LD_GPU_SHARED_BYTES - LD_FLAG_BYTES) / TILE_BYTES,
};

/* The flags say which rows and columns have a point that enters the loop, and whether any has. */
enum { ROW_FLAGS = 0, COLUMN_FLAGS = SIDE, ANY_FLAG = 2 * SIDE };

/* Up to the loop, which returns whether it is entered; one iteration; and the rest. */
enum { ENTER, STEP, LEAVE };

static const char TILED[] = "loopdep.tiled";

typedef struct {
  ld_kernel_builder *kernel;
  ld_emitter *emitter;
  LLVMValueRef point, trips;
  ld_slicer slicer;
  ld_values staged;
  LLVMValueRef phases; /* The point, as a function that runs one of them. */
  LLVMTypeRef state;
  LLVMBuilderRef builder;
  LLVMValueRef corner[2], own[2]; /* The block's first column and row, and the thread's in it. */
} tiler;

static bool is_by_column(tiler *t, LLVMValueRef value) {
  return ld_traits_of(&t->slicer, value) & LD_BY_COLUMN;
}

/* Marks the point's loop, if it has just one, of one block. */
static bool mark_only_loop(ld_emitter *e, LLVMValueRef point) {
  ld_ir_loop *only = NULL;
  int count = 0;
  LD_EACH_BLOCK (block, point) {
    ld_ir_loop *loop = ld_ir_loop_of(e->program->analyses, block);
    only = loop ? loop : only;
    count += loop != NULL;
  }
  if (count == 1)
    ld_ir_loop_mark(only, TILED);
  return count == 1;
}

/* Points that do not enter the loop go through it too, with zeros. */
static bool can_tile(tiler *t) {
  unsigned sides = 0;
  bool can = t->staged.count <= MOST_TILES && !ld_traits_of(&t->slicer, t->trips);
  LD_EACH (value, t->staged) {
    sides |= is_by_column(t, *value) ? LD_BY_COLUMN : LD_BY_ROW;
    can &= LLVMGetTypeKind(LLVMTypeOf(*value)) != LLVMStructTypeKind;
  }
  LD_EACH_INSTRUCTION (each, ld_ir_loop_header(t->slicer.loop)) {
    can &= ld_can_stage(&t->slicer, each) || LLVMIsAPHINode(each) || LLVMIsABranchInst(each) ||
           (ld_is_pure(t->emitter->program, each) && ld_is_speculatable(each) &&
            ld_opcode(each) != LLVMFDiv && !ld_is_intrinsic(each, "sqrt"));
  }
  /* The threads of a tile cannot give up one by one. */
  LD_EACH (array, t->kernel->arrays)
    can &= array->span.low != NULL;
  return can && sides == (LD_BY_ROW | LD_BY_COLUMN);
}

static LLVMValueRef tile_element(const tiler *t, LLVMBuilderRef builder, int number,
                                 LLVMValueRef index) {
  return ld_shared_element(t->emitter, builder, LD_FLAG_BYTES + (uint64_t)number * TILE_BYTES,
                           LLVMTypeOf(t->staged.items[number]), index);
}

static void read_from_tiles(tiler *t, LLVMBasicBlockRef body) {
  LLVMValueRef copy = LLVMGetFirstInstruction(body);
  LD_EACH_INSTRUCTION (original, ld_ir_loop_header(t->slicer.loop)) {
    for (int n = 0; n < t->staged.count; n++) {
      if (t->staged.items[n] != original)
        continue;
      LLVMBuilderRef builder = ld_builder_before(t->emitter, copy);
      LLVMValueRef index = LLVMGetParam(t->phases, is_by_column(t, original) ? LD_COLUMN : LD_ROW),
                   load = LLVMBuildLoad2(builder, LLVMTypeOf(copy),
                                         tile_element(t, builder, n, index), "");
      LLVMReplaceAllUsesWith(copy, ld_mark_staged(load, ld_is_factor(original)));
      LLVMDisposeBuilder(builder);
    }
    copy = LLVMGetNextInstruction(copy);
  }
}

static void move_variables_to_state(tiler *t, LLVMBuilderRef builder) {
  ld_emitter *e = t->emitter;
  ld_values all = ld_instructions_of(e->arena, t->phases), variables = {0};
  LD_LIST(LLVMTypeRef) types = {0};
  LD_EACH (each, all)
    if (LLVMIsAAllocaInst(*each)) {
      LD_PUSH(e->arena, variables, *each);
      LD_PUSH(e->arena, types, LLVMGetAllocatedType(*each));
    }
  t->state = LLVMStructTypeInContext(e->context, types.items, (unsigned)types.count, false);
  for (int n = 0; n < variables.count; n++)
    ld_replace(
        variables.items[n],
        LLVMBuildStructGEP2(builder, t->state, LLVMGetParam(t->phases, LD_STATE), (unsigned)n, ""));
}

static void return_from(const ld_emitter *e, LLVMBuilderRef builder, LLVMBasicBlockRef block) {
  LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(block));
  LLVMPositionBuilderAtEnd(builder, block);
  LLVMBuildRet(builder, LLVMConstAllOnes(e->i1));
}

/* With all its values in memory, the point can be cut on the way into the loop and round it. */
static void cut_into_phases(tiler *t) {
  ld_emitter *e = t->emitter;
  t->phases = ld_clone_privately(t->point);
  LLVMBasicBlockRef body = LLVMGetFirstBasicBlock(t->phases), start = body;
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(t->point);
       block != ld_ir_loop_header(t->slicer.loop); block = LLVMGetNextBasicBlock(block))
    body = LLVMGetNextBasicBlock(body);
  read_from_tiles(t, body);
  ld_ir_loop *loop = ld_ir_loop_of(e->program->analyses, body);
  LLVMBasicBlockRef before = ld_ir_loop_entering(loop), exit = ld_ir_loop_exit(loop);
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(body);
  unsigned back = LLVMGetSuccessor(branch, 0) != body;
  LLVMBasicBlockRef again = ld_split_edge(branch, back);
  ld_forget_function(e->program, t->phases);
  ld_run_passes(e->program->analyses, t->phases, "reg2mem");
  ld_keep_one_way(LLVMGetBasicBlockTerminator(body), back);
  LLVMBuilderRef builder =
      ld_builder_at_end(e, LLVMInsertBasicBlockInContext(e->context, start, "phase"));
  move_variables_to_state(t, builder);
  LLVMValueRef choice = LLVMBuildSwitch(builder, LLVMGetParam(t->phases, LD_PHASE), start, 2);
  LLVMAddCase(choice, ld_i64(e, STEP), body);
  LLVMAddCase(choice, ld_i64(e, LEAVE), exit);
  return_from(e, builder, before);
  return_from(e, builder, again);
  LLVMDisposeBuilder(builder);
}

static LLVMValueRef plus(const tiler *t, LLVMValueRef a, LLVMValueRef b) {
  return LLVMBuildNUWAdd(t->builder, a, b, "");
}

/* The column or the row, within the block, of one of the thread's points. */
static LLVMValueRef place_of(const tiler *t, int point, int is_row) {
  int64_t number = is_row ? point / POINTS : point % POINTS;
  return plus(t, t->own[is_row], ld_i64(t->emitter, number * THREADS));
}

static LLVMValueRef flag_at(const tiler *t, int first, LLVMValueRef index) {
  return ld_shared_element(t->emitter, t->builder, (uint64_t)first * sizeof(int32_t),
                           t->emitter->i32, index);
}

static LLVMValueRef has_flag(const tiler *t, int first, LLVMValueRef index) {
  return LLVMBuildIsNotNull(
      t->builder, LLVMBuildLoad2(t->builder, t->emitter->i32, flag_at(t, first, index), ""), "");
}

static LLVMValueRef run_phase(const tiler *t, int phase, int point, LLVMValueRef state,
                              LLVMValueRef iteration) {
  LLVMValueRef column = place_of(t, point, 0), row = place_of(t, point, 1),
               start = LLVMBuildNUWMul(t->builder, iteration, ld_i64(t->emitter, PITCH), "");
  return ld_call_point(t->builder, t->phases,
                       (LLVMValueRef[LD_POINT_PARAMETERS]){[LD_X] = plus(t, t->corner[0], column),
                                                           [LD_Y] = plus(t, t->corner[1], row),
                                                           [LD_STATE] = state,
                                                           [LD_PHASE] = ld_i64(t->emitter, phase),
                                                           [LD_ROW] = plus(t, start, row),
                                                           [LD_COLUMN] = plus(t, start, column)});
}

/* Returns a variable that says whether the point has entered the loop. */
static LLVMValueRef enter(const tiler *t, int point, LLVMValueRef state) {
  ld_emitter *e = t->emitter;
  LLVMBuilderRef builder = t->builder;
  LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)),
               is_active = ld_entry_alloca(e, function, e->i1, "active"),
               yes = LLVMConstAllOnes(e->i32);
  LLVMValueRef column = place_of(t, point, 0), row = place_of(t, point, 1);
  LLVMBuildStore(builder, LLVMConstNull(t->state), state);
  LLVMBuildStore(builder, LLVMConstNull(e->i1), is_active);
  LLVMValueRef has_column = LLVMBuildICmp(builder, LLVMIntULT, plus(t, t->corner[0], column),
                                          LD_FRAME_WORD(e, builder, extents[0]), ""),
               has_row = LLVMBuildICmp(builder, LLVMIntULT, plus(t, t->corner[1], row),
                                       LD_FRAME_WORD(e, builder, extents[1]), "");
  LLVMBasicBlockRef outside =
                        ld_start_if(e, builder, LLVMBuildAnd(builder, has_column, has_row, "")),
                    done = ld_start_if(e, builder, run_phase(t, ENTER, point, state, ld_i64(e, 0)));
  LLVMBuildStore(builder, LLVMConstAllOnes(e->i1), is_active);
  LLVMBuildStore(builder, yes, flag_at(t, ROW_FLAGS, row));
  LLVMBuildStore(builder, yes, flag_at(t, COLUMN_FLAGS, column));
  LLVMBuildStore(builder, yes, flag_at(t, ANY_FLAG, ld_i64(e, 0)));
  ld_end_if(builder, done);
  ld_end_if(builder, outside);
  return is_active;
}

/* A value of the point's, for that column and row. */
static LLVMValueRef recompute(tiler *t, LLVMValueRef value, LLVMValueRef column, LLVMValueRef row,
                              LLVMValueRef iteration) {
  ld_replica r = {t->emitter, t->builder, t->slicer.loop, iteration, .is_elsewhere = true};
  for (unsigned n = 0; n < LD_THREAD_PARAMETERS; n++)
    ld_put(t->emitter->arena, &r.copies, LLVMGetParam(t->point, n),
           n == LD_X   ? column
           : n == LD_Y ? row
                       : ld_parameter_at(t->builder, n));
  return ld_recompute(&r, value);
}

/* Is it computed from a load that the loop takes along a row of memory? */
static bool walks_along_row(tiler *t, ld_strides *strides, LLVMValueRef value, int fuel) {
  if (!fuel || !ld_is_computed_in(t->slicer.loop, value) || LLVMIsAPHINode(value))
    return false;
  if (LLVMIsALoadInst(value))
    return ld_is_side_by_side(strides, LLVMGetOperand(value, 0),
                              LLVMStoreSizeOfType(t->emitter->program->layout, LLVMTypeOf(value)),
                              false);
  for (int n = 0; n < LLVMGetNumOperands(value); n++)
    if (walks_along_row(t, strides, LLVMGetOperand(value, (unsigned)n), fuel - 1))
      return true;
  return false;
}

/* Only what some point would compute is computed; the rest of the tile is zeros. */
static void fill_tile(tiler *t, int number, LLVMValueRef first) {
  enum { FUEL = 4 };
  ld_emitter *e = t->emitter;
  LLVMBuilderRef builder = t->builder;
  LLVMValueRef value = t->staged.items[number];
  ld_strides strides = ld_strides_in(e->program, t->slicer.loop, (ld_values){0});
  bool is_along = walks_along_row(t, &strides, value, FUEL), is_row = !is_by_column(t, value);
  for (int64_t done = 0; done < (int64_t)DEPTH * SIDE; done += LD_GPU_THREADS) {
    LLVMValueRef element = plus(t, ld_parameter_at(builder, LD_THREAD), ld_i64(e, done)),
                 width = ld_i64(e, is_along ? DEPTH : SIDE),
                 near = LLVMBuildURem(builder, element, width, ""),
                 far = LLVMBuildUDiv(builder, element, width, ""), step = is_along ? near : far,
                 place = is_along ? far : near, iteration = plus(t, first, step);
    LLVMValueRef slot = tile_element(
        t, builder, number, plus(t, LLVMBuildNUWMul(builder, step, ld_i64(e, PITCH), ""), place));
    LLVMValueRef is_needed =
        LLVMBuildAnd(builder, has_flag(t, is_row ? ROW_FLAGS : COLUMN_FLAGS, place),
                     LLVMBuildICmp(builder, LLVMIntULT, iteration, t->trips, ""), "");
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder),
                      after = ld_start_if(e, builder, is_needed);
    place = plus(t, t->corner[is_row], place);
    LLVMValueRef computed = recompute(t, value, place, place, iteration);
    LLVMBasicBlockRef inside = LLVMGetInsertBlock(builder);
    ld_end_if(builder, after);
    LLVMValueRef phi = LLVMBuildPhi(builder, LLVMTypeOf(value), "");
    ld_add_incoming(phi, computed, inside);
    ld_add_incoming(phi, LLVMConstNull(LLVMTypeOf(value)), before);
    ld_mark_staged(LLVMBuildStore(builder, phi, slot), ld_is_factor(value));
  }
}

static LLVMValueRef open_loop(const tiler *t) {
  LLVMBasicBlockRef before = LLVMGetInsertBlock(t->builder),
                    header = ld_new_block(t->emitter, LLVMGetBasicBlockParent(before), "loop");
  LLVMBuildBr(t->builder, header);
  LLVMPositionBuilderAtEnd(t->builder, header);
  LLVMValueRef counter = LLVMBuildPhi(t->builder, t->emitter->i64, "at");
  ld_add_incoming(counter, ld_i64(t->emitter, 0), before);
  return counter;
}

static void close_loop(const tiler *t, LLVMValueRef counter, int stride, LLVMValueRef end) {
  LLVMBasicBlockRef header = LLVMGetInstructionParent(counter),
                    after = ld_new_block(t->emitter, LLVMGetBasicBlockParent(header), "after");
  LLVMValueRef next = plus(t, counter, ld_i64(t->emitter, stride));
  ld_add_incoming(counter, next, LLVMGetInsertBlock(t->builder));
  LLVMBuildCondBr(t->builder, LLVMBuildICmp(t->builder, LLVMIntULT, next, end, ""), header, after);
  LLVMPositionBuilderAtEnd(t->builder, after);
}

static void sweep(tiler *t, const LLVMValueRef *states) {
  ld_emitter *e = t->emitter;
  t->trips = recompute(t, t->trips, t->corner[0], t->corner[1], NULL);
  LLVMValueRef first = open_loop(t);
  for (int n = 0; n < t->staged.count; n++)
    fill_tile(t, n, first);
  ld_emit_sync(e, t->builder);
  LLVMValueRef count = ld_call_intrinsic(
      t->builder, "llvm.umin",
      (LLVMValueRef[]){LLVMBuildSub(t->builder, t->trips, first, ""), ld_i64(e, DEPTH)}, 2);
  LLVMValueRef step = open_loop(t);
  for (int point = 0; point < POINTS * POINTS; point++)
    run_phase(t, STEP, point, states[point], step);
  close_loop(t, step, 1, count);
  ld_emit_sync(e, t->builder);
  close_loop(t, first, DEPTH, t->trips);
}

static LLVMValueRef emit_thread(tiler *t) {
  ld_emitter *e = t->emitter;
  LLVMValueRef thread = ld_new_kernel_part(t->kernel, ".gpu", LD_THREAD_PARAMETERS),
               number = LLVMGetParam(thread, LD_THREAD), states[POINTS * POINTS],
               is_active[POINTS * POINTS];
  LLVMBuilderRef builder = t->builder = ld_builder_at_end(e, LLVMGetEntryBasicBlock(thread));
  t->own[0] = LLVMBuildURem(builder, number, ld_i64(e, THREADS), "");
  t->own[1] = LLVMBuildUDiv(builder, number, ld_i64(e, THREADS), "");
  for (unsigned d = 0; d < 2; d++)
    t->corner[d] = LLVMBuildNUWMul(builder, LLVMGetParam(thread, LD_X + d), ld_i64(e, SIDE), "");
  _Static_assert(LD_FLAG_BYTES == LD_GPU_THREADS * sizeof(int32_t), "each thread clears one");
  LLVMBuildStore(builder, LLVMConstNull(e->i32), flag_at(t, 0, number));
  ld_emit_sync(e, builder);
  for (int point = 0; point < POINTS * POINTS; point++) {
    states[point] = ld_entry_alloca(e, thread, t->state, "state");
    is_active[point] = enter(t, point, states[point]);
  }
  ld_emit_sync(e, builder);
  LLVMBasicBlockRef end = ld_start_if(e, builder, has_flag(t, ANY_FLAG, ld_i64(e, 0)));
  sweep(t, states);
  for (int point = 0; point < POINTS * POINTS; point++) {
    LLVMBasicBlockRef after =
        ld_start_if(e, builder, LLVMBuildLoad2(builder, e->i1, is_active[point], ""));
    run_phase(t, LEAVE, point, states[point], ld_i64(e, 0));
    ld_end_if(builder, after);
  }
  ld_end_if(builder, end);
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
  return thread;
}

LLVMValueRef ld_emit_tiled_thread(ld_kernel_builder *k, LLVMValueRef point) {
  ld_emitter *e = k->emitter;
  if (k->offload->axes.count < 2 || k->result_bytes || e->plan->nest->locals.count ||
      !mark_only_loop(e, point))
    return NULL;
  ld_marked_loop inner = ld_find_marked(e, point, TILED);
  tiler t = {k, e, point, inner.trips,
             .slicer = {e->program, inner.loop, .column = LLVMGetParam(point, LD_X),
                        .row = LLVMGetParam(point, LD_Y)}};
  if (!inner.trips)
    return NULL;
  t.staged = ld_find_staged(&t.slicer);
  if (!can_tile(&t))
    return NULL;
  cut_into_phases(&t);
  LLVMValueRef thread = emit_thread(&t);
  ld_inline_parts(k, thread);
  ld_delete_kernel_part(k, t.phases);
  k->lanes = LD_GPU_THREADS;
  k->shared_bytes = LD_FLAG_BYTES + (uint64_t)t.staged.count * TILE_BYTES;
  k->mapping = "tiled in shared memory and registers";
  return thread;
}
