// Effects are edges, and an edge says what a guard could test.
// RUN: %raw %s | %analyze -loopdep-report=%t.json 2>&1 | FileCheck %s
// RUN: FileCheck %s --check-prefix=JSON < %t.json
void log_value(int value);

// CHECK-LABEL: function noisy
// CHECK: effect S1 -> S1 (it makes a volatile access at line [[@LINE+6]]): carried
// CHECK: effect S2 -> S2 (it calls 'log_value', {{.*}} at line [[@LINE+6]]): carried
// JSON: "effects": [
// JSON: "kind": "effect"
void noisy(volatile int *port, int n) {
  for (int i = 0; i < n; i++) {
    port[i] = i;
    log_value(i);
  }
}

// JSON: "function": "shifted"
// JSON: "absent_if": "{{.*}}k
void shifted(double *a, int n, int k) {
  for (int i = 0; i < n; i++)
    a[i + k] = a[i] / 3;
}
