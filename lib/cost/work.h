/* How much a nest has to do, in the operations of ir/costs.h. The runtime turns work into time by
 * measuring. */
#ifndef LD_COST_WORK_H
#define LD_COST_WORK_H

#include "model/nest.h"

typedef struct {
  const ld_poly *work; /* Of one execution. */
  bool is_guess;       /* Some trip count or call is not known when it starts. */
} ld_cost;

ld_cost ld_cost_of(const ld_nest *nest);
/* Of one execution of a loop in it; 0 where the values from before the nest rule that out. */
const ld_poly *ld_work_of_loop(const ld_nest *nest, const ld_loop *loop);
/* About the mean of `p` over the nest; NULL if it has no bound. */
const ld_poly *ld_typical(const ld_nest *nest, const ld_poly *p);

/* The trips of a loop whose count comes from the data, such as a row of a sparse matrix. */
enum { LD_GUESSED_TRIPS = 16 };
/* That many, or the most that the loop can have. */
int ld_guess_trips(const ld_loop *loop);
/* Of one execution of the loop, with that guess for it and each loop in it. */
int64_t ld_guess_work(const ld_nest *nest, const ld_loop *loop);
/* Of one iteration without the loops inside it, but with those of its callees. */
int64_t ld_cost_with_callees(const ld_nest *nest, const ld_loop *loop);
/* Of one execution of the loop, where the sizes that the nest is given are large. */
double ld_work_at_scale(const ld_nest *nest, const ld_loop *loop);
/* The same for one of its iterations. */
double ld_iteration_at_scale(const ld_nest *nest, const ld_loop *loop);
/* What one more operation in that loop adds to the work of the outermost, as a share of it. */
double ld_share_of_operation(const ld_nest *nest, const ld_loop *loop);
/* The same for the guard's pass over an index array, which the nest may go through many times. */
double ld_share_of_scan(const ld_nest *nest, const ld_scan *scan);

#endif
