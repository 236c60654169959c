// An iteration that does not fit the buffer is not speculated.
//
// RUN: %scratch
// RUN: %generate %s -o train
// RUN: LOOPDEP_PROFILE_FILE=raw ./train
// RUN: %use=raw -mllvm -loopdep-buffer-kib=8 -c %s 2>&1 | FileCheck %s --check-prefix=FITS
// RUN: %use=raw -mllvm -loopdep-buffer-kib=4 -c %s 2>&1 | FileCheck %s --check-prefix=EXCEEDS
#include <stdint.h>

enum { WALKS = 200, STEPS = 100, CELLS = 1 << 20 };

uint64_t cells[CELLS];

__attribute__((noinline)) void walk(long walks, int steps, int rounds) {
  // FITS: footprint.c:[[@LINE+2]]:3: remark: parallelized: speculative
  // EXCEEDS: footprint.c:[[@LINE+1]]:3: {{.*}}one iteration needs 4800 bytes of buffer, which has 4096
  for (long i = 0; i < walks; i++) {
    uint64_t state = i;
    for (int step = 0; step < steps; step++) {
      for (int r = 0; r < rounds; r++)
        state = (state ^ state >> 29) * 0x9e3779b97f4a7c15U + 1;
      uint64_t *cell = &cells[state % CELLS];
      state += *cell;
      *cell = state;
    }
  }
}

int main(void) { walk(WALKS, STEPS, 100); }
