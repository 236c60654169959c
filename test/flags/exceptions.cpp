// Shared loops in a try block, in a handler, and in a destructor that runs during unwinding.
// RUN: clang++ -O2 %s -o %t.plain && %t.plain > %t.expected
// RUN: %clang --driver-mode=g++ %force %{remarks} -O2 %s -o %t 2>&1 | FileCheck %s
// RUN: env OMP_NUM_THREADS=3 %t > %t.actual && diff %t.expected %t.actual
#include <cstdio>

struct Summary {
  const long *a;
  int n;

  ~Summary() {
    long sum = 0;
    // CHECK-DAG: exceptions.cpp:[[@LINE+1]]:5: remark: parallelized: {{.*}}reduction
    for (int i = 0; i < n; i++)
      sum += a[i] ^ i;
    std::printf("sum %ld\n", sum);
  }
};

__attribute__((noinline)) long checked(long value, long limit) {
  if (value > limit)
    throw value;
  return value + 1;
}

__attribute__((noinline)) void work(long *a, int n, long limit) {
  const Summary summary{a, n};
  long sum = 0;
  try {
    // CHECK-DAG: exceptions.cpp:[[@LINE+1]]:5: remark: parallelized: {{.*}}scan
    for (int i = 0; i < n; i++)
      a[i] = sum += i % 7;
    // CHECK-DAG: exceptions.cpp:[[@LINE+1]]:5: remark: left sequential: {{.*}}{{throw|exception}}
    for (int i = 0; i < n; i++)
      a[i] = checked(a[i], limit);
  } catch (long value) {
    // CHECK-DAG: exceptions.cpp:[[@LINE+1]]:5: remark: parallelized: doall
    for (int i = 0; i < n; i++)
      a[i] += value * sum;
    throw;
  }
}

int main() {
  static long a[5000];
  for (long limit = 100000; limit > 1000; limit /= 10) {
    try {
      work(a, 5000, limit);
    } catch (long value) {
      std::printf("caught %ld\n", value);
    }
  }
}
