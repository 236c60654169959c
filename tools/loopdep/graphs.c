/* Has Graphviz draw each loop's dependence graph. */
#include "report.h"

#include "support/label.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* More could not be read, so a larger graph shows only its main cycles. */
enum { MOST_STATEMENTS = 16, MOST_EDGES = 32 };

/* An idle copy is the one for when the inner loops do not run. */
const ld_json *chief_copy(const source_loop *loop) {
  const ld_json *idle = NULL;
  LD_EACH (copy, loop->reported) {
    if (outcome_of(*copy) != loop->best)
      continue;
    if (!ld_json_is_true(ld_json_member(*copy, "idle")))
      return *copy;
    idle = idle ? idle : *copy;
  }
  return idle;
}

bool is_carried(const ld_json *edge) { return ld_json_is_true(ld_json_member(edge, "carried")); }

/* "flow a (<, =)" and so on. */
static const char *edge_text(ld_arena *arena, const ld_json *edge) {
  const ld_json *directions = ld_json_member(edge, "direction");
  const char *vector = "";
  for (int k = 0; k < ld_json_length(directions); k++) {
    int64_t distance = ld_json_number(ld_json_element(ld_json_member(edge, "distance"), k));
    const char *direction = text_of(arena, ld_json_element(directions, k));
    vector = ld_join(arena, vector, ", ",
                     distance    ? ld_format(arena, "%" PRId64, distance)
                     : direction ? direction
                                 : "*");
  }
  return ld_format(arena, "%s %s (%s)", member_text(arena, edge, "kind"),
                   member_text(arena, ld_json_member(edge, "source"), "variable"), vector);
}

static int64_t number_in(const ld_json *object, const char *key) {
  return ld_json_number(ld_json_member(object, key));
}

static int64_t end_of(const ld_json *edge, const char *end) {
  return number_in(ld_json_member(edge, end), "statement");
}

bool is_certain(ld_arena *arena, const ld_json *edge) {
  return !strcmp(member_text(arena, edge, "certainty"), "must");
}

/* Graphviz draws the loops at one node across each other's labels, so those are always joined. */
static bool are_joined(ld_arena *arena, const ld_json *a, const ld_json *b) {
  return end_of(a, "source") == end_of(b, "source") && end_of(a, "sink") == end_of(b, "sink") &&
         (end_of(a, "source") == end_of(a, "sink") ||
          (is_carried(a) == is_carried(b) && is_certain(arena, a) == is_certain(arena, b)));
}

/* One arrow stands for the edge and the later ones like it. */
static void write_edge(ld_arena *arena, FILE *out, arrows all, const arrow *drawn) {
  const ld_json *edge = drawn->edge;
  bool is_control = drawn->is_control;
  const char *label = "";
  bool carried = false, certain[2] = {0}; /* By whether they are carried. */
  LD_EACH (each, all) {
    const ld_json *other = each->edge;
    if (each->is_control != is_control || !are_joined(arena, edge, other))
      continue;
    if (each < drawn)
      return;
    label = ld_join(arena, label, "\n",
                    ld_format(arena, " %s", printable(arena, edge_text(arena, other))));
    certain[is_carried(other)] |= is_certain(arena, other);
    carried |= is_carried(other);
  }
  const char *color = carried ? "#c62828" : "#555555",
             *style = certain[carried] ? "solid" : "dashed";
  fprintf(out, "%" PRId64 " -> %" PRId64 " [color=\"%s\", fontcolor=\"%s\", style=%s, ",
          end_of(edge, "source"), end_of(edge, "sink"), color, color,
          is_control ? "dotted" : style);
  ld_write_label(out, is_control ? "" : label);
  fputs("];\n", out);
}

/* Statements are listed in the order of their numbers. -1 if that one is not there. */
static int position_of(const ld_json *statements, int64_t number) {
  for (int low = 0, high = ld_json_length(statements); low < high;) {
    int middle = (low + high) / 2;
    int64_t found = number_in(ld_json_element(statements, middle), "number");
    if (found == number)
      return middle;
    *(found < number ? &low : &high) = middle + (found < number);
  }
  return -1;
}

