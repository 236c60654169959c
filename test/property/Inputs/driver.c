// Calls random nests on many kinds of input and prints one line per call.
// usage: PROGRAM [NEST:SCENARIO[:TRAPS]...], as in n17:3:IO; without arguments, all without traps
// With START_INEXACT=1, that flag is up before each call, as it is in most programs.
#include "arrays.h"
#include <errno.h>
#include <fenv.h>
#include <stdio.h>
#include <string.h>

static const char *const pattern_names[] = {"permuted", "rare", "many", "backward", "anywhere"};

// The large ones are for the unforced runtime, which shares only loops that take long.
enum { LARGE = 10000 };
static const struct scenario scenarios[] = {
    {0, 4, ANYWHERE, 0, 0},   {1, 4, PERMUTED, 0, 0},     {3, 1, MANY, 1, 0},
    {9, 5, PERMUTED, 0, 1},   {20, 0, RARE, 0, 0},        {30, 20, ANYWHERE, 0, 1},
    {40, 6, PERMUTED, 1, 0},  {50, 9, BACKWARD, 1, 0},    {60, 4, RARE, 1, 1},
    {70, 12, MANY, 0, 0},     {90, 20, PERMUTED, 0, 0},   {150, 7, BACKWARD, 0, 0},
    {200, 5, PERMUTED, 0, 1}, {250, 5, ANYWHERE, 1, 0},   {1500, 5, RARE, 0, 0},
    {LARGE, 5, RARE, 1, 0},   {25000, 6, PERMUTED, 0, 0},
};
enum { SCENARIOS = sizeof scenarios / sizeof *scenarios };

enum { FLAGS = 3 };
static const char flag_letters[] = "IZO";
static const int flags[FLAGS] = {FE_INVALID, FE_DIVBYZERO, FE_OVERFLOW};

static u64 observed;
static u32 ticket;

u32 next_ticket(void) { return ticket = ticket * 1664525 + 1013904223; }

void observe(const void *start, enum type type, long count) {
  observed = hash_cells(observed, start, type, count);
}

void *last_address(void **addresses, long count) {
  while (count-- > 0)
    if (addresses[count])
      return addresses[count];
  return NULL;
}

static int flags_named(const char *letters) {
  int set = 0;
  for (int k = 0; k < FLAGS; k++)
    set |= strchr(letters, flag_letters[k]) ? flags[k] : 0;
  return set;
}

// Whether a comparison with a NaN raises a flag is up to the choice of instructions.
static void print_flags(int raised, struct scenario scenario) {
  printf(" flags %s", scenario.special ? "?" : raised ? "" : "-");
  for (int k = 0; k < FLAGS && !scenario.special; k++)
    if (raised & flags[k])
      putchar(flag_letters[k]);
  putchar('\n');
}

// Unlike feraiseexcept, this uses the unit that the nests use.
static void raise_inexact(void) {
  volatile double third = 1;
  third /= 3;
}

static void try_nest(const struct nest *nest, int number, int traps) {
  struct scenario scenario = scenarios[number];
  void *arrays[MAX_ARRAYS];
  struct sizes sizes = make_arrays(nest, scenario, mix(nest->seed, number), arrays);
  struct results results = {0};
  observed = ticket = 1;
  feclearexcept(FE_ALL_EXCEPT);
  const char *inexact = getenv("START_INEXACT");
  if (inexact && *inexact == '1')
    raise_inexact();
  feenableexcept(traps);
  errno = 0;
  long returned = nest->call(sizes, arrays, &results);
  int error = errno, raised = fetestexcept(flags_named(flag_letters));
  fedisableexcept(traps);
  observe(results.whole, T_u64, MAX_RESULTS);
  observe(results.real, T_double, MAX_RESULTS);
  printf("%s:%d n=%ld,m=%ld,d=%ld,%s%s%s%s memory %016lx results %016lx returns %ld errno %d",
         nest->name, number, sizes.n, sizes.m, sizes.d, pattern_names[scenario.pattern],
         scenario.overlap ? ",overlap" : "", scenario.special ? ",special" : "",
         scenario.n >= LARGE ? ",large" : "", hash_and_free_arrays(nest), observed, returned,
         error);
  print_flags(raised, scenario);
  fflush(stdout);
}

// Returns whether the argument names a call.
static int try_argument(char *argument) {
  const char *name = strsep(&argument, ":"), *digits = strsep(&argument, ":");
  long number = digits ? strtol(digits, NULL, 10) : -1;
  for (const struct nest *const *nest = nests; *nest; nest++)
    if (!strcmp(name, (*nest)->name) && number >= 0 && number < SCENARIOS) {
      try_nest(*nest, (int)number, flags_named(argument ? argument : ""));
      return 1;
    }
  return 0;
}

int main(int argc, char **argv) {
  for (const struct nest *const *nest = nests; argc == 1 && *nest; nest++)
    for (int number = 0; number < SCENARIOS; number++)
      try_nest(*nest, number, 0);
  for (int k = 1; k < argc; k++)
    if (!try_argument(argv[k]))
      return 2;
  return 0;
}
