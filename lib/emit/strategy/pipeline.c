/* Adds a pipeline's hooks to the loop itself:
 *
 *     progress.left = is it drawn ? 0 : many
 *     for (...) {
 *       if (--progress.left < 0) advance(...)
 *       ...
 *       if (progress.state has tasks && recall(inputs, &outputs)) go on after the work
 *       the work
 *       ...
 *     }
 *     if (progress.state) close(...)
 */
#include "emit/pipeline/pipeline.h"

#include "model/summary.h"

typedef struct {
  LLVMValueRef user;
  unsigned operand;
  int output;
} use;

typedef LD_LIST(use) uses;

static uses find_later_uses(const ld_emitter *e, const ld_pipelining *p) {
  uses all = {0};
  for (int output = 0; output < p->outputs.count; output++) {
    ld_table seen = {0};
    LD_EACH_USER (user, p->outputs.items[output]) {
      for (unsigned k = 0; !ld_get(&seen, user) && k < (unsigned)LLVMGetNumOperands(user); k++)
        if (LLVMGetOperand(user, k) == p->outputs.items[output] && ld_uses_afterwards(p, user, k))
          LD_PUSH(e->arena, all, (use){user, k, output});
      ld_put(e->arena, &seen, user, user);
    }
  }
  return all;
}

/* Returns the block that starts with it. */
static LLVMBasicBlockRef cut_before(const ld_emitter *e, LLVMValueRef instruction) {
  LLVMBasicBlockRef before = LLVMGetInstructionParent(instruction), rest = ld_split_at(instruction);
  LLVMBuilderRef builder = ld_builder_at_end(e, before);
  LLVMBuildBr(builder, rest);
  LLVMDisposeBuilder(builder);
  return rest;
}

/* Makes the work consist of whole blocks. */
static void cut_around_work(ld_stages_of_loop *s) {
  ld_emitter *e = s->emitter;
  ld_pipelining *p = &s->plan;
  LLVMBasicBlockRef header = ld_ir_loop_header(p->loop);
  LD_EACH (exit, p->exits)
    LD_PUSH(e->arena, s->targets, ld_split_edge(exit->branch, exit->way));
  LD_EACH (stop, p->stops)
    LD_PUSH(e->arena, s->targets, cut_before(e, *stop));
  LD_EACH (output, p->outputs)
    if (LLVMIsAInvokeInst(*output))
      ld_split_edge(*output, 0);
  s->entry = cut_before(e, p->entry);
  ld_forget_function(e->program, e->source);
  p->loop = ld_loop_headed_by(e->program, header);
  p->blocks = (ld_blocks){0};
  p->is_reached = (ld_table){0};
  ld_find_body(p);
}

/* Has later uses of the outputs load them from variables, which it returns. */
static LLVMValueRef *demote_outputs(const ld_stages_of_loop *s, uses later, ld_table *source) {
  ld_emitter *e = s->emitter;
  ld_values outputs = s->plan.outputs, added = {0};
  LLVMValueRef *variables = LD_NEW_ARRAY(e->arena, LLVMValueRef, outputs.count);
  ld_table loads = {0};
  for (int k = 0; k < outputs.count; k++) {
    variables[k] = ld_entry_alloca(e, e->source, LLVMTypeOf(outputs.items[k]), "output");
    LD_PUSH(e->arena, added, variables[k]);
    LD_PUSH(e->arena, added, ld_store_when_known(e, outputs.items[k], variables[k]));
  }
  LD_EACH (each, later) {
    LLVMValueRef place =
        LLVMIsAPHINode(each->user)
            ? LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(each->user, each->operand))
            : each->user;
    LLVMValueRef variable = variables[each->output], load = ld_get2(&loads, place, variable);
    if (!load) {
      LLVMBuilderRef builder = ld_builder_before(e, place);
      load = LLVMBuildLoad2(builder, LLVMGetAllocatedType(variable), variable, "");
      LLVMDisposeBuilder(builder);
      ld_put2(e->arena, &loads, place, variable, load);
      LD_PUSH(e->arena, added, load);
    }
    LLVMSetOperand(each->user, each->operand, load);
  }
  LD_EACH (each, added)
    ld_put(e->arena, source, *each, *each);
  return variables;
}

