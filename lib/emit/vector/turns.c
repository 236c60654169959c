/* What lanes do one after the other: updates of an array, and calls that have no vector form. Those
 * have the bits of the scalar loop, and the processor overlaps them as none waits for another.
 *
 * That changes their order. So errno is kept at 0, and what a call leaves there goes to its lane
 * until the strip ends. */
#include "emit/vector/loop.h"

#include <errno.h>

static const char LANE_ERRORS, LAST_ERROR, NEGATIVE, SPILLED, RESULTS;

static LLVMTypeRef lanes_of(const ld_widener *w, LLVMTypeRef type) {
  return LLVMVectorType(type, w->lanes);
}

static LLVMValueRef lane_errors(ld_widener *w) {
  return ld_variable_for(w, w, &LANE_ERRORS, lanes_of(w, w->emitter->i32));
}

static LLVMValueRef last_error(ld_widener *w) {
  return ld_variable_for(w, w, &LAST_ERROR, w->emitter->i32);
}

/* The lanes in which a square root has failed, where nothing else can. */
static LLVMValueRef negative(ld_widener *w) {
  return ld_variable_for(w, w, &NEGATIVE, lanes_of(w, w->emitter->i1));
}

static void clear(const ld_widener *w, LLVMValueRef variable) {
  LLVMBuildStore(w->builder, LLVMConstNull(LLVMGetAllocatedType(variable)), variable);
}

static LLVMValueRef find_errno(const ld_widener *w) {
  return ld_call_named(w->emitter, w->builder, "__errno_location", w->emitter->pointer, NULL, 0);
}

/* With no type tag, and volatile: LLVM need not know that the calls write just this. */
static LLVMValueRef read_errno(const ld_widener *w) {
  LLVMValueRef error = LLVMBuildLoad2(w->builder, w->emitter->i32, w->error, "errno");
  LLVMSetVolatile(error, true);
  return error;
}

static void write_errno(const ld_widener *w, LLVMValueRef error) {
  LLVMSetVolatile(LLVMBuildStore(w->builder, error, w->error), true);
}

static bool sets_errno(const ld_widener *w, LLVMValueRef instruction) {
  return LLVMIsACallInst(instruction) && !ld_is_check(instruction) &&
         ld_effects_of(w->emitter->program->analyses, instruction).writes_errno;
}

/* Goes on in a block that seldom runs, and returns the one that is to follow it. */
static LLVMBasicBlockRef begin_rare(const ld_widener *w, LLVMValueRef condition) {
  LLVMBasicBlockRef after = ld_new_block(w->emitter, w->function, "after");
  ld_branch_off(w->emitter, w->builder, condition, "error", after);
  return after;
}

static void end_rare(const ld_widener *w, LLVMBasicBlockRef after) {
  LLVMBuildBr(w->builder, after);
  LLVMPositionBuilderAtEnd(w->builder, after);
}

static void set_errors(ld_widener *w, LLVMValueRef lanes, LLVMValueRef error) {
  LLVMBuildStore(w->builder,
                 LLVMBuildSelect(w->builder, lanes, ld_splat(w, error),
                                 ld_read_variable(w, lane_errors(w)), ""),
                 lane_errors(w));
}

/* After a call for that lane, or if it is NULL for all that run. */
static void take_errno(ld_widener *w, LLVMValueRef lane) {
  LLVMValueRef error = read_errno(w);
  LLVMBasicBlockRef after = begin_rare(w, LLVMBuildIsNotNull(w->builder, error, ""));
  if (lane)
    LLVMBuildStore(w->builder, error,
                   LLVMBuildGEP2(w->builder, w->emitter->i32, lane_errors(w), &lane, 1, ""));
  else
    set_errors(w, ld_current_mask(w), error);
  write_errno(w, LLVMConstNull(w->emitter->i32));
  end_rare(w, after);
}

void ld_note_negative(ld_widener *w, LLVMValueRef lanes) {
  if (w->error) {
    LLVMBasicBlockRef after = begin_rare(w, ld_any_lane(w, lanes));
    set_errors(w, lanes, LLVMConstInt(w->emitter->i32, EDOM, false));
    end_rare(w, after);
    return;
  }
  LLVMBuildStore(w->builder, LLVMBuildOr(w->builder, ld_read_variable(w, negative(w)), lanes, ""),
                 negative(w));
}

void ld_start_errors(ld_widener *w) {
  ld_program *program = w->emitter->program;
  ld_blocks blocks = ld_blocks_of(program, w->form->strides.divergence->loop);
  clear(w, negative(w));
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (call, *block)
      if (!w->error && sets_errno(w, call) && !ld_is_checked_root(program, call))
        w->error = find_errno(w);
  if (!w->error)
    return;
  clear(w, lane_errors(w));
  LLVMBuildStore(w->builder, read_errno(w), last_error(w));
  write_errno(w, LLVMConstNull(w->emitter->i32));
}

typedef struct {
  LLVMBasicBlockRef header, after;
  LLVMValueRef left, lane;
} lane_loop;

/* Over the lanes of the mask, in order. */
static lane_loop begin_lanes(const ld_widener *w, LLVMValueRef mask) {
  ld_emitter *e = w->emitter;
  LLVMValueRef bits = LLVMBuildZExt(
      w->builder,
      LLVMBuildBitCast(w->builder, mask, LLVMIntTypeInContext(e->context, w->lanes), ""), e->i64,
      "");
  LLVMBasicBlockRef before = LLVMGetInsertBlock(w->builder);
  lane_loop l = {ld_new_block(e, w->function, "lane"), ld_new_block(e, w->function, "lanes.done")};
  LLVMBuildCondBr(w->builder, LLVMBuildIsNotNull(w->builder, bits, ""), l.header, l.after);
  LLVMPositionBuilderAtEnd(w->builder, l.header);
  l.left = LLVMBuildPhi(w->builder, e->i64, "left");
  ld_add_incoming(l.left, bits, before);
  l.lane = ld_call_intrinsic(w->builder, "llvm.cttz",
                             (LLVMValueRef[]){l.left, LLVMConstAllOnes(e->i1)}, 2);
  return l;
}

