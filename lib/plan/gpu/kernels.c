/* Chooses a function's kernels, once the CPU's plan tree is made. */
#include "model/lifter.h"
#include "plan/gpu/gpu.h"

const ld_strategy ld_gpu_strategy = {0};

/* Kernels have to do so much of a nest's work to take it from the CPU's plan for all of it. */
static const double MOST_OF_THE_WORK = 0.9;

void ld_keep_on_cpu(ld_plan *plan, const char *obstacle) {
  if (!plan->refusal.reason)
    plan->refusal = (ld_refusal){.reason = LD_TARGET, .obstacle = obstacle};
}

static bool has_results(const ld_plan *plan) {
  bool has =
      plan->data.cells.count ||
      LLVMIsAPHINode(LLVMGetFirstInstruction(ld_ir_loop_exit(plan->nest->loops.items[0]->origin)));
  LD_EACH (scalar, plan->data.scalars)
    has |= scalar->kind == LD_REDUCTION;
  return has;
}

static bool has_few_points(const ld_offload *offload) {
  ld_wide points = offload->shared.count ? LD_GPU_WARP : 1;
  LD_EACH (axis, offload->axes)
    points *= ld_wide_min(ld_range_of(axis->extent).high, LD_GPU_THREADS);
  return points < LD_GPU_WARP;
}

static void complete(ld_plan *plan, const ld_settings *settings) {
  ld_offload *offload = LD_NEW(plan->nest->algebra->arena, ld_offload);
  plan->strategy = &ld_gpu_strategy;
  plan->details = offload;
  plan->tree = ld_new_step(plan->nest->algebra, (ld_step){.kind = LD_OUTLINE});
  plan->data.invariant.count = 0;
  plan->regroups |= ld_regroups_scalars(plan);
  plan->refusal = ld_check_form(plan);
  LD_EACH (scalar, plan->data.scalars)
    if (!plan->refusal.reason && ld_is_carried(scalar))
      ld_refuse_scalar(plan, scalar);
  if (!plan->refusal.reason)
    ld_plan_windows(plan, offload);
  if (!plan->refusal.reason)
    ld_check_portability(plan, offload);
  if (plan->refusal.reason)
    return;
  offload->has_results = has_results(plan);
  ld_plan_grid(plan, offload);
  ld_find_overwritten(plan, offload);
  ld_protect_errno(plan);
  ld_check_guard_size(plan);
  plan->conditionals = (ld_conditionals){0};
  if (has_few_points(offload) && !settings->force)
    ld_keep_on_cpu(plan, "it has too few iterations");
}

/* NULL for a loop that is not looked at, or that is too small. */
static ld_plan *plan_for(ld_planner *planner, ld_ir_loop *loop) {
  const ld_candidates *found = ld_candidates_for(planner, loop);
  ld_reason reason = found->independent->refusal.reason;
  if (!found->graph || reason == LD_TOO_SMALL)
    return NULL;
  ld_start_task();
  bool may_yield =
      (reason == LD_MAY_OVERLAP || reason == LD_UNKNOWN_SUBSCRIPT || reason == LD_DEPENDENCE ||
       reason == LD_NAME_REUSE || reason == LD_RUNNING_VALUE) &&
      !found->graph->nest->effects.count && ld_tests_at_end(loop);
  ld_plan *plan = may_yield ? ld_plan_with_conflicts(found->graph, &planner->settings)
                            : ld_copy_plan(found->independent);
  if (may_yield && !plan->refusal.reason && !(planner->settings.disabled & LD_PRIVATIZED))
    ld_privatize(plan, true);
  if (!plan->refusal.reason)
    complete(plan, &planner->settings);
  return plan;
}

static bool shares_elements(const ld_plan *plan) {
  LD_EACH (array, ((const ld_offload *)plan->details)->arrays)
    if (array->element || array->atomic)
      return true;
  return false;
}

/* A count from memory, as of a sparse row, is seldom enough for a launch. */
static bool is_narrow(ld_planner *planner, ld_ir_loop *loop) {
  ld_ir_loop *parent = ld_ir_loop_parent(loop);
  const ld_graph *around = parent ? ld_candidates_for(planner, parent)->graph : NULL;
  for (int k = 0; around && k < around->nest->loops.count; k++) {
    const ld_loop *model = around->nest->loops.items[k];
    if (model->origin == loop && !model->in_callee && model->counter->last)
      return ld_contains(model->counter->last, LD_UNKNOWN) &&
             !ld_contains(model->counter->last, LD_PARAMETER);
  }
  return false;
}

