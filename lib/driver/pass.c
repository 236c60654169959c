/* The transforming pass. It works on a clone of each function, so that one with nothing to
 * transform is left exactly as it was. Clones replace their originals only at the very end, since a
 * loop's model includes the code of its callees. */
#include "driver/clauses.h"
#include "driver/driver.h"
#include "emit/targets.h"

#include "emit/emit.h"
#include "ir/checks.h"
#include "ir/names.h"
#include "ir/pragmas.h"
#include "model/canonical.h"
#include "model/lift.h"

bool ld_has_own_loops(LLVMValueRef function) {
  return !LLVMIsDeclaration(function) &&
         LLVMGetLinkage(function) != LLVMAvailableExternallyLinkage &&
         !ld_has_attribute(function, LD_DONE) && ld_has_cycle(function);
}

static ld_refusal check_function(LLVMValueRef function, const ld_options *options) {
  static const char *const sanitizers[] = {
      "sanitize_address", "sanitize_hwaddress", "sanitize_memory",   "sanitize_thread",
      "sanitize_memtag",  "sanitize_type",      "sanitize_realtime", "sanitize_numerical_stability",
      "safestack"};
  if (options->unoptimized || ld_has_attribute(function, "optnone"))
    return (ld_refusal){.reason = LD_UNOPTIMIZED,
                        .obstacle = "its function is not being optimized"};
  if (!ld_runtime_for(LLVMGetGlobalParent(function)))
    return (ld_refusal){.reason = LD_TARGET, .obstacle = "loopdep has no runtime for this target"};
  if (ld_is_freestanding(function))
    return (ld_refusal){.reason = LD_FREESTANDING,
                        .obstacle = "it is freestanding code, and threads need a C library"};
  if (ld_has_attribute(function, "minsize"))
    return (ld_refusal){.reason = LD_SMALLEST_CODE,
                        .obstacle = "its function is compiled for the least size"};
  for (int k = 0; k < LD_COUNT(sanitizers); k++)
    if (ld_has_attribute(function, sanitizers[k]))
      return (ld_refusal){.reason = LD_SANITIZER,
                          .obstacle = "its function is compiled with a sanitizer"};
  if (ld_takes_label_address(function) || ld_has_attribute(function, "presplitcoroutine"))
    return (ld_refusal){.reason = LD_CONTROL_FLOW,
                        .obstacle = "its function has computed gotos or is a coroutine"};
  return (ld_refusal){0};
}

typedef struct {
  const ld_options *options;
  const ld_profile *profile;
  ld_module module;
  ld_outputs outputs;
  bool wants_remarks, wants_files;
  int changes; /* Under -loopdep-bisect, those that have been listed. */
  ld_output output;
  ld_table offloading;
  ld_recursions recursions;
} transformer;

static void bisect(transformer *t, ld_job *job, ld_plan *plan) {
  if (t->options->bisect < 0 || plan->refusal.reason)
    return;
  bool is_made = ++t->changes <= t->options->bisect;
  ld_place place = plan->nest->place;
  fprintf(stderr, "loopdep: bisect: %s change %d, in '%s'%s\n", is_made ? "making" : "NOT making",
          t->changes, ld_function_name(&job->program, job->original),
          place.line ? ld_format(&job->arena, " at %s:%u", place.file, place.line) : "");
  if (!is_made)
    plan->refusal =
        (ld_refusal){.reason = LD_BISECTED, .obstacle = "it is past the limit of the bisection"};
}

static const char *name_for(ld_job *job, const ld_plan *plan) {
  return ld_format(&job->arena, "%s.loopdep.%u", ld_ir_name(job->original), plan->nest->place.line);
}

/* Those that come right before `version`, or with NULL after all. Returns whether there are any. */
static bool emit_kernels(transformer *t, ld_job *job, const ld_step *version) {
  bool any = false;
  LD_EACH (kernel, job->kernels) {
    if (kernel->follows != version || kernel->plan->refusal.reason)
      continue;
    kernel->mapping =
        ld_emit_gpu_version(&t->output, &job->program, kernel, name_for(job, kernel->plan));
    if (kernel->mapping)
      ld_add_users(t->module.arena, &t->offloading, job->original);
    else
      ld_keep_on_cpu(kernel->plan,
                     "it has too many values or arrays, or ones that cannot be moved");
    any = true;
  }
  return any;
}

