// LLVM makes vectors of the copy, and still of the original, wherever it does without the plugin.
// REQUIRES: x86_64, llvm-22
// RUN: %clang -O2 -march=x86-64-v3 -S -emit-llvm %s -o %t.ll
// RUN: FileCheck %s --check-prefix=ORIGINAL < %t.ll
// RUN: FileCheck %s --check-prefix=COPY < %t.ll

// ORIGINAL-LABEL: define {{.*}} @last_below(
// ORIGINAL: fcmp olt <8 x float>
// COPY-LABEL: define {{.*}} @last_below.loopdep.0.body(
// COPY: fcmp olt <8 x float>
int last_below(const float *levels, int count, float limit) {
  int last = -1;
  for (int k = 0; k < count; k++)
    if (levels[k] < limit)
      last = k;
  return last;
}

// ORIGINAL-LABEL: define {{.*}} @narrow(
// ORIGINAL: fdiv <8 x float>
// COPY-LABEL: define {{.*}} @narrow.loopdep.0.body(
// COPY: fdiv <8 x float>
void narrow(float *v, unsigned long count) {
  for (unsigned k = 0; k < count; k++)
    v[k] = 1 / v[k];
}