/* Returns whether it has found any. */
static bool find_kernels(ld_planner *planner, ld_blocks blocks, ld_ir_loop *parent,
                         ld_kernels *all) {
  ld_program *program = planner->program;
  bool has_any = false;
  LD_EACH (block, blocks) {
    ld_ir_loop *loop = ld_loop_headed_by(program, *block);
    if (!loop || ld_ir_loop_parent(loop) != parent || is_narrow(planner, loop))
      continue;
    if (!parent)
      ld_set_budget(LD_NEST_BUDGET);
    ld_plan *plan = plan_for(planner, loop);
    bool is_kernel = plan && !plan->refusal.reason;
    if (plan)
      LD_PUSH(program->arena, *all, (ld_kernel){loop, plan, .share = 1});
    /* Independent iterations come before those that may meet. */
    bool has_inner = (!is_kernel || shares_elements(plan)) &&
                     find_kernels(planner, ld_blocks_of(program, loop), loop, all);
    if (is_kernel && has_inner)
      ld_keep_on_cpu(plan, "its iterations may share elements");
    has_any |= is_kernel || has_inner;
  }
  return has_any;
}

static const ld_loop *model_of(const ld_nest *nest, const ld_kernel *kernel) {
  LD_EACH (loop, nest->loops)
    if ((*loop)->origin == kernel->loop && !(*loop)->in_callee && !kernel->plan->refusal.reason)
      return *loop;
  return NULL;
}

/* Other code may use values that a new order computes ahead of its loops. */
static bool can_precede(const ld_step *version, const ld_kernel *kernel) {
  const ld_plan *plan = version->plan;
  return plan->nest->loops.items[0]->origin == kernel->loop &&
         (!plan->run || (plan->run->loops == 1 && !plan->run->escaping.count));
}

/* The runtime may pass such a version over, for the original with its kernels. */
static void plan_gate(ld_step *version, ld_kernels kernels) {
  const ld_nest *nest = version->plan->nest;
  ld_algebra *algebra = nest->algebra;
  const ld_poly *launches = algebra->zero;
  double all = 0, offloaded = 0;
  bool is_raced = ld_is_exact(version->plan);
  LD_EACH (loop, nest->loops)
    all += (*loop)->parent ? 0 : ld_work_at_scale(nest, *loop);
  LD_EACH (kernel, kernels) {
    const ld_loop *loop = can_precede(version, kernel) ? NULL : model_of(nest, kernel);
    const ld_poly *runs = loop ? algebra->one : algebra->zero;
    double work = loop ? ld_work_at_scale(nest, loop) : 0;
    is_raced &= !loop || ld_is_exact(kernel->plan);
    for (loop = loop ? loop->parent : NULL; loop; loop = loop->parent) {
      work *= ld_work_at_scale(nest, loop) / ld_iteration_at_scale(nest, loop);
      const ld_poly *trips = ld_plus(algebra, loop->counter->last, 1);
      runs =
          ld_mul(algebra, runs,
                 trips && !ld_contains(trips, LD_UNKNOWN) ? ld_typical(nest, trips)
                                                          : ld_constant(algebra, LD_GUESSED_TRIPS));
    }
    offloaded += work;
    launches = ld_add(algebra, launches, runs);
  }
  const ld_poly *work = version->plan->cost.work;
  version->gate =
      offloaded > 0 && offloaded >= MOST_OF_THE_WORK * all
          ? ld_mul(algebra, work,
                   ld_at_most(algebra, ld_times(algebra, launches, LD_GPU_LEAST_WORK), work))
          : NULL;
  version->is_gate_raced = is_raced;
  LD_EACH (kernel, kernels)
    if (!version->gate && !can_precede(version, kernel) && model_of(nest, kernel))
      ld_keep_on_cpu(kernel->plan, "it is only a part of a nest that the CPU takes as a whole");
}

/* Timing may choose only among versions that give the same bits. */
static void compare_with(ld_kernel *kernel, const ld_step *version) {
  ld_ir_loop *first = version->plan->nest->loops.items[0]->origin;
  if (!ld_ir_loop_contains(kernel->loop, ld_ir_loop_header(first)) ||
      (first == kernel->loop && !can_precede(version, kernel)))
    return;
  kernel->plan->regroups |= !ld_is_exact(version->plan);
  if (!kernel->follows && first == kernel->loop)
    kernel->share = version->plan->time.on[0];
  kernel->follows = kernel->follows ? kernel->follows : version;
}

ld_kernels ld_select_kernels(ld_planner *planner, LLVMValueRef function, ld_step *tree) {
  ld_kernels kernels = {0};
  ld_versions versions = {0};
  ld_list_versions(planner->program->arena, tree, &versions);
  find_kernels(planner, ld_order_of(planner->program, function)->blocks, NULL, &kernels);
  ld_lift_limit();
  LD_EACH (version, versions)
    LD_EACH (kernel, kernels)
      compare_with(kernel, *version);
  LD_EACH (version, versions)
    plan_gate(*version, kernels);
  return kernels;
}