static arrows arrows_of(ld_arena *arena, const ld_json *loop) {
  static const char *const LISTS[] = {"dependences", "control", "effects"};
  const ld_json *statements = ld_json_member(loop, "statements");
  arrows all = {0};
  for (int list = 0; list < LD_COUNT(LISTS); list++) {
    const ld_json *edges = ld_json_member(loop, LISTS[list]);
    for (int k = 0; k < ld_json_length(edges); k++) {
      const ld_json *edge = ld_json_element(edges, k);
      arrow each = {edge, position_of(statements, end_of(edge, "source")),
                    position_of(statements, end_of(edge, "sink")), !strcmp(LISTS[list], "control")};
      if (each.source >= 0 && each.sink >= 0)
        LD_PUSH(arena, all, each);
    }
  }
  return all;
}

static bool touches(arrows all, int statement) {
  LD_EACH (each, all)
    if (each->source == statement || each->sink == statement)
      return true;
  return false;
}

static bool write_graph(ld_arena *arena, FILE *out, card *each) {
  const ld_json *loop = chief_copy(each->loop), *statements = ld_json_member(loop, "statements");
  int count = ld_json_length(statements);
  arrows all = arrows_of(arena, loop);
  bool is_large = count > MOST_STATEMENTS || all.count > MOST_EDGES;
  if (is_large)
    all = main_cycles(arena, each->loop, all, count);
  if (count < 1 || (is_large && !all.count))
    return false;
  fputs("digraph {\nbgcolor=transparent; nodesep=0.3; ranksep=0.25;\n"
        "node [shape=box, fontname=Helvetica, fontsize=10, height=0.3];\n"
        "edge [fontname=Helvetica, fontsize=10, arrowsize=0.7];\n",
        out);
  for (int k = 0; k < count; k++) {
    if (is_large && !touches(all, k))
      continue;
    each->shown += is_large;
    const ld_json *statement = ld_json_element(statements, k);
    fprintf(out, "%" PRId64 " [", number_in(statement, "number"));
    const char *text = printable(arena, member_text(arena, statement, "text"));
    int64_t line = number_in(statement, "line");
    ld_write_label(out, line ? ld_format(arena, "line %" PRId64 ": %s", line, text) : text);
    fputs("];\n", out);
  }
  LD_EACH (drawn, all)
    write_edge(arena, out, all, drawn);
  fputs("}\n", out);
  return true;
}

/* dot writes one SVG document after the other. */
static bool share_out(ld_arena *arena, FILE *pictures, cards all) {
  char *text = NULL;
  bool is_read = !fseek(pictures, 0, SEEK_SET) && getdelim(&text, &(size_t){0}, 0, pictures) > 0;
  const char *rest = is_read ? text : "";
  LD_EACH (each, all) {
    if (!each->graph || !rest)
      continue;
    const char *start = strstr(rest, "<svg");
    if ((rest = start ? strstr(start, "</svg>") : NULL))
      each->graph = ld_format(arena, "%.*s</svg>", (int)(rest - start), start);
  }
  bool is_whole = rest;
  free(text);
  return is_whole || complain("Graphviz's dot has not drawn all the graphs");
}

static bool draw_through(ld_arena *arena, cards all, FILE *graphs, FILE *pictures) {
  LD_EACH (each, all)
    each->graph = write_graph(arena, graphs, each) ? "" : NULL;
  if (!ftell(graphs))
    return true;
  if (fseek(graphs, 0, SEEK_SET))
    return complain("cannot write a temporary file: %s", strerror(errno));
  int error =
      run_program(arena, WORDS("dot", "-Tsvg"), "", fileno(graphs), fileno(pictures), false);
  if (error)
    return complain("cannot run dot, from the package graphviz: %s",
                    error > 0 ? strerror(error) : "it failed");
  return share_out(arena, pictures, all);
}

bool draw_graphs(ld_arena *arena, cards all) {
  FILE *files[] = {tmpfile(), tmpfile()};
  bool ok = files[0] && files[1] ? draw_through(arena, all, files[0], files[1])
                                 : complain("cannot make a temporary file: %s", strerror(errno));
  for (int k = 0; k < LD_COUNT(files); k++)
    if (files[k])
      fclose(files[k]);
  return ok;
}
