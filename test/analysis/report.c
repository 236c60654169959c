// The JSON report and the DOT graph, from either pass.
// RUN: rm -rf %t && mkdir -p %t/folder
// RUN: %raw %s | %analyze -loopdep-report=%t/printed.json -loopdep-dot=%t/graph.dot 2> /dev/null
// RUN: %python -m json.tool --compact %t/printed.json | FileCheck %s
// RUN: %clang -O2 -g -c %s -o /dev/null -mllvm -loopdep-report=%t/folder
// RUN: %python -m json.tool --compact %t/folder/report.c.*.json | FileCheck %s
// RUN: FileCheck %s --check-prefix=DOT < %t/graph.dot
// RUN: dot -Tsvg %t/graph.dot | FileCheck %s --check-prefix=SVG
// RUN: not %clang -O2 -c %s -o /dev/null -mllvm -loopdep-report=%t/missing/r.json 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ERROR
// ERROR: error: loopdep: cannot write '{{.*}}missing/r.json': No such file or directory

double a[1000][1000];

// CHECK: {"version":1,"loops":[{"function":"odd \"name\" \\N &amp;"
// CHECK-SAME: "file":"{{.*}}report.c","line":[[@LINE+15]],
// CHECK-SAME: "strategy":"sequential"
// CHECK-SAME: "obstacle":{"reason":"dependence",
// CHECK-SAME: "dependences":[{"kind":"flow","through":"memory","carried":true,"certainty":"must",
// CHECK-SAME: "direction":["<",">"],"distance":[2,-1],"test":"{{strong-siv|exact}}","assumes":{{"[^"]*"}},
// CHECK-SAME: "source":{"statement":1,"variable":"a",{{[^}]*}}"line":[[@LINE+12]],
// CHECK-SAME: "components":[{"class":"recurrence","distance":2,
// CHECK-SAME: "line":[[@LINE+9]],
// CHECK-SAME: "strategy":"doall"
// CHECK-SAME: "dependences":[{"kind":"flow","through":"memory","carried":false,
// CHECK-SAME: "totals":{"independent":0,"must":1,"may":0}}
// DOT: f1_s1 -> f1_s1 [color=red, style=solid, label="flow a\n(<, >) (2, -1)"];
// SVG: >odd &quot;name&quot; \N &amp;amp;</text>
void shear(int n) __asm__("odd \"name\" \\N &amp;");
void shear(int n) {
  for (int i = 2; i < 1000; i++)
    for (int j = 0; j < n; j++)
      a[i][j] = a[i - 2][j + 1] / 3;
}
