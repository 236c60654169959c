// A function with nothing transformed has the same code as without the plugin, though its caller,
// its callee or a function that shares its data is transformed.
// DEFINE: %{code} = llvm-objdump -dr --no-addresses \
// DEFINE:   --disassemble-symbols=smooth,weight,report,bump,around
// RUN: clang -O2 -ffunction-sections -c %s -o %t.o && %{code} %t.o > %t.expected
// RUN: grep '>:$' %t.expected | count 5
// RUN: %clang %{remarks} -O2 -ffunction-sections -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=parallelized: --implicit-check-not=transformed:
// RUN: %{code} %t.o | diff %t.expected -
#define APART __attribute__((noinline))

int printf(const char *, ...);

static int calls, limits[4];

APART double smooth(double *a, int n) {
  double sum = 0;
  for (int i = 1; i < n; i++)
    sum += a[i] = a[i - 1] / a[i];
  return sum;
}

APART static double weight(double x) {
  while (x > limits[1])
    x *= 0.99;
  return x;
}

APART void weigh(double *a, int n) {
  // CHECK: neighbours.c:[[@LINE+1]]:3: remark: parallelized: doall
  for (int i = 0; i < n; i++)
    a[i] = weight(a[i]) + limits[i & 3];
}

void bump(int *counts, int which) {
  limits[which & 3]++;
  counts[0] += calls;
  counts[1] += calls;
}

int around(double *a, int n, const int *other) {
  int before = *other + ++calls;
  weigh(a, n);
  return before + calls;
}

void report(double *a, int n) {
  for (int i = 0; i < n; i++)
    printf("%f\n", smooth(a, i));
}
