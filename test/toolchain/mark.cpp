// The mark of independence counts for the one loop that it is in, also beside destructors.
// RUN: %compare %s
// RUN: %clang -O2 -Rpass=loopdep -fno-caret-diagnostics -c %s -o %t.o 2>&1 | grep trusts | count 1
#include <cstdio>
#include <vector>

namespace app {
inline void loopdep_independent() {}
} // namespace app

[[gnu::noinline]] std::vector<double> scatter(const std::vector<int> &to) {
  std::vector<double> a(to.size(), 1);
  for (std::size_t i = 0; i < to.size(); i++) { // expect: doall, trusts
    app::loopdep_independent();
    a[to[i]] += static_cast<double>(i);
  }
  for (int at : to)
    a[at / 2] = a[at / 2] * 0.5 + at;
  return a;
}

int main() {
  std::vector<int> to(10007);
  for (int i = 0; i < 10007; i++)
    to[i] = i * 13 % 10007;
  std::vector<double> a = scatter(to);
  for (int i = 0; i < 10007; i += 500)
    std::printf("%a\n", a[i]);
}
