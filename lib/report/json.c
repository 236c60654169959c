#include "report/report.h"

enum { REPORT_VERSION = 1 };

static void write_place(ld_json_writer *json, ld_place place) {
  ld_json_string(json, "file", place.file ? place.file : "");
  ld_json_integer(json, "line", place.line);
  ld_json_integer(json, "column", place.column);
}

static void write_endpoint(ld_json_writer *json, const char *key, const ld_endpoint *endpoint) {
  ld_json_open_object(json, key);
  ld_json_integer(json, "statement", endpoint->statement + 1);
  ld_json_string(json, "variable", endpoint->name);
  ld_json_string(json, "text", endpoint->text);
  write_place(json, endpoint->place);
  ld_json_close(json);
}

static void write_dependence(ld_json_writer *json, const ld_listed_loop *loop,
                             const ld_dependence *edge) {
  ld_json_open_object(json, NULL);
  ld_json_string(json, "kind", ld_kind_text(edge->kind));
  if (edge->kind < LD_CONTROL)
    ld_json_string(json, "through", edge->through_scalar ? "scalar" : "memory");
  ld_json_boolean(json, "carried", edge->carrier == loop->depth);
  ld_json_string(json, "certainty", edge->vector.must ? "must" : "may");
  ld_json_open_array(json, "direction");
  for (int level = 0; level < edge->scope->depth; level++)
    ld_json_string(json, NULL, ld_direction_text(edge->vector.direction[level]));
  ld_json_close(json);
  ld_json_open_array(json, "distance");
  for (int level = 0; level < edge->scope->depth; level++) {
    if (edge->vector.has_distance[level])
      ld_json_integer(json, NULL, edge->vector.distance[level]);
    else
      ld_json_string(json, NULL, NULL);
  }
  ld_json_close(json);
  ld_json_string(json, "test", ld_test_name(edge->test));
  ld_json_string(json, "assumes", edge->assumes);
  if (edge->absent_if)
    ld_json_string(json, "absent_if", edge->absent_if);
  write_endpoint(json, "source", &edge->source);
  write_endpoint(json, "sink", &edge->sink);
  ld_json_close(json);
}

static void write_dependences(ld_json_writer *json, const char *key, const ld_listing *listing,
                              const ld_listed_loop *loop, ld_edge_kind first, ld_edge_kind last) {
  ld_json_open_array(json, key);
  for (int through_scalar = 0; through_scalar < 2; through_scalar++)
    LD_EACH (edge, listing->dependences)
      if (edge->through_scalar == through_scalar && edge->kind >= first && edge->kind <= last &&
          ld_loop_encloses(loop, edge->scope))
        write_dependence(json, loop, edge);
  ld_json_close(json);
}

static void write_obstacle(ld_json_writer *json, const char *key, const ld_refusal *refusal) {
  ld_json_open_object(json, key);
  ld_json_string(json, "reason", ld_refusal_id(refusal));
  ld_json_string(json, "text", refusal->obstacle);
  ld_json_string(json, "remedy", ld_remedy_of(refusal));
  ld_json_open_array(json, "places");
  for (int k = 0; k < LD_COUNT(refusal->places); k++)
    if (refusal->places[k].line) {
      ld_json_open_object(json, NULL);
      write_place(json, refusal->places[k]);
      ld_json_string(json, "directory", refusal->places[k].directory);
      ld_json_close(json);
    }
  ld_json_close(json);
  ld_json_close(json);
}

static void write_verdict(ld_json_writer *json, ld_arena *arena, const ld_verdict *verdict) {
  const ld_plan *plan = verdict->plan;
  ld_json_string(json, "strategy", plan ? ld_technique_text(plan) : "sequential");
  ld_json_string(json, "verdict", ld_verdict_message(arena, verdict));
  if (!plan) {
    ld_json_integer(json, "within", verdict->within->place.line);
  } else if (plan->refusal.reason) {
    write_obstacle(json, "obstacle", &plan->refusal);
    ld_json_open_array(json, "obstacles");
    LD_EACH (obstacle, verdict->obstacles)
      write_obstacle(json, NULL, obstacle);
    if (!verdict->obstacles.count)
      write_obstacle(json, NULL, &plan->refusal);
    ld_json_close(json);
  } else {
    ld_json_string(json, "transformed",
                   plan->transformations ? ld_transformations_text(arena, plan) : NULL);
    ld_json_open_array(json, "guard");
    LD_EACH (assumption, plan->guard.assumptions)
      ld_json_string(json, NULL, ld_assumption_text(plan, assumption));
    ld_json_close(json);
    ld_json_open_array(json, "code");
    ld_lines code = ld_pseudo_code(arena, plan);
    LD_EACH (line, code)
      ld_json_string(json, NULL, *line);
    ld_json_close(json);
  }
}

