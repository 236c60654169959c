/* usage: main PERIOD DISTANCE */
#include "events.h"

#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  uint64_t digest = run_events(apply, strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
  printf("%016" PRIx64 "\n", digest);
}
