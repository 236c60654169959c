/* The ways in which a plan can change the order of a nest. */
#ifndef LD_PLAN_TRANSFORMATIONS_H
#define LD_PLAN_TRANSFORMATIONS_H

typedef enum {
  LD_TILED = 1,
  LD_INTERCHANGED = 2,
  LD_FUSED = 4,
  LD_DISTRIBUTED = 8,
  LD_SKEWED = 16,
  LD_JAMMED = 32,
  LD_PACKED = 64,
  LD_ALIGNED = 128,
  LD_RENAMED = 256,
  LD_PRIVATIZED = 512,
  LD_VECTORIZED = 1024,
  /* These can be disabled, but no remark lists them. */
  LD_ADDRESS_CHECKS = 2048,
  LD_INSPECTING = 4096,
  LD_PIPELINING = 8192,
} ld_transformation;

#endif
