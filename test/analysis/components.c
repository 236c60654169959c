// Scalars, control dependences, and the classes of strongly connected components.
// RUN: %raw %s | %analyze 2>&1 | FileCheck %s
int a[1000], b[1000], c[1000], bins[256];

// CHECK-LABEL: function scalars{{$}}
// CHECK: scalar state: recurrence
// CHECK: scalar previous: forwarded
// CHECK: scalar running: scan xor
// CHECK: scalar sum: reduction +
// CHECK: scalar k: induction by i1*step
// CHECK: scalar found: reduction last
// CHECK: scalar i: induction by i1
// CHECK: S1{{.*}}: set sum
// CHECK: S2{{.*}}: set running
// CHECK: S3{{.*}}: store b[i1]
// CHECK: S4{{.*}}: load a[i1]
// CHECK: S5{{.*}}: set state
// CHECK: S6{{.*}}: branch
// CHECK: S7{{.*}}: set found
// CHECK: flow S1 -> S1 scalar sum: carried, must, direction (<), distance (1), by ssa
// CHECK: flow S2 -> S2 scalar running: carried, must, direction (<), distance (1), by ssa
// CHECK: flow S2 -> S3 scalar running: loop-independent, must, direction (=), distance (0), by ssa
// CHECK: flow S4 -> S3 scalar previous: carried, must, direction (<), distance (1), by ssa
// CHECK: flow S5 -> S5 scalar state: carried, must, direction (<), distance (1), by ssa
// CHECK: control S6 -> S7: loop-independent, must, direction (=), distance (0), by ssa
// CHECK: flow S7 -> S7 scalar found: carried, must, direction (<), distance (1), by ssa
// CHECK: component {S1}: reduction
// CHECK: component {S2}: scan
// CHECK: component {S3}: parallel
// CHECK: component {S4}: parallel
// CHECK: component {S5}: recurrence of distance 1
// CHECK: component {S6}: parallel
// CHECK: component {S7}: reduction
int scalars(int n, int step) {
  int k = 0, sum = 0, running = 0, previous = 0, state = 1, found = -1;
  for (int i = 0; i < n; i++) {
    k += step;
    sum += a[i];
    running ^= a[i];
    b[i] = running + previous + k;
    previous = a[i];
    state = state * 5 + a[i];
    found = a[i] < 0 ? i : found;
  }
  return sum + state + found;
}

// CHECK-LABEL: function controlled{{$}}
// CHECK: scalar i: induction by i1
// CHECK: S1{{.*}}: branch
// CHECK: S2{{.*}}: store a[i1 + 1]
// CHECK: control S1 -> S2: loop-independent, must, direction (=), distance (0), by ssa
// CHECK: component {S1, S2}: recurrence of distance 1
void controlled(int n) {
  for (int i = 1; i < n; i++)
    if (a[i - 1] > 0)
      a[i] = 0;
}

// CHECK-LABEL: function leaves_early{{$}}
// CHECK: scalar i: induction by i1
// CHECK: S1{{.*}}: branch
// CHECK: S2{{.*}}: store b[i1]
// CHECK: control S1 -> S2: loop-independent, must, direction (=), distance (0), by ssa
// CHECK: control S1 -> S1: carried, must, direction (<), distance (1), by ssa
// CHECK: control S1 -> S2: carried, must, direction (<), distance (1), by ssa
// CHECK: component {S1}: recurrence of distance 1
// CHECK: component {S2}: parallel
int leaves_early(int n) {
  int i = 0;
  for (; i < n; i++) {
    if (a[i] < 0)
      break;
    b[i] = 1;
  }
  return i;
}

// CHECK-LABEL: function mixed{{$}}
// CHECK: scalar i: induction by i1
// CHECK: S1{{.*}}: store bins[(? % 256)]
// CHECK: S2{{.*}}: store b[i1 + 3]
// CHECK: S3{{.*}}: store c[i1 + 3]
// CHECK: component {S1}: reduction
// CHECK: component {S2}: scan
// CHECK: component {S3}: recurrence of distance 3
void mixed(int n) {
  for (int i = 3; i < n; i++) {
    bins[a[i] & 255] += 1;
    b[i] = b[i - 1] + a[i];
    c[i] = c[i - 3] / 2;
  }
}

// CHECK-LABEL: function permutes{{$}}
// CHECK: scalar i: induction by i1
// CHECK: S1{{.*}}: store b[?]
// CHECK: component {S1}: unknown
void permutes(int n) {
  for (int i = 0; i < n; i++)
    b[a[i]] = b[i] / 2;
}

// CHECK-LABEL: function largest{{$}}
// CHECK: scalar best: reduction max
// CHECK: scalar i: induction by i1
// CHECK: S1{{.*}}: branch
// CHECK: S2{{.*}}: load a[i1]
// CHECK: S3: set best
// CHECK: flow S3 -> S1 scalar best: carried, must, direction (<), distance (1), by ssa
// CHECK: control S1 -> S2: loop-independent, must, direction (=), distance (0), by ssa
// CHECK: control S1 -> S3: loop-independent, must, direction (=), distance (0), by ssa
// CHECK: flow S2 -> S3 scalar best: loop-independent, must, direction (=), distance (0), by ssa
// CHECK: flow S3 -> S3 scalar best: carried, must, direction (<), distance (1), by ssa
// CHECK: component {S1, S2, S3}: reduction
int largest(int n) {
  int best = 0;
  for (int i = 0; i < n; i++)
    if (a[i] > best)
      best = a[i];
  return best;
}
