#include "report/report.h"

#include <inttypes.h>
#include <string.h>

static const char *on_cpu(ld_arena *arena, const ld_verdict *verdict) {
  if (verdict->plan)
    return ld_verdict_text(arena, verdict->plan);
  const char *text = ld_format(arena, "runs as part of the loop%s",
                               ld_at(arena, verdict->within->place, verdict->place));
  if (!verdict->fallback || verdict->fallback->refusal.reason)
    return text;
  return ld_format(arena, "%s; or else by a plan of its own (%s)", text,
                   ld_plan_summary(arena, verdict->fallback));
}

const char *ld_verdict_message(ld_arena *arena, const ld_verdict *verdict) {
  const char *text = on_cpu(arena, verdict);
  if (verdict->has_kernel && verdict->plan && verdict->plan->refusal.reason)
    return ld_format(arena, "parallelized: %s; on the CPU, %s", verdict->gpu,
                     verdict->plan->refusal.obstacle);
  return verdict->gpu ? ld_join(arena, text, "; ", verdict->gpu) : text;
}

void ld_remark_on(ld_arena *arena, LLVMValueRef function, const ld_verdict *verdict) {
  const ld_plan *plan = verdict->plan;
  bool is_refused = plan && plan->refusal.reason, is_planned = plan && !is_refused;
  bool is_missed = is_refused && !verdict->has_kernel;
  const char *id = !plan       ? "inside"
                   : is_missed ? ld_refusal_id(&plan->refusal)
                   : plan->run ? "transformed"
                               : "parallelized";
  const char *message = ld_verdict_message(arena, verdict);
  ld_remark_kind kind = !plan       ? LD_REMARK_ANALYSIS
                        : is_missed ? LD_REMARK_MISSED
                                    : LD_REMARK_PASSED;
  if (verdict->is_idle) {
    kind = is_missed ? LD_REMARK_ANALYSIS : kind;
    message = ld_format(arena, "%s; this is only its copy for when the loops inside it do not run",
                        message);
  }
  const ld_remark_field fields[] = {
      {"WrittenIn", verdict->function},
      {"Strategy", plan ? ld_technique_text(plan) : NULL},
      {"Transformed", is_planned ? ld_transformations_text(arena, plan) : NULL},
      {"Guard", is_planned ? ld_guard_text(plan) : NULL},
      {"Reason", is_refused ? ld_refusal_id(&plan->refusal) : NULL},
      {"Obstacle", is_refused ? plan->refusal.obstacle : NULL},
      {"Remedy", is_refused ? ld_remedy_of(&plan->refusal) : NULL},
      {"Within", plan ? NULL : ld_format(arena, "%u", verdict->within->place.line)},
      {"GPU", verdict->gpu},
      {0}};
  ld_remark(kind, id, function, verdict->place.location, message, fields);
}

const char *ld_directions_text(ld_arena *arena, const ld_dependence *dependence) {
  const char *text = "";
  for (int level = 0; level < dependence->scope->depth; level++)
    text = ld_join(arena, text, ", ", ld_direction_text(dependence->vector.direction[level]));
  return ld_format(arena, "(%s)", text);
}

const char *ld_distances_text(ld_arena *arena, const ld_dependence *dependence) {
  const ld_vector *vector = &dependence->vector;
  const char *text = "";
  for (int level = 0; level < dependence->scope->depth; level++)
    text = ld_join(
        arena, text, ", ",
        vector->has_distance[level] ? ld_format(arena, "%" PRId64, vector->distance[level]) : "?");
  return ld_format(arena, "(%s)", text);
}

/* Without the clauses that follow from the others. NULL if none is left. */
static const char *condition_text(ld_algebra *algebra, const ld_poly *condition) {
  const ld_poly *kept = condition;
  LD_EACH_CONJUNCT (clause, condition) {
    const ld_poly *others = algebra->one;
    LD_EACH_CONJUNCT (other, kept)
      others = other == clause ? others : ld_and(algebra, others, other);
    kept = others && ld_proves(algebra, clause, others) ? others : kept;
  }
  return kept == algebra->one ? NULL : ld_poly_text(algebra, kept);
}

const char *ld_loop_assumptions(const ld_listed_loop *loop) {
  ld_algebra *algebra = loop->nest->algebra;
  const char *text = condition_text(algebra, loop->assumes);
  LD_EACH (access, loop->nest->accesses) {
    const char *unchanged =
        ld_format(algebra->arena, "%s is not overwritten", ld_access_text(loop->nest, access));
    if (access->hoisted && !(text && strstr(text, unchanged)))
      text = ld_join(algebra->arena, text, " && ", unchanged);
  }
  return text;
}

const char *ld_component_text(ld_arena *arena, const ld_component *component) {
  if (component->class == LD_CLASS_RECURRENCE)
    return ld_format(arena, "recurrence of distance %" PRId64, component->distance);
  return ld_format(arena, "%s%s", ld_class_text(component->class),
                   component->ordered ? " (in order)" : "");
}

const char *ld_scalar_kind_text(const ld_scalar *scalar) {
  static const char *const names[] = {[LD_INDUCTION] = "induction", [LD_RELOADED] = "reloaded",
                                      [LD_FORWARDED] = "forwarded", [LD_REDUCTION] = "reduction",
                                      [LD_SCAN] = "scan",           [LD_RECURRENT] = "recurrence"};
  return names[scalar->kind];
}

static const char *assuming(ld_arena *arena, const char *condition) {
  return condition ? ld_format(arena, " if %s", condition) : "";
}

