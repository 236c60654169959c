// As remedies.c, for what only C++ has.
// DEFINE: %{flags} = -O2 -fno-caret-diagnostics -S -emit-llvm -o /dev/null
// RUN: %clang %{flags} -Rpass-missed=loopdep %s 2>&1 | FileCheck %s
// RUN: %clang %{flags} -DFIX -Rpass=loopdep %s 2>&1 | FileCheck %s --check-prefix=FIXED
#ifdef FIX
double elsewhere(double x) noexcept;
#else
double elsewhere(double x);
#endif
static inline void loopdep_independent() {}

// CHECK: :[[@LINE+3]]:3: {{.*}}declare it noexcept and say so with a call of loopdep_independent()
// FIXED: :[[@LINE+2]]:3: remark: parallelized
void unmarked(double *a, int n) {
  for (int i = 0; i < n; i++) {
#ifdef FIX
    loopdep_independent();
#endif
    a[i] = elsewhere(a[i]);
  }
}

// CHECK: :[[@LINE+3]]:3: remark: {{.*}}; declare the function noexcept
// FIXED: :[[@LINE+2]]:3: remark: parallelized
void marked(double *a, int n) {
  for (int i = 0; i < n; i++) {
    loopdep_independent();
    a[i] = elsewhere(a[i]);
  }
}
