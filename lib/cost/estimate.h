/* The one measure by which plans are compared: their time, as a function of the thread count. */
#ifndef LD_COST_ESTIMATE_H
#define LD_COST_ESTIMATE_H

#include <stdbool.h>

typedef struct {
  int vector_bytes, vector_registers;
  int level_1_bytes, level_2_bytes;
} ld_machine;

/* What some code asks of the machine, in any unit of time. */
typedef struct {
  double total;  /* The time of all threads together. */
  double serial; /* The part of it that cannot overlap with itself. */
  double width;  /* The most threads that find work; 0 for any number. */
} ld_demand;

enum { LD_TEAM_SIZES = 5 };

/* The time on 1, 2, 3, 4 and 16 threads. */
typedef struct {
  double on[LD_TEAM_SIZES];
} ld_estimate;

ld_estimate ld_estimate_of(ld_demand demand);
ld_estimate ld_sequential(double time);
/* a + weight * b */
ld_estimate ld_add_estimate(ld_estimate a, double weight, ld_estimate b);
/* The number of threads is not known when a program is compiled. This is the mean over machines, of
 * which most have few. */
double ld_expected_time(ld_estimate estimate);
/* Does it keep many threads busy? */
bool ld_scales(ld_estimate estimate);
/* The fewest threads, up to 4, on which it takes no more than `time`; 0 if there are none. */
int ld_least_threads(ld_estimate estimate, double time);

/* A plan has to take no more than this share of the time that it replaces. */
#define LD_WORTHWHILE_TIME 0.8

#endif