static void write_scalars(ld_json_writer *json, const ld_nest *nest) {
  ld_json_open_array(json, "scalars");
  LD_EACH (scalar, nest->scalars) {
    ld_json_open_object(json, NULL);
    ld_json_string(json, "variable", scalar->name);
    ld_json_string(json, "class", ld_scalar_kind_text(scalar));
    if (scalar->kind == LD_REDUCTION || scalar->kind == LD_SCAN) {
      ld_json_string(json, "operator", ld_operator_text(scalar->operation));
      ld_json_boolean(json, "ordered", scalar->ordered);
    }
    ld_json_close(json);
  }
  ld_json_close(json);
}

static void write_statements(ld_json_writer *json, const ld_listing *listing,
                             const ld_listed_loop *loop) {
  ld_json_open_array(json, "statements");
  LD_EACH (statement, listing->statements)
    if (ld_loop_encloses(loop, statement->loop)) {
      ld_json_open_object(json, NULL);
      ld_json_integer(json, "number", statement - listing->statements.items + 1);
      ld_json_string(json, "text", statement->text);
      write_place(json, statement->place);
      ld_json_close(json);
    }
  ld_json_close(json);
}

static void write_components(ld_json_writer *json, const ld_listed_loop *loop) {
  ld_json_open_array(json, "components");
  LD_EACH (component, loop->components) {
    ld_json_open_object(json, NULL);
    ld_json_string(json, "class", ld_class_text(component->class));
    if (component->class == LD_CLASS_RECURRENCE)
      ld_json_integer(json, "distance", component->distance);
    ld_json_boolean(json, "ordered", component->ordered);
    ld_json_open_array(json, "statements");
    LD_EACH (statement, component->statements)
      ld_json_integer(json, NULL, *statement + 1);
    ld_json_close(json);
    ld_json_close(json);
  }
  ld_json_close(json);
}

static bool encloses_transformed(ld_findings findings, const ld_listed_loop *outer) {
  LD_EACH (loop, findings.listing->loops) {
    const ld_plan *plan = findings.verdicts[(*loop)->index].plan;
    if (*loop != outer && plan && !plan->refusal.reason && ld_loop_encloses(outer, *loop))
      return true;
  }
  return false;
}

ld_json_writer *ld_start_report(void) {
  ld_json_writer *json = ld_json_start();
  ld_json_open_object(json, NULL);
  ld_json_integer(json, "version", REPORT_VERSION);
  ld_json_open_array(json, "loops");
  return json;
}

void ld_report_findings(ld_json_writer *json, ld_findings findings) {
  const ld_listing *listing = findings.listing;
  LD_EACH (each, listing->loops) {
    const ld_listed_loop *loop = *each;
    const ld_verdict *verdict = &findings.verdicts[loop->index];
    ld_json_open_object(json, NULL);
    ld_json_string(json, "function", listing->name);
    ld_json_string(json, "symbol", listing->symbol);
    ld_json_string(json, "written_in", verdict->function ? verdict->function : listing->name);
    ld_json_boolean(json, "idle", verdict->is_idle);
    write_place(json, verdict->place);
    ld_json_string(json, "directory", verdict->place.directory);
    ld_json_integer(json, "depth", loop->depth);
    ld_json_boolean(json, "analyzed", !loop->nest->incomplete);
    ld_json_string(json, "assumes", ld_loop_assumptions(loop));
    ld_json_boolean(json, "encloses_transformed", encloses_transformed(findings, loop));
    write_verdict(json, listing->arena, verdict);
    write_scalars(json, loop->nest);
    write_statements(json, listing, loop);
    write_dependences(json, "dependences", listing, loop, LD_FLOW, LD_OUTPUT);
    write_dependences(json, "control", listing, loop, LD_CONTROL, LD_CONTROL);
    write_dependences(json, "effects", listing, loop, LD_EFFECT, LD_EFFECT);
    write_components(json, loop);
    ld_json_close(json);
  }
}

char *ld_finish_report(ld_json_writer *json, ld_totals totals) {
  ld_json_close(json);
  ld_json_open_object(json, "totals");
  ld_json_integer(json, "independent", totals.independent);
  ld_json_integer(json, "must", totals.must);
  ld_json_integer(json, "may", totals.may);
  ld_json_close(json);
  ld_json_close(json);
  return ld_json_finish(json);
}
