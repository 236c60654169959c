// The members of std::string that a module borrows are those of its own target.
// RUN: %compare %s %{link}
#include "corpus.h"
#include <string>

KERNEL void weigh(const std::string *words, int n, size_t *weights) {
  for (int i = 0; i < n; i++) { // expect: doall, heap
    std::string longer = words[i] + " and a tail that needs the heap";
    longer.insert(1, words[i]);
    size_t weight = 0;
    for (char letter : longer)
      weight = weight * 31 + static_cast<size_t>(letter + 1);
    weights[i] = weight;
  }
}

int main() {
  constexpr int N = 300;
  static std::string words[N];
  static size_t weights[N];
  for (int i = 0; i < N; i++)
    words[i].assign(static_cast<size_t>(i % 20), static_cast<char>(i));
  weigh(words, static_cast<int>(opaque(N)), weights);
  digest("weights", weights, sizeof weights);
}