/* The same. */
static bool emit_versions(transformer *t, ld_job *job, ld_versions versions) {
  bool any = false;
  LD_EACH (version, versions) {
    ld_plan *plan = (*version)->plan;
    any |= emit_kernels(t, job, *version);
    if (plan->refusal.reason)
      continue;
    plan->transformations =
        ld_emit_version(&t->output, &job->program, *version, name_for(job, plan));
    any = true;
  }
  any |= emit_kernels(t, job, NULL);
  ld_give_gpu_verdicts(job);
  ld_connect_resumptions(&t->output);
  return any;
}

static bool emit_pipelines(transformer *t, ld_job *job) {
  bool any = false;
  LD_EACH (candidate, job->pipelines) {
    ld_plan *plan = ld_prepare_pipeline(job, candidate);
    if (plan)
      bisect(t, job, plan);
    if (plan && !plan->refusal.reason) {
      ld_emit_pipeline(&t->output, &job->program, plan, &job->source, name_for(job, plan));
      any = true;
    }
  }
  return any;
}

/* Inner ones too: the runtime stops reading the clock for those that turn out to be brief. */
static bool time_sequential_loops(transformer *t, ld_job *job, ld_blocks headers) {
  bool any = false;
  for (int k = 0; k < headers.count; k++) {
    const ld_plan *plan = job->verdicts.items[k].plan;
    ld_reason reason = plan ? plan->refusal.reason : LD_OK;
    ld_ir_loop *loop = ld_loop_headed_by(&job->program, headers.items[k]);
    if (reason && reason != LD_TOO_SMALL && reason != LD_ALREADY_DONE && reason != LD_HINTED_SUM &&
        loop && ld_ir_loop_entering(loop)) {
      ld_time_loop(&t->output, &job->program, loop);
      any = true;
    }
  }
  return any;
}

static void note_recursion(transformer *t, const ld_job *job, ld_values cycle,
                           const bool *recurses) {
  for (int k = 0; k < job->verdicts.count; k++) {
    const ld_plan *plan = job->verdicts.items[k].plan;
    if (plan && !plan->refusal.reason && !recurses[k])
      return;
  }
  ld_recursion found = {cycle};
  for (LLVMValueRef each = job->function; each; each = LLVMGetNextFunction(each))
    if (!LLVMIsDeclaration(each))
      LD_PUSH(t->module.arena, found.generated, each);
  LD_PUSH(t->module.arena, t->recursions, found);
}

/* Returns whether it has changed the function. */
static bool emit(transformer *t, ld_job *job, ld_versions versions) {
  ld_blocks headers = {0};
  LD_EACH (verdict, job->verdicts)
    LD_PUSH(&job->arena, headers, ld_ir_loop_header(verdict->loop));
  bool *recurses = LD_NEW_ARRAY(&job->arena, bool, job->verdicts.count);
  ld_values cycle = ld_find_recursion(job, recurses);
  bool changed = emit_versions(t, job, versions);
  LD_EACH (verdict, job->verdicts)
    if (verdict->plan && !verdict->plan->refusal.reason)
      ld_ir_loop_mark(verdict->loop, LD_DONE);
  ld_restore_checks(&job->program, job->function);
  ld_forget_function(&job->program, job->function);
  changed |= emit_pipelines(t, job);
  if (changed && cycle.count && !t->options->times_all && !t->options->instruments)
    note_recursion(t, job, cycle, recurses);
  return (t->options->times_all && !t->options->instruments &&
          time_sequential_loops(t, job, headers)) ||
         changed;
}

