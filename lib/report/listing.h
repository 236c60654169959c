/* The dependence graphs of a function's loops, as people and other tools get to see them: with the
 * instructions of one expression as one statement, and each edge once. */
#ifndef LD_REPORT_LISTING_H
#define LD_REPORT_LISTING_H

#include "plan/loops.h"

/* Each loop gets this once to be lifted, and once for its dependences through memory. */
enum { LD_LISTING_BUDGET = 4 * LD_NEST_BUDGET };

/* A loop in the source, with the model in which it is outermost. */
typedef struct ld_listed_loop {
  const struct ld_listed_loop *parent;
  int index, depth; /* The depth is 1 for an outermost loop. */
  ld_graph *graph;
  const ld_nest *nest;
  const ld_poly
      *assumes; /* What the dependences found with its model, and those not found, rely on. */
  LD_LIST(struct ld_component) components;
  void *origin;
} ld_listed_loop;

/* A store, a call, a branch or a shared value, with the expression that only it uses. */
typedef struct {
  const ld_listed_loop *loop;
  ld_place place;
  const char *text;
} ld_statement;

typedef struct {
  int statement; /* Its index. */
  const char *name;
  const char *text; /* With its subscript. */
  ld_place place;
  void *instruction;
} ld_endpoint;

/* What an edge means for the loop that carries it. */
typedef enum {
  LD_ORDERS,      /* The two have to run in order. */
  LD_AVOIDABLE,   /* A guard or a recomputation removes it. */
  LD_ACCUMULATES, /* It is part of a reduction. */
  LD_RUNS_ON,     /* It is part of a scan. */
} ld_scalar_role;

typedef struct {
  ld_edge_kind kind;
  bool through_scalar;
  ld_endpoint source, sink;
  const ld_listed_loop *scope; /* The innermost loop around both; the vector has its depth. */
  int carrier;                 /* The depth of the loop that carries it; 0 if none does. */
  ld_vector vector;
  ld_test test;
  const char *assumes;   /* NULL if nothing is. */
  const char *absent_if; /* What a guard could test; NULL if there is nothing. */
  ld_scalar_role role;
  bool ordered; /* Its reduction or scan is in floating point that may not be regrouped. */
} ld_dependence;

typedef enum {
  LD_CLASS_PARALLEL,
  LD_CLASS_REDUCTION,
  LD_CLASS_SCAN,
  LD_CLASS_RECURRENCE,
  LD_CLASS_UNKNOWN,
} ld_class;

/* Statements that depend on each other within one run of a loop. */
typedef struct ld_component {
  LD_LIST(int) statements;
  ld_class class;
  int64_t distance; /* LD_CLASS_RECURRENCE: the shortest that its cycles carry. */
  bool ordered;
} ld_component;

/* Two accesses to one variable that never meet, in any loop. */
typedef struct {
  ld_endpoint first, second;
  ld_test test;
  const char *assumes;
} ld_independence;

typedef struct {
  int independent, must, may;
} ld_totals;

typedef struct {
  ld_arena *arena;
  const char *name, *symbol;       /* As in the source, and as for the linker. */
  LD_LIST(ld_listed_loop *) loops; /* Outer before inner. */
  LD_LIST(ld_statement) statements;
  LD_LIST(ld_dependence) dependences;
  LD_LIST(ld_independence) independences;
  ld_totals totals;      /* Of the pairs of a store and a load that are in one loop. */
  ld_table statement_of; /* An instruction's statement, counting from 1. */
  ld_table updates;      /* The ld_update of a pair of a store and a load. */
} ld_listing;

/* A store whose value is a load's, combined with something else by an associative operator. */
typedef struct {
  bool ordered;
} ld_update;

bool ld_loop_encloses(const ld_listed_loop *outer, const ld_listed_loop *inner);
const char *ld_kind_text(ld_edge_kind kind);
const char *ld_class_text(ld_class class);

/* statements.c: the loops, their statements, and the edges that pass no memory. */
ld_listing *ld_list_function(ld_planner *planner, LLVMValueRef function);
/* edges.c: adds the dependences through memory. */
void ld_list_edges(ld_listing *listing);
/* classes.c: finds and classes the strongly connected components of each loop. */
void ld_classify_components(ld_listing *listing);

#endif
