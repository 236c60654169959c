/* Loops are nested boxes. Carried edges are red, "may" edges dashed, and control edges dotted. */
#include "report/report.h"
#include "support/label.h"

static void draw_loop(FILE *out, ld_findings findings, const ld_listed_loop *loop, int number) {
  const ld_listing *listing = findings.listing;
  ld_arena *arena = listing->arena;
  const ld_verdict *verdict = &findings.verdicts[loop->index];
  fprintf(out, "subgraph cluster_%d_%d {\n", number, loop->index + 1);
  ld_write_label(out,
                 ld_format(arena, "loop %d%s: %s", loop->index + 1,
                           ld_at(arena, verdict->place, verdict->place),
                           verdict->plan ? ld_technique_text(verdict->plan) : "in parallel code"));
  fputs(";\n", out);
  for (int k = 0; k < listing->statements.count; k++) {
    const ld_statement *statement = &listing->statements.items[k];
    if (statement->loop != loop)
      continue;
    fprintf(out, "f%d_s%d [", number, k + 1);
    ld_write_label(out,
                   ld_format(arena, "S%d%s\n%s", k + 1,
                             ld_at(arena, statement->place, loop->nest->place), statement->text));
    fputs("];\n", out);
  }
  LD_EACH (inner, listing->loops)
    if ((*inner)->parent == loop)
      draw_loop(out, findings, *inner, number);
  fputs("}\n", out);
}

static void draw_edge(FILE *out, ld_arena *arena, const ld_dependence *edge, int number) {
  const char *style = edge->vector.must ? "solid" : "dashed";
  fprintf(out, "f%d_s%d -> f%d_s%d [color=%s, style=%s, ", number, edge->source.statement + 1,
          number, edge->sink.statement + 1, edge->carrier ? "red" : "black",
          edge->kind == LD_CONTROL ? "dotted" : style);
  ld_write_label(out, ld_format(arena, "%s %s\n%s %s", ld_kind_text(edge->kind),
                                edge->kind == LD_CONTROL ? "" : edge->source.name,
                                ld_directions_text(arena, edge), ld_distances_text(arena, edge)));
  fputs("];\n", out);
}

void ld_start_dot(FILE *out) { fputs("digraph loopdep {\nnode [shape=box];\n", out); }

void ld_draw_findings(FILE *out, ld_findings findings, int number) {
  const ld_listing *listing = findings.listing;
  fprintf(out, "subgraph cluster_%d {\n", number);
  ld_write_label(out, listing->name);
  fputs(";\n", out);
  LD_EACH (loop, listing->loops)
    if (!(*loop)->parent)
      draw_loop(out, findings, *loop, number);
  LD_EACH (edge, listing->dependences)
    draw_edge(out, listing->arena, edge, number);
  fputs("}\n", out);
}

void ld_finish_dot(FILE *out) { fputs("}\n", out); }