static LLVMValueRef size_of(const ld_emitter *e, LLVMTypeRef type) {
  return ld_i64(e, (int64_t)LLVMABISizeOfType(e->program->layout, type));
}

static LLVMValueRef describe(const ld_stages_of_loop *s, LLVMValueRef site, LLVMValueRef producer,
                             LLVMValueRef inputs, bool gives_notice) {
  static const struct {
    unsigned effect;
    int64_t flag;
  } NEEDS[] = {{LD_USES_HEAP, LD_RUN_ALLOCATES},
               {LD_HAS_OUTPUT, LD_RUN_PRINTS},
               {LD_RECURSES, LD_RUN_ANY_DEPTH},
               {LD_USES_LOCALE, LD_RUN_USES_LOCALE},
               {LD_ITERATES_48, LD_RUN_ITERATES_48}};
  ld_emitter *e = s->emitter;
  int64_t flags = (e->plan->forced ? LD_RUN_FORCED : 0) |
                  (s->plan.may_miss_end ? LD_RUN_AHEAD : 0) |
                  (gives_notice ? LD_RUN_GIVES_NOTICE : 0);
  for (int k = 0; k < LD_COUNT(NEEDS); k++)
    flags |= s->plan.effects & NEEDS[k].effect ? NEEDS[k].flag : 0;
  LLVMValueRef fields[] = {site,
                           producer,
                           s->work,
                           s->replay ? s->replay : LLVMConstNull(e->pointer),
                           size_of(e, LLVMGetAllocatedType(inputs)),
                           size_of(e, s->outputs),
                           ld_i64(e, s->windows),
                           ld_i64(e, flags)};
  _Static_assert(LD_COUNT(fields) * sizeof(int64_t) == sizeof(ld_pipeline), "they are its fields");
  LLVMValueRef value = LLVMConstStructInContext(e->context, fields, LD_COUNT(fields), false);
  LLVMValueRef global = LLVMAddGlobal(e->output->module, LLVMTypeOf(value),
                                      ld_format(e->arena, "%s.pipeline", e->name));
  LLVMSetInitializer(global, value);
  LLVMSetGlobalConstant(global, true);
  LLVMSetLinkage(global, LLVMInternalLinkage);
  return global;
}

/* The fields that the loop looks at are in variables of their own, and so in registers. */
static void copy_progress(const ld_emitter *e, LLVMBuilderRef builder,
                          const ld_progress_variables *v, bool to_runtime) {
  const LLVMValueRef variables[] = {v->left, v->state};
  const int64_t offsets[] = {offsetof(ld_progress, left), offsetof(ld_progress, state)};
  for (int k = 0; k < LD_COUNT(variables); k++) {
    LLVMValueRef field =
        LLVMBuildGEP2(builder, e->i8, v->whole, (LLVMValueRef[]){ld_i64(e, offsets[k])}, 1, "");
    LLVMBuildStore(builder, LLVMBuildLoad2(builder, e->i64, to_runtime ? variables[k] : field, ""),
                   to_runtime ? field : variables[k]);
  }
}

static LLVMValueRef call_with_progress(const ld_emitter *e, LLVMBuilderRef builder,
                                       const ld_progress_variables *v, const char *name,
                                       LLVMTypeRef result, LLVMValueRef *arguments, int count) {
  copy_progress(e, builder, v, true);
  LLVMValueRef call = ld_call_runtime(e, builder, name, result, arguments, count);
  ld_keep_registers(call);
  copy_progress(e, builder, v, false);
  return call;
}

LLVMValueRef ld_emit_has_tasks(const ld_emitter *e, LLVMBuilderRef builder,
                               const ld_progress_variables *progress) {
  LLVMValueRef state = LLVMBuildLoad2(builder, e->i64, progress->state, "");
  return LLVMBuildICmp(builder, LLVMIntUGE, state, ld_i64(e, LD_HAS_TASKS), "");
}

