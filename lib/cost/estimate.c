#include "cost/estimate.h"

static const int THREADS[LD_TEAM_SIZES] = {1, 2, 3, 4, 16};
static const double WEIGHTS[LD_TEAM_SIZES] = {0, 0.9, 0, 0, 0.1};

ld_estimate ld_estimate_of(ld_demand demand) {
  ld_estimate estimate;
  for (int k = 0; k < LD_TEAM_SIZES; k++) {
    double time =
        demand.total / (demand.width > 0 && demand.width < THREADS[k] ? demand.width : THREADS[k]);
    estimate.on[k] = time > demand.serial ? time : demand.serial;
  }
  return estimate;
}

ld_estimate ld_sequential(double time) { return ld_estimate_of((ld_demand){time, time, 1}); }

ld_estimate ld_add_estimate(ld_estimate a, double weight, ld_estimate b) {
  for (int k = 0; k < LD_TEAM_SIZES; k++)
    a.on[k] += weight * b.on[k];
  return a;
}

double ld_expected_time(ld_estimate estimate) {
  double time = 0;
  for (int k = 0; k < LD_TEAM_SIZES; k++)
    time += WEIGHTS[k] * estimate.on[k];
  return time;
}

bool ld_scales(ld_estimate estimate) {
  return estimate.on[LD_TEAM_SIZES - 1] * THREADS[LD_TEAM_SIZES - 1] <= 2 * estimate.on[0];
}

int ld_least_threads(ld_estimate estimate, double time) {
  for (int k = 0; k < LD_TEAM_SIZES - 1; k++)
    if (estimate.on[k] <= time)
      return THREADS[k];
  return 0;
}
