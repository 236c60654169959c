// The passes behave in opt as LLVM's own do.
// RUN: %raw %s > %t.ll

// RUN: %opt -passes='mem2reg,print<loopdep>' -disable-output %t.ll 2>&1 | FileCheck %s --implicit-check-not=hint
// CHECK: function scale
// CHECK: verdict: parallelized: doall
// CHECK: function few
// CHECK: counter i1: 0 to 499
// RUN: not %opt -passes='mem2reg,print<loopdep>' -loopdep-report=%t.json -disable-output %t.ll 2>&1 | FileCheck %s -check-prefix=FILES
// FILES: a report needs the whole module

// RUN: %opt -passes='mem2reg,print<loopdep>' -filter-print-funcs=few -disable-output %t.ll 2>&1 | FileCheck %s -check-prefix=ONE --implicit-check-not=scale
// RUN: %analyze -filter-print-funcs=few %t.ll 2>&1 | FileCheck %s -check-prefix=ONE --implicit-check-not=scale
// ONE: function few

// RUN: %opt -passes='print<loopdep>' -disable-output %t.ll 2>&1 | FileCheck %s -check-prefix=MEMORY
// RUN: %opt -passes=loopdep -disable-output %t.ll 2>&1 | FileCheck %s -check-prefix=MEMORY
// MEMORY: hint: 'scale' keeps its variables in memory; run mem2reg first
// RUN: clang -S -emit-llvm -o - %s | %analyze 2>&1 | FileCheck %s -check-prefix=OPTNONE
// OPTNONE: hint: 'scale' is optnone

// RUN: %opt -passes='function(mem2reg),loopdep' -S %t.ll | not grep few.loopdep
// RUN: %opt -passes='function(mem2reg),loopdep<force>' -S %t.ll | grep few.loopdep
// RUN: not %opt -passes='loopdep<forse>' -disable-output %t.ll 2>&1 | FileCheck %s -check-prefix=MISSPELT
// MISSPELT: loopdep has no parameter 'forse', but force;

// A printed pipeline gives the same code again.
// RUN: %opt -passes='default<O2>' -print-pipeline-passes -disable-output %t.ll > %t.pipeline
// RUN: FileCheck %s -check-prefix=PIPELINE --input-file=%t.pipeline
// PIPELINE: loopdep-annotations,{{.*}},loopdep-marks,{{.*}},loopdep<final>,{{.*}}function(loopdep-late)
// RUN: %opt -passes='default<O2>' -S %t.ll -o %t.first
// RUN: %opt -passes="$(cat %t.pipeline)" -S %t.ll -o %t.again
// RUN: grep -q scale.loopdep %t.again && diff %t.first %t.again

// RUN: %opt --print-passes | FileCheck %s -check-prefix=LIST
// RUN: opt --print-passes -load-pass-plugin=%plugin | FileCheck %s -check-prefix=LIST
// LIST: loopdep<force;
// LIST: print<loopdep>

void scale(double *a, long n) {
  for (long i = 0; i < n; i++)
    a[i] *= 3;
}

void few(double *a) {
  for (long i = 0; i < 500; i++)
    a[i] *= 3;
}

// CHECK: function pages
// CHECK: assumes count*size >= 0 {{[^>]*$}}
void pages(char *a, unsigned long count, unsigned long size) {
  for (unsigned long at = 0; at < count * size; at += 4096)
    a[at] = 0;
}