/* Moves all from `instruction` on to the block `rest`, and goes on in its place. */
static LLVMBuilderRef builder_for_hook(const ld_emitter *e, LLVMValueRef instruction,
                                       LLVMBasicBlockRef *rest) {
  LLVMBasicBlockRef before = LLVMGetInstructionParent(instruction);
  *rest = ld_split_at(instruction);
  LLVMBuilderRef builder = ld_builder_at_end(e, before);
  LLVMMetadataRef location = e->plan->nest->place.location;
  LLVMSetCurrentDebugLocation2(builder, location ? location : ld_no_line(e));
  return builder;
}

/* Returns the variable for the inputs. */
static LLVMValueRef add_recall(const ld_stages_of_loop *s, const ld_progress_variables *progress,
                               const LLVMValueRef *variables) {
  ld_emitter *e = s->emitter;
  LLVMBasicBlockRef work;
  LLVMBuilderRef builder = builder_for_hook(e, LLVMGetFirstInstruction(s->entry), &work);
  ld_branch_off(e, builder, ld_emit_has_tasks(e, builder, progress), "loopdep.recall", work);
  LLVMValueRef inputs = ld_pack_values(e, builder, s->inputs, true),
               outputs = ld_entry_alloca(e, e->source, s->outputs, "outputs");
  LLVMValueRef has_task = call_with_progress(e, builder, progress, "recall", e->i1,
                                             (LLVMValueRef[]){progress->whole, inputs, outputs}, 3);
  LLVMBasicBlockRef done = LLVMInsertBasicBlockInContext(e->context, work, "loopdep.done");
  LLVMBuildCondBr(builder, has_task, done, work);
  LLVMPositionBuilderAtEnd(builder, done);
  for (int k = 0; k < s->plan.outputs.count; k++)
    LLVMBuildStore(
        builder,
        LLVMBuildLoad2(builder, LLVMGetAllocatedType(variables[k]),
                       LLVMBuildStructGEP2(builder, s->outputs, outputs, (unsigned)k + 1, ""), ""),
        variables[k]);
  LLVMValueRef choice = LLVMBuildSwitch(builder, LLVMBuildLoad2(builder, e->i32, outputs, ""),
                                        s->targets.items[0], (unsigned)s->targets.count);
  for (int k = 1; k < s->targets.count; k++)
    LLVMAddCase(choice, LLVMConstInt(e->i32, (unsigned)k, false), s->targets.items[k]);
  LLVMDisposeBuilder(builder);
  return inputs;
}

static void add_advance(ld_emitter *e, LLVMBasicBlockRef header, LLVMValueRef pipeline,
                        const ld_progress_variables *progress, LLVMValueRef producer) {
  LLVMBasicBlockRef rest;
  LLVMBuilderRef builder = builder_for_hook(e, ld_first_non_phi(header), &rest);
  LLVMValueRef left = LLVMBuildAdd(builder, LLVMBuildLoad2(builder, e->i64, progress->left, ""),
                                   ld_i64(e, -1), "left");
  LLVMBuildStore(builder, left, progress->left);
  ld_branch_off(e, builder, LLVMBuildICmp(builder, LLVMIntSLT, left, ld_i64(e, 0), ""),
                "loopdep.advance", rest);
  LLVMValueRef arguments[] = {pipeline, progress->whole,
                              ld_close_over_context(e, producer, builder)};
  call_with_progress(e, builder, progress, "advance", NULL, arguments, LD_COUNT(arguments));
  LLVMBuildBr(builder, rest);
  LLVMDisposeBuilder(builder);
}