/* A loop that tests at its top does so once more than it runs its body. */
static bool only_tests_last(ld_ir_loop *loop) {
  LLVMBasicBlockRef header = ld_ir_loop_header(loop);
  bool does = header == ld_ir_loop_exiting(loop) && header != ld_ir_loop_latch(loop);
  LD_EACH_INSTRUCTION (each, header)
    does &= !LLVMIsAStoreInst(each) && (!ld_is_call(each) || ld_only_reads(each));
  return does;
}

static void print_model(FILE *out, const ld_listing *listing, const ld_listed_loop *loop) {
  const ld_nest *nest = loop->nest;
  ld_algebra *algebra = nest->algebra;
  if (nest->incomplete)
    return;
  const ld_loop *own = nest->loops.items[0];
  fprintf(out, "    counter %s: ", own->counter->name);
  if (own->counter->last)
    fprintf(
        out, "0 to %s%s%s\n", own->exact ? "" : "at most ",
        ld_poly_text(algebra, ld_plus(algebra, own->counter->last, -only_tests_last(own->origin))),
        assuming(listing->arena, condition_text(algebra, own->assumes)));
  else
    fputs("not counted\n", out);
  if (ld_loop_assumptions(loop))
    fprintf(out, "    assumes %s\n", ld_loop_assumptions(loop));
  LD_EACH (scalar, nest->scalars) {
    fprintf(out, "    scalar %s: %s", scalar->name, ld_scalar_kind_text(scalar));
    if (scalar->kind == LD_INDUCTION)
      fprintf(out, " by %s", ld_poly_text(algebra, scalar->value));
    if (scalar->kind == LD_REDUCTION || scalar->kind == LD_SCAN)
      fprintf(out, " %s%s", ld_operator_text(scalar->operation),
              scalar->ordered ? " (in order)" : "");
    fputc('\n', out);
  }
}

static void print_statements(FILE *out, const ld_listing *listing, const ld_listed_loop *loop) {
  for (int k = 0; k < listing->statements.count; k++) {
    const ld_statement *statement = &listing->statements.items[k];
    if (statement->loop != loop)
      continue;
    fprintf(out, "    S%d%s: %s\n", k + 1,
            ld_at(listing->arena, statement->place, loop->nest->place), statement->text);
    LD_EACH (access, loop->nest->accesses)
      if ((intptr_t)ld_get(&listing->statement_of, access->site) == k + 1)
        fprintf(out, "      %s %s, %s bytes\n", access->writes ? "writes" : "reads",
                ld_access_text(loop->nest, access),
                access->size ? ld_poly_text(loop->nest->algebra, access->size) : "?");
  }
}

static void print_dependence(FILE *out, ld_arena *arena, const ld_dependence *edge) {
  fprintf(out, "    %s S%d -> S%d", ld_kind_text(edge->kind), edge->source.statement + 1,
          edge->sink.statement + 1);
  if (!edge->through_scalar)
    fprintf(out, " %s -> %s", edge->source.text, edge->sink.text);
  else if (edge->kind == LD_EFFECT)
    fprintf(out, " (%s)", edge->source.text);
  else if (edge->kind != LD_CONTROL)
    fprintf(out, " scalar %s", edge->source.name);
  fprintf(out, ": %s, %s, direction %s, distance %s, by %s%s\n",
          edge->carrier ? "carried" : "loop-independent", edge->vector.must ? "must" : "may",
          ld_directions_text(arena, edge), ld_distances_text(arena, edge), ld_test_name(edge->test),
          assuming(arena, edge->assumes));
}

static void print_loop(FILE *out, const ld_listing *listing, const ld_listed_loop *loop,
                       const ld_verdict *verdict) {
  ld_arena *arena = listing->arena;
  fprintf(out, "  loop %d%s, depth %d\n", loop->index + 1,
          ld_at(arena, verdict->place, verdict->place), loop->depth);
  print_model(out, listing, loop);
  print_statements(out, listing, loop);
  /* Each edge is listed once: under the loop that carries it, or else the innermost around it. */
  for (int through_scalar = 0; through_scalar < 2; through_scalar++)
    LD_EACH (edge, listing->dependences)
      if (edge->through_scalar == through_scalar &&
          (edge->carrier ? edge->carrier == loop->depth && ld_loop_encloses(loop, edge->scope)
                         : edge->scope == loop))
        print_dependence(out, arena, edge);
  LD_EACH (component, loop->components) {
    const char *members = "";
    LD_EACH (statement, component->statements)
      members = ld_join(arena, members, ", ", ld_format(arena, "S%d", *statement + 1));
    fprintf(out, "    component {%s}: %s\n", members, ld_component_text(arena, component));
  }
  fprintf(out, "    verdict: %s\n", ld_verdict_message(arena, verdict));
}

void ld_print_findings(FILE *out, ld_findings findings) {
  const ld_listing *listing = findings.listing;
  fprintf(out, "function %s\n", listing->name);
  LD_EACH (loop, listing->loops)
    print_loop(out, listing, *loop, &findings.verdicts[(*loop)->index]);
  LD_EACH (pair, listing->independences)
    fprintf(out, "  no dependence between S%d %s and S%d %s, by %s%s\n", pair->first.statement + 1,
            pair->first.text, pair->second.statement + 1, pair->second.text,
            ld_test_name(pair->test), assuming(listing->arena, pair->assumes));
  fputs("  ", out);
  ld_print_totals(out, listing->totals);
}

void ld_print_totals(FILE *out, ld_totals totals) {
  fprintf(out, "store-load pairs: %d independent, %d must, %d may\n", totals.independent,
          totals.must, totals.may);
}
