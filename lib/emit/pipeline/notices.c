/* While there are tasks, the loop says what it is about to change (runtime/footprint.h). */
#include "emit/pipeline/pipeline.h"

#include "ir/library.h"
#include "model/hazards.h"
#include "model/summary.h"

enum { MOST_NOTICES = 24 };

typedef struct {
  LLVMValueRef before;
  bool writes; /* The bytes that `before` stores to, or fills. */
  ld_notice_kind kind;
  LLVMValueRef stream;
} notice;

typedef LD_LIST(notice) notices;

static notice notice_of_call(const ld_emitter *e, LLVMValueRef call) {
  const ld_libcall *listed = ld_libcall_of(call);
  LLVMValueRef stream = ld_argument(call, listed->stream), callee = ld_callee_of(call);
  if (ld_is_marker(call) || ld_only_reads(call))
    return (notice){0};
  if (listed->role == LD_FREES ||
      (listed->role == LD_ALLOCATES && !listed->data && !listed->clears))
    return (notice){call, .kind = listed->role == LD_FREES ? LD_WILL_FREE : LD_WILL_ALLOCATE};
  if (listed->role == LD_PRINTS && listed->channel <= LD_TO_OSTREAM &&
      (!listed->format || ld_can_print_later(call)))
    return (notice){call, false,
                    listed->channel == LD_TO_OSTREAM ? LD_WILL_USE_OSTREAM : LD_WILL_USE_FILE,
                    stream};
  if ((listed->input == LD_GETS || listed->input == LD_GETS_LINE) && stream)
    return (notice){call, listed->data, LD_WILL_USE_FILE, stream};
  if (ld_is_defined_here(callee) && ld_is_preemptible(callee))
    return (notice){call, .kind = LD_WILL_DO_ANYTHING};
  ld_summary summary = ld_summary_of_instruction(e->program, call);
  bool is_harmless =
      !summary.obstacle && !summary.writes &&
      !(summary.effects & (LD_USES_HEAP | LD_HAS_OUTPUT | LD_MAY_EXIT | LD_DISPATCHES));
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++)
    is_harmless &= !ld_is_pointer(LLVMGetOperand(call, k));
  return is_harmless && !ld_is_defined_here(callee) ? (notice){0}
                                                    : (notice){call, .kind = LD_WILL_DO_ANYTHING};
}

/* Of generated code, only the versions of inner loops write the program's memory. */
static notice notice_of(const ld_stages_of_loop *s, LLVMValueRef instruction) {
  bool has_result = LLVMGetTypeKind(LLVMTypeOf(instruction)) != LLVMVoidTypeKind;
  if (!ld_is_source(&s->plan, instruction))
    return ld_is_marked_call(instruction, LD_STAND_IN) && has_result
               ? (notice){instruction, .kind = LD_WILL_DO_ANYTHING}
               : (notice){0};
  if (ld_hazard_of(instruction).reason && !LLVMIsAPHINode(instruction) &&
      (!LLVMIsALoadInst(instruction) || !ld_is_plain_access(instruction)))
    return (notice){instruction, .kind = LD_WILL_DO_ANYTHING};
  if (LLVMIsAStoreInst(instruction) || LLVMIsAMemIntrinsic(instruction))
    return (notice){instruction, .writes = true};
  return ld_is_call(instruction) ? notice_of_call(s->emitter, instruction) : (notice){0};
}

static ld_notice_kind kind_of_loop(const ld_stages_of_loop *s, ld_ir_loop *loop) {
  ld_blocks blocks = ld_blocks_of(s->emitter->program, loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (notice_of(s, instruction).kind != LD_WILL_ONLY_WRITE)
        return LD_WILL_DO_ANYTHING;
  return LD_WILL_WRITE_ANYWHERE;
}

/* One serves for a whole inner loop. False if they are not worth having. */
static bool find_notices(const ld_stages_of_loop *s, notices *all) {
  ld_program *program = s->emitter->program;
  ld_blocks blocks = ld_blocks_of(program, s->plan.loop);
  ld_table has_notice = {0};
  LD_EACH (block, blocks) {
    ld_ir_loop *inner = NULL;
    for (ld_ir_loop *loop = ld_ir_loop_of(program->analyses, *block); loop != s->plan.loop;
         loop = ld_ir_loop_parent(loop))
      inner = loop;
    LD_EACH_INSTRUCTION (instruction, *block) {
      notice own = ld_get(&s->is_work, inner ? ld_ir_loop_header(inner) : *block) ||
                           (inner && ld_get(&has_notice, inner))
                       ? (notice){0}
                       : notice_of(s, instruction);
      if (!own.before)
        continue;
      if (inner && !ld_ir_loop_entering(inner))
        return false;
      if (inner) {
        ld_put(program->arena, &has_notice, inner, inner);
        own = (notice){LLVMGetBasicBlockTerminator(ld_ir_loop_entering(inner)),
                       .kind = kind_of_loop(s, inner)};
      }
      if (own.kind == LD_WILL_DO_ANYTHING &&
          ld_dominates(program->analyses, LLVMGetInstructionParent(own.before),
                       ld_ir_loop_latch(s->plan.loop)))
        return false;
      LD_PUSH(program->arena, *all, own);
    }
  }
  return all->count <= MOST_NOTICES;
}

bool ld_add_notices(const ld_stages_of_loop *s, const ld_progress_variables *progress) {
  ld_emitter *e = s->emitter;
  notices all = {0};
  if (!find_notices(s, &all))
    return false;
  LD_EACH (each, all) {
    LLVMValueRef at = each->before, null = LLVMConstNull(e->pointer);
    const ld_libcall *listed = ld_libcall_of(at);
    LLVMValueRef bytes = each->writes ? ld_bytes_of(e, at) : ld_i64(e, 0);
    LLVMBuilderRef builder = ld_builder_before(e, at);
    LLVMValueRef arguments[] = {progress->whole, ld_i64(e, each->kind),
                                each->stream ? each->stream : null,
                                !each->writes  ? null
                                : listed->data ? ld_argument(at, listed->data)
                                               : LLVMGetOperand(at, ld_address_operand(at, true)),
                                LLVMBuildZExtOrBitCast(builder, bytes, e->i64, "")};
    ld_add_hook(e, builder, ld_emit_has_tasks(e, builder, progress), "notice", arguments,
                LD_COUNT(arguments));
    LLVMDisposeBuilder(builder);
  }
  return true;
}