/* Returns the clone that is to replace `function`, or NULL. */
static LLVMValueRef transform(transformer *t, LLVMValueRef function) {
  ld_analyses *analyses = t->output.analyses;
  ld_job job = {.original = function,
                .module = &t->module,
                .profile = t->profile,
                .offloading = t->options->gpu ? &t->offloading : NULL,
                .refusal = check_function(function, t->options)};
  if (job.refusal.reason && !t->wants_remarks && !t->wants_files)
    return NULL;
  LLVMValueRef clone = job.refusal.reason ? NULL : ld_clone_function(function);
  if (clone && t->options->phase == LD_AT_LINK)
    ld_uncover_loops(&job, analyses, t->options, clone);
  if (clone)
    ld_make_canonical(analyses, clone);
  ld_start_job(&job, analyses, clone ? clone : function,
               t->wants_remarks || t->wants_files || t->options->instruments);
  job.program.outline_only = job.refusal.reason == LD_UNOPTIMIZED;
  if (clone)
    ld_hide_guardable_checks(&job.program, clone);
  ld_decide(&job, t->options, true);
  ld_versions versions = {0};
  ld_list_versions(&job.arena, job.tree, &versions);
  LD_EACH (version, versions)
    bisect(t, &job, (*version)->plan);
  LD_EACH (kernel, job.kernels)
    bisect(t, &job, kernel->plan);
  ld_findings findings = {t->wants_files ? ld_analyze(&job) : NULL, job.verdicts.items};
  bool changed = clone && emit(t, &job, versions);

  /* What is said comes last, so that it is what was done. */
  if (t->wants_files)
    ld_add_to_outputs(&t->outputs, findings);
  LD_EACH (verdict, job.verdicts)
    if (t->wants_remarks)
      ld_remark_on(&job.arena, function, verdict);
  LD_EACH (notice, job.warnings)
    ld_warning(function, notice->place.location,
               ld_format(&job.arena, "loopdep: %s", notice->text));

  ld_end_job(&job);
  if (clone)
    ld_analyses_forget(analyses, clone);
  if (clone && !changed)
    LLVMDeleteFunction(clone);
  return changed ? clone : NULL;
}

const ld_profile *ld_read_given_profile(ld_arena *arena, LLVMModuleRef module,
                                        const ld_options *options) {
  if (!*options->profile_path)
    return NULL;
  ld_profile *profile = LD_NEW(arena, ld_profile);
  profile->arena = arena;
  const char *problem =
      options->instruments ? "-loopdep-profile-generate and -loopdep-profile-use exclude each other"
                           : ld_add_profile_file(profile, options->profile_path, 1);
  if (!problem && !ld_finish_profile(profile))
    problem = ld_format(arena, "cannot read the profile '%s': two records of one loop do not agree",
                        options->profile_path);
  if (problem)
    ld_error(LLVMGetModuleContext(module), ld_format(arena, "loopdep: %s", problem));
  return problem ? NULL : profile;
}

/* Not as a warning, which -Werror would make fatal in every debug build. */
static void say_unoptimized(LLVMModuleRef module) {
  size_t length;
  const char *name = LLVMGetSourceFileName(module, &length);
  fprintf(stderr,
          "loopdep: note: nothing in '%.*s' will be parallelized, since it is not being optimized; "
          "compile with -O1 or higher\n",
          (int)length, name);
}

/* The link would find its marks in the way of plans for the same loops. */
static void mark_regions(transformer *t, ld_values candidates) {
  ld_values allowed = {0};
  LD_EACH (function, candidates)
    if (!check_function(*function, t->options).reason)
      LD_PUSH(t->module.arena, allowed, *function);
  if (t->options->phase != LD_BEFORE_LINK && !t->options->instruments)
    ld_mark_regions(&t->output, allowed);
}

/* Loops around kernels may be in callers that have no plan. */
static void finish_kernels(transformer *t, ld_values *changed) {
  ld_values allowed = {0};
  LD_EACH_FUNCTION (function, t->output.module)
    if (t->output.kernels.count && !LLVMIsDeclaration(function) &&
        !ld_has_attribute(function, LD_DONE) && !check_function(function, t->options).reason)
      LD_PUSH(t->module.arena, allowed, function);
  if (allowed.count)
    ld_keep_data_resident(&t->output, allowed, changed);
  bool wants_ptx =
      *t->options->ptx && t->options->phase != LD_AT_LINK && ld_runtime_for(t->output.module);
  const char *ptx = ld_finish_kernels(&t->output, wants_ptx);
  if (ptx && wants_ptx)
    ld_write_ptx(&t->outputs, ptx);
}