static void add_start(const ld_emitter *e, LLVMBasicBlockRef before, LLVMValueRef site,
                      const ld_progress_variables *progress, const ld_timer *timer) {
  LLVMBuilderRef first = ld_builder_before(e, LLVMGetNextInstruction(progress->state));
  LLVMBuildStore(first, ld_i64(e, 0), progress->state);
  LLVMDisposeBuilder(first);
  LLVMBasicBlockRef rest;
  LLVMBuilderRef builder = builder_for_hook(e, LLVMGetBasicBlockTerminator(before), &rest);
  LLVMValueRef is_drawn = e->plan->forced ? LLVMConstAllOnes(e->i1) : ld_emit_lot(e, builder, site);
  LLVMBuildStore(
      builder,
      LLVMBuildSelect(builder, is_drawn, ld_i64(e, 0), ld_i64(e, LD_UNWATCHED_ITERATIONS), ""),
      progress->left);
  LLVMBuildStore(builder, ld_i64(e, 0), progress->state);
  ld_branch_off(e, builder, ld_emit_is_counting(e, builder), "loopdep.start", rest);
  ld_start_timer(e, timer, builder);
  LLVMBuildBr(builder, rest);
  LLVMDisposeBuilder(builder);
}

static void add_close(const ld_emitter *e, LLVMBasicBlockRef exit, LLVMValueRef pipeline,
                      const ld_progress_variables *progress) {
  LLVMBuilderRef place = ld_builder_in(e, exit);
  LLVMValueRef state = LLVMBuildLoad2(place, e->i64, progress->state, "");
  LLVMDisposeBuilder(place);
  LLVMBasicBlockRef rest;
  LLVMBuilderRef builder = builder_for_hook(e, LLVMGetNextInstruction(state), &rest);
  ld_branch_off(e, builder, LLVMBuildIsNotNull(builder, state, ""), "loopdep.close", rest);
  call_with_progress(e, builder, progress, "close", NULL,
                     (LLVMValueRef[]){pipeline, progress->whole}, 2);
  LLVMBuildBr(builder, rest);
  LLVMDisposeBuilder(builder);
}

void ld_emit_pipeline(ld_output *output, ld_program *program, const ld_plan *plan, ld_table *source,
                      const char *name) {
  ld_emitter e = ld_emitter_for(output, program->arena);
  ld_stages_of_loop s = {&e, .plan = *(const ld_pipelining *)plan->details};
  LLVMBasicBlockRef header = ld_ir_loop_header(s.plan.loop);
  e.program = program;
  e.plan = plan;
  e.name = name;
  e.source = LLVMGetBasicBlockParent(header);
  uses later = find_later_uses(&e, &s.plan);
  cut_around_work(&s);
  ld_ir_loop_mark(s.plan.loop, LD_DONE);
  ld_emit_work(&s);
  LLVMValueRef producer = ld_emit_producer(&s), site = ld_new_site(&e);
  const ld_progress_variables *progress = &(ld_progress_variables){
      ld_entry_alloca(&e, e.source, LLVMArrayType2(e.i64, sizeof(ld_progress) / sizeof(int64_t)),
                      "progress"),
      ld_entry_alloca(&e, e.source, e.i64, "left"), ld_entry_alloca(&e, e.source, e.i64, "state")};
  LLVMBasicBlockRef before = ld_ir_loop_entering(s.plan.loop);
  ld_blocks exits = ld_exits_of(program, s.plan.loop);
  const LLVMValueRef *variables = demote_outputs(&s, later, source);
  bool gives_notice = ld_add_notices(&s, progress);
  ld_timer timer = ld_new_timer(&e, s.plan.loop, ld_plan_summary(e.arena, e.plan), false);
  ld_stop_timer(&e, &timer, s.plan.loop, NULL);

  LLVMValueRef inputs = add_recall(&s, progress, variables);
  LLVMValueRef pipeline = describe(&s, site, producer, inputs, gives_notice);
  add_advance(&e, header, pipeline, progress, producer);
  ld_tame(&(ld_tamer){&e, &ld_producer_rules, .body = producer});
  add_start(&e, before, site, progress, &timer);
  LD_EACH (exit, exits)
    add_close(&e, *exit, pipeline, progress);
  ld_forget_function(program, e.source);
}