static void end_lanes(const ld_widener *w, lane_loop l) {
  LLVMValueRef left = LLVMBuildAnd(w->builder, l.left,
                                   LLVMBuildSub(w->builder, l.left, ld_i64(w->emitter, 1), ""), "");
  ld_add_incoming(l.left, left, LLVMGetInsertBlock(w->builder));
  ld_mark_final(
      LLVMBuildCondBr(w->builder, LLVMBuildIsNotNull(w->builder, left, ""), l.header, l.after));
  LLVMPositionBuilderAtEnd(w->builder, l.after);
}

static LLVMTypeRef element_type(LLVMValueRef variable) {
  return LLVMGetElementType(LLVMGetAllocatedType(variable));
}

static LLVMValueRef place_in(const ld_widener *w, LLVMValueRef variable, lane_loop l) {
  return LLVMBuildGEP2(w->builder, element_type(variable), variable, &l.lane, 1, "");
}

static LLVMValueRef read_lane(const ld_widener *w, LLVMValueRef variable, lane_loop l) {
  return LLVMBuildLoad2(w->builder, element_type(variable), place_in(w, variable, l), "");
}

void ld_collect_errors(ld_widener *w) {
  if (!w->error)
    return;
  lane_loop l =
      begin_lanes(w, LLVMBuildIsNotNull(w->builder, ld_read_variable(w, lane_errors(w)), ""));
  LLVMBuildStore(w->builder, read_lane(w, lane_errors(w), l), last_error(w));
  end_lanes(w, l);
  clear(w, lane_errors(w));
}

void ld_end_errors(ld_widener *w) {
  ld_emitter *e = w->emitter;
  if (w->error) {
    write_errno(w, ld_read_variable(w, last_error(w)));
    return;
  }
  LLVMBasicBlockRef after = begin_rare(w, ld_any_lane(w, ld_read_variable(w, negative(w))));
  LLVMBuildStore(w->builder, LLVMConstInt(e->i32, EDOM, false), find_errno(w));
  end_rare(w, after);
}

LLVMValueRef ld_run_once(ld_widener *w, LLVMValueRef instruction, const LLVMValueRef *operands) {
  LLVMValueRef result = ld_clone_with(w, instruction, operands, false);
  if (w->error && sets_errno(w, instruction))
    take_errno(w, NULL);
  return result;
}

/* Vectors of conditions have no place in memory for each lane. */
static bool is_condition(const ld_widener *w, LLVMValueRef value) {
  return LLVMTypeOf(value) == w->emitter->i1;
}

static void spill_operands(ld_widener *w, ld_values instructions, ld_table *buffers) {
  LD_EACH (instruction, instructions)
    for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(*instruction); k++) {
      LLVMValueRef operand = LLVMGetOperand(*instruction, k);
      if (ld_values_contain(instructions, operand) || is_condition(w, operand) ||
          !ld_varies(w->form->strides.divergence, operand))
        continue;
      LLVMValueRef buffer = ld_variable_for(w, operand, &SPILLED, lanes_of(w, LLVMTypeOf(operand)));
      LLVMBuildStore(w->builder, ld_all_lanes(w, operand), buffer);
      ld_put(w->emitter->arena, buffers, operand, buffer);
    }
}

static LLVMValueRef operand_in(ld_widener *w, lane_loop l, const ld_table *buffers,
                               LLVMValueRef operand) {
  if (!ld_varies(w->form->strides.divergence, operand))
    return ld_first_lane(w, operand);
  return is_condition(w, operand)
             ? LLVMBuildExtractElement(w->builder, ld_all_lanes(w, operand), l.lane, "")
             : read_lane(w, ld_get(buffers, operand), l);
}

LLVMValueRef ld_run_by_lane(ld_widener *w, ld_values instructions) {
  LLVMValueRef last = instructions.items[instructions.count - 1];
  ld_table buffers = {0}, copies = {0};
  spill_operands(w, instructions, &buffers);
  LLVMValueRef results = LLVMIsAStoreInst(last)
                             ? NULL
                             : ld_variable_for(w, last, &RESULTS, lanes_of(w, LLVMTypeOf(last)));
  /* Idle lanes get NaNs, as from any other arithmetic. */
  if (results && w->mask)
    LLVMBuildStore(w->builder, LLVMConstAllOnes(LLVMGetAllocatedType(results)), results);
  lane_loop l = begin_lanes(w, ld_current_mask(w));
  LD_EACH (instruction, instructions) {
    unsigned count = (unsigned)LLVMGetNumOperands(*instruction);
    LLVMValueRef *operands = LD_NEW_ARRAY(w->emitter->arena, LLVMValueRef, count);
    for (unsigned k = 0; k < count; k++) {
      LLVMValueRef operand = LLVMGetOperand(*instruction, k);
      operands[k] =
          ld_get(&copies, operand) ? ld_get(&copies, operand) : operand_in(w, l, &buffers, operand);
    }
    ld_put(w->emitter->arena, &copies, *instruction,
           ld_clone_with(w, *instruction, operands, false));
  }
  if (results)
    LLVMBuildStore(w->builder, ld_get(&copies, last), place_in(w, results, l));
  if (sets_errno(w, last))
    take_errno(w, l.lane);
  end_lanes(w, l);
  return results ? ld_read_variable(w, results) : NULL;
}
