// Whole functions that are left alone, each with its reason and with the code it has without us.
// RUN: %clang -O0 -S %s -o %t.with.s -Rpass-missed=loopdep 2>&1 | FileCheck %s --check-prefix=O0
// RUN: %clang -O0 -S %s -o %t.with.s && clang -O0 -S %s -o - | diff - %t.with.s
// O0: left sequential: its function is not being optimized; compile with -O1 or higher
// RUN: %clang -O2 -fsanitize=address -S %s -o /dev/null -Rpass-missed=loopdep 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SANITIZER
// SANITIZER: left sequential: its function is compiled with a sanitizer
// RUN: %clang -O2 --target=i686-linux-gnu -S %s -o %t.with.s
// RUN: clang -O2 --target=i686-linux-gnu -S %s -o - | diff - %t.with.s
// RUN: %clang -O2 --target=i686-linux-gnu -S %s -o /dev/null -Rpass-missed=loopdep 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TARGET
// TARGET: left sequential: loopdep has no runtime for this target
// The runtime's module flags must not clash with the program's.
// RUN: %clang -O2 -fshort-wchar -fPIC -c %s -o /dev/null -Rpass=loopdep 2>&1 | FileCheck %s
// CHECK: remark: parallelized: doall; guard: no overlap among 'out', 'in'
void scale(double *out, const double *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = 2 * in[i];
}
