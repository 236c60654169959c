// Self times, trip counts and copies, from the build to the open page.
// RUN: rm -rf %t && mkdir %t && cd %t && cp %s steps.c
// RUN: printf '#!/bin/sh\necho "opens $1"\n' > browser && chmod +x browser
// RUN: env BROWSER=./browser CC=clang loopdep report -o 'a $(page).html' --open steps \
// RUN:   --build '$CC steps.c -lm -o steps -mllvm -loopdep-disable=pipeline' \
// RUN:   --run './steps' 2>&1 | FileCheck %s --check-prefix=STEPS --implicit-check-not=alone
// STEPS: loopdep: building: $CC
// STEPS: loopdep: running: ./steps
// STEPS-NEXT: its own message
// STEPS: loopdep: drawing the graphs
// STEPS: opens /{{.*}}/a $(page).html

// RUN: FileCheck %s --check-prefix=PAGE < 'a $(page).html'
// RUN: loopdep explain steps.c -- -mllvm -loopdep-disable=pipeline | tail -n 1 > totals
// RUN: grep '1 removed' totals && grep -Ff totals 'a $(page).html'
// RUN: env LOOPDEP_STATS=1 ./steps 2>&1 | FileCheck %s --check-prefix=STATS

// RUN: echo '[{"directory": ".", "file": "steps.c", "command": "cc -c steps.c"}]' > compile_commands.json
// RUN: loopdep report -o untimed.html -p . steps && grep -Ff totals untimed.html
// RUN: grep 'This page has no timings' untimed.html && grep 'SHELL:-mllvm' untimed.html

// RUN: fails() { pattern=$1; shift; not loopdep report -o failed.html "$@" 2>&1 | grep -- "$pattern"; }
// RUN: fails 'the build has failed' --build false steps
// RUN: fails 'must compile all their sources again' --build true /bin/sh
// RUN: fails 'the run has failed' --run false steps
// RUN: not test -e failed.html
// RUN: loopdep report -o quiet.html --run true steps 2>&1 | grep 'has printed no statistics'
#include <math.h>
#include <stdio.h>

enum { N = 100000 };
static double a[N], b[N];
static volatile int few = 5;

static inline __attribute__((always_inline)) void smooth(double *signal) {
  // PAGE: <th>Why
  // PAGE-NEXT: steps.c:[[@LINE+3]]</a> in smooth<td{{.*}}<td class=number>40<td class=number>99,999<td class=number>{{.*}}×
  // STATS-DAG: steps.c:[[@LINE+2]]: in main (left sequential): 20 calls, [[T:[0-9.]+]] ms, [[T]] ms alone; 0 parallel; 20 sequential; self [[T]] ms ([[T]] alone); 1999980 iterations{{$}}
  // STATS-DAG: loopdep run: {{[0-9.]+}} ms in process {{[0-9]+$}}
  for (int i = 1; i < N; i++)
    signal[i] = sqrt(sin(signal[i - 1]) + signal[i] + 2);
}

int main(void) {
  // PAGE: steps.c:[[@LINE+1]]</a> in main{{.*}}<td class=number>1<td class=number>20<td
  for (int step = 0; step < 4 * few; step++) {
    smooth(a);
    smooth(b);
  }
  double x = a[N - 1];
  for (int k = 0; k < 2000000; k++)
    // PAGE: steps.c:[[@LINE+2]]</a> in main<td {{.*}}too brief to time<td class=number>2,000,000<td
    // STATS-DAG: steps.c:[[@LINE+1]]: in main (left sequential): 2000000 calls, {{.*}} iterations; {{[0-9]+}} untimed{{$}}
    for (int j = 0; j < few; j++)
      x = 1 / (x + 1);
  for (int k = 0; k < 2; k++)
    x += b[k + 1];
  fputs("its own message\n", stderr);
  return x < 0;
}
