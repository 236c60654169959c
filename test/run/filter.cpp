// A filter that answers each line before it gets the next must not wait for more.
// RUN: clang++ -O2 %s -o %t.plain && %python %S/Inputs/converse.py %t.plain > %t.expected
// RUN: %clang -O2 --driver-mode=g++ %force %s -o %t
// RUN: for how in fgets synchronized buffered; do \
// RUN:   env LOOPDEP_STATS=1 OMP_NUM_THREADS=2 timeout 60 %python %S/Inputs/converse.py %t $how \
// RUN:     2> %t.stats | cmp - %t.expected && grep -E 'ahead: [23][0-9]{2} used' %t.stats || exit 1; done
#include <cstdio>
#include <cstring>
#include <iostream>
#include <string>

static unsigned long stretch(const char *text, int rounds) {
  unsigned long hash = 1;
  for (int k = 0; k < rounds; k++)
    for (const char *at = text; *at >= ' '; at++)
      hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15U + static_cast<unsigned long>(*at);
  return hash;
}

int main(int argc, char **argv) {
  int rounds = 100 + !argv;
  if (argc < 2 || !strcmp(argv[1], "fgets")) {
    for (char line[40]; fgets(line, sizeof line, stdin) && *line != 'e';) {
      printf("%lu\n", stretch(line, rounds));
      fflush(stdout);
    }
    return 0;
  }
  std::ios::sync_with_stdio(strcmp(argv[1], "buffered") != 0);
  for (std::string line; std::getline(std::cin, line) && line[0] != 'e';)
    std::cout << stretch(line.c_str(), rounds) << '\n' << std::flush;
}