static bool transform_all(ld_analyses *analyses, LLVMModuleRef module, const ld_options *options) {
  ld_arena arena = {0};
  transformer t = {.options = options,
                   .profile = ld_read_given_profile(&arena, module, options),
                   .module = {.arena = &arena},
                   .wants_remarks = ld_remarks_enabled(LLVMGetModuleContext(module)),
                   .output = {.arena = &arena,
                              .analyses = analyses,
                              .module = module,
                              .phase = options->phase,
                              .simulates_gpu = options->gpu == LD_SIMULATED_GPU}};
  t.wants_files = ld_open_outputs(&t.outputs, module, options);
  ld_values candidates = {0}, changed = {0}, clones = {0};
  LD_EACH_FUNCTION (function, module)
    if (ld_has_own_loops(function))
      LD_PUSH(&arena, candidates, function);
  if (options->gpu)
    candidates = ld_callees_first(&arena, candidates);
  bool borrows =
      candidates.count && !options->unoptimized && options->bisect != 0 && ld_runtime_for(module);
  ld_unshared unshared = borrows ? ld_find_unshared(&arena, module) : (ld_unshared){0};
  ld_loans loans = borrows ? ld_borrow_definitions(&arena, module) : (ld_loans){0};
  LD_EACH (function, candidates) {
    if (options->phase == LD_ALONE)
      ld_hint_at_form(*function);
    LLVMValueRef clone = transform(&t, *function);
    if (clone) {
      LD_PUSH(&arena, changed, *function);
      LD_PUSH(&arena, clones, clone);
    }
  }
  ld_close_outputs(&t.outputs);
  /* What ScalarEvolution answers depends on what it was asked before, and callees were asked. */
  LD_EACH (function, candidates)
    ld_analyses_forget(analyses, *function);
  ld_spare_deeper_levels(&arena, analyses, t.recursions, changed);
  for (int k = 0; k < changed.count; k++)
    ld_adopt_body(changed.items[k], clones.items[k]);
  ld_keep_unshared(&arena, unshared, changed);
  if (options->gpu)
    finish_kernels(&t, &changed);
  if (changed.count)
    mark_regions(&t, candidates);
  /* Even a program with nothing to instrument leaves a profile, for scripts that expect one. */
  LLVMValueRef main = LLVMGetNamedFunction(module, "main");
  bool instruments = options->instruments && ld_runtime_for(module) &&
                     (changed.count || (main && !LLVMIsDeclaration(main)));
  if (instruments)
    ld_finish_instrumenting(&t.output, changed);
  bool announces = options->phase != LD_AT_LINK && options->bisect != 0 && ld_runtime_for(module) &&
                   ld_announce_lone_calls(&t.output);
  bool needs_runtime = changed.count || instruments || announces;
  if (needs_runtime)
    ld_finish_module(&t.output, changed);
  ld_return_definitions(analyses, module, loans);
  if (options->unoptimized && options->phase != LD_AT_LINK && candidates.count &&
      !t.wants_remarks && !t.wants_files)
    say_unoptimized(module);
  ld_arena_release(&arena);
  return needs_runtime || loans.count || options->embeds_report;
}

bool ld_transform_module(ld_analyses *analyses, LLVMModuleRef module, const ld_options *options) {
  if (options->clauses && *options->clauses) {
    ld_write_clauses(analyses, module, options);
    return true;
  }
  ld_arena arena = {0};
  ld_options own = *options;
  own.gpu = !own.gpu && *own.ptx ? LD_CUDA : own.gpu;
  bool changed = options->phase == LD_ALONE && ld_read_annotations(analyses, module);
  changed |= (options->phase != LD_AT_LINK || ld_take_options_over(&arena, module, &own)) &&
             transform_all(analyses, module, &own);
  if (options->phase == LD_BEFORE_LINK)
    changed |= ld_pass_options_on(module, options);
  ld_arena_release(&arena);
  return changed;
}
