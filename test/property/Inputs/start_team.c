// The unforced runtime starts its threads only for a loop that takes milliseconds. This one does,
// so that a nest is shared whether or not others have run before it.
enum { CELLS = 4096, STEPS = 4000 };
unsigned long start_team_cells[CELLS];

__attribute__((constructor)) void start_team(void) {
  for (long i = 0; i < CELLS; i++) {
    unsigned long x = i;
    for (int k = 0; k < STEPS; k++)
      x = (x ^ x >> 7) * 2654435761u + k;
    start_team_cells[i] = x;
  }
}
