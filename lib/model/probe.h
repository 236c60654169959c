/* Scratch storage whose subscripts the model cannot follow, but that are the same in all
 * iterations. The guard then goes through the branches and addresses of the first iteration, and
 * does nothing else of it. That shows what each array's extent is, and that all scratch is written
 * before it is read. */
#ifndef LD_MODEL_PROBE_H
#define LD_MODEL_PROBE_H

#include "model/lifter.h"

typedef struct {
  const ld_poly *base;
  bool is_scratch; /* Otherwise it is only read. */
  ld_span extent;  /* An LD_LEAST and an LD_GREATEST, whose origin is NULL. */
} ld_probed;

typedef struct ld_probe {
  LD_LIST(ld_probed) arrays;
  ld_table slice;         /* By frame and value, the instructions that it runs, */
  ld_table array_of;      /* and for operations, 1 + the number of their array. */
  const ld_poly *is_safe; /* If this holds, nothing changes what it loads. */
} ld_probe;

/* NULL unless the nest has such scratch. */
ld_probe *ld_find_probe(ld_lifter *lifter);
/* Has the nest rely on it. */
void ld_use_probe(ld_lifter *lifter, ld_probe *probe);
bool ld_is_probed_scratch(const ld_nest *nest, const ld_poly *base);

#endif
