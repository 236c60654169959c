/* A load that every iteration of the loop around repeats, as that of x[p][d] when each lane
 * compares its point p with all centres. The first pass gathers the lanes' elements into a
 * transposed copy, and the others load whole vectors from there.
 *
 * Likewise a load that its own loop repeats under a condition, as that of x[i] behind
 * `if (j == i) continue`. Each lane makes it when it first gets there. */
#include "emit/vector/loop.h"

enum { COPY_BYTES = 32 << 10 };

static const char COPY, NEXT, FILLED, LOADED;

static LLVMValueRef count_of(ld_widener *w, LLVMValueRef load, const char *role) {
  return ld_variable_for(w, load, role, w->emitter->i64);
}

/* Of the lanes that have made a steady load. */
static LLVMValueRef loaded_lanes(ld_widener *w, LLVMValueRef load) {
  return ld_variable_for(w, load, &LOADED, LLVMVectorType(w->emitter->i1, w->lanes));
}

void ld_restart_copies(ld_widener *w, ld_ir_loop *loop) {
  ld_program *program = w->emitter->program;
  LD_EACH (load, w->form->steady)
    if (loop == ld_ir_loop_of(program->analyses, LLVMGetInstructionParent(*load))) {
      LLVMTypeRef type = LLVMVectorType(LLVMTypeOf(*load), w->lanes);
      LLVMBuildStore(w->builder, LLVMConstNull(type), ld_variable_for(w, *load, &COPY, type));
      LLVMBuildStore(w->builder, LLVMConstNull(LLVMVectorType(w->emitter->i1, w->lanes)),
                     loaded_lanes(w, *load));
    }
  LD_EACH (load, w->form->repeated) {
    ld_ir_loop *own = ld_ir_loop_of(program->analyses, LLVMGetInstructionParent(*load));
    if (loop == own || loop == ld_ir_loop_parent(own))
      LLVMBuildStore(w->builder, ld_i64(w->emitter, 0),
                     count_of(w, *load, loop == own ? &NEXT : &FILLED));
  }
}

static LLVMValueRef at_most(const ld_widener *w, LLVMValueRef value, int64_t limit) {
  return ld_call_intrinsic(w->builder, "llvm.umin",
                           (LLVMValueRef[]){value, ld_i64(w->emitter, limit)}, 2);
}

LLVMValueRef ld_load_once(ld_widener *w, LLVMValueRef load, ld_gatherer *gather) {
  ld_emitter *e = w->emitter;
  LLVMTypeRef type = LLVMVectorType(LLVMTypeOf(load), w->lanes);
  int64_t room = COPY_BYTES / (int64_t)LLVMABISizeOfType(e->program->layout, type);
  /* What finds no room goes to one more element, which is never read. */
  LLVMTypeRef buffer = LLVMArrayType2(type, (uint64_t)room + 1);
  LLVMValueRef copy = ld_variable_for(w, load, &COPY, buffer);
  e->packed_bytes += LLVMABISizeOfType(e->program->layout, buffer);
  LLVMValueRef at = ld_read_variable(w, count_of(w, load, &NEXT)),
               next = LLVMBuildNUWAdd(w->builder, at, ld_i64(e, 1), "");
  LLVMBuildStore(w->builder, next, count_of(w, load, &NEXT));
  LLVMBasicBlockRef ways[] = {ld_new_block(e, w->function, "copied"),
                              ld_new_block(e, w->function, "gather")},
                    after = ld_new_block(e, w->function, "loaded");
  LLVMValueRef is_copied = LLVMBuildICmp(w->builder, LLVMIntULT, at,
                                         ld_read_variable(w, count_of(w, load, &FILLED)), "");
  ld_set_odds(e, LLVMBuildCondBr(w->builder, is_copied, ways[0], ways[1]), true);

  LLVMValueRef values[2];
  LLVMPositionBuilderAtEnd(w->builder, ways[0]);
  values[0] =
      LLVMBuildLoad2(w->builder, type, LLVMBuildGEP2(w->builder, type, copy, &at, 1, ""), "");
  LLVMBuildBr(w->builder, after);

  LLVMPositionBuilderAtEnd(w->builder, ways[1]);
  values[1] = gather(w, load);
  LLVMValueRef slot = at_most(w, at, room);
  LLVMBuildStore(w->builder, values[1], LLVMBuildGEP2(w->builder, type, copy, &slot, 1, ""));
  LLVMBuildStore(w->builder, at_most(w, next, room), count_of(w, load, &FILLED));
  ways[1] = LLVMGetInsertBlock(w->builder);
  LLVMBuildBr(w->builder, after);

  LLVMPositionBuilderAtEnd(w->builder, after);
  LLVMValueRef result = LLVMBuildPhi(w->builder, type, "");
  LLVMAddIncoming(result, values, ways, 2);
  return result;
}

LLVMValueRef ld_load_steadily(ld_widener *w, LLVMValueRef load, ld_gatherer *gather) {
  ld_emitter *e = w->emitter;
  LLVMValueRef copy = ld_variable_for(w, load, &COPY, LLVMVectorType(LLVMTypeOf(load), w->lanes));
  LLVMValueRef mask = ld_current_mask(w), loaded = ld_read_variable(w, loaded_lanes(w, load));
  LLVMValueRef lacking = LLVMBuildAnd(w->builder, mask, LLVMBuildNot(w->builder, loaded, ""), "");
  LLVMBasicBlockRef first = ld_new_block(e, w->function, "gather"),
                    after = ld_new_block(e, w->function, "loaded");
  ld_set_odds(e, LLVMBuildCondBr(w->builder, ld_any_lane(w, lacking), first, after), false);
  LLVMPositionBuilderAtEnd(w->builder, first);
  LLVMValueRef fresh = gather(w, load);
  LLVMBuildStore(w->builder,
                 LLVMBuildSelect(w->builder, mask, fresh, ld_read_variable(w, copy), ""), copy);
  LLVMBuildStore(w->builder, LLVMBuildOr(w->builder, loaded, mask, ""), loaded_lanes(w, load));
  LLVMBuildBr(w->builder, after);
  LLVMPositionBuilderAtEnd(w->builder, after);
  return ld_read_variable(w, copy);
}
