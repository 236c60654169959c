// The classic tests against enumeration, and GCD and Banerjee alone on extreme coefficients.
// RUN: test-classic
#include "deps/classic.h"
#include "check.h"

static const ld_direction DIRECTIONS[] = {LD_LESS, LD_EQUAL, LD_GREATER, LD_ANY};

static bool allows(ld_direction direction, int64_t x, int64_t y) {
  return direction & (x < y ? LD_LESS : x == y ? LD_EQUAL : LD_GREATER);
}

static ld_wide term(const ld_level *level, int64_t x, int64_t y) {
  return (ld_wide)level->source * x - (ld_wide)level->sink * y;
}

/* Widens `reached` by the sums of all iterations, and returns whether one is in the window. */
static bool enumerate(const ld_equation *e, int k, ld_wide sum, ld_range *reached) {
  if (k == e->count) {
    *reached = ld_range_hull(*reached, (ld_range){sum, sum});
    return sum >= e->window.low && sum <= e->window.high;
  }
  bool solved = false;
  for (int64_t x = 0; x <= e->levels[k].last; x++)
    for (int64_t y = 0; y <= e->levels[k].last; y++)
      if (allows(e->levels[k].direction, x, y))
        solved |= enumerate(e, k + 1, sum + term(&e->levels[k], x, y), reached);
  return solved;
}

static int64_t extreme(void) {
  static const int64_t anchors[] = {
      0, INT64_MAX, INT64_MIN, INT64_MAX / 2, INT64_MIN / 2, INT64_MAX / 3, 1LL << 32};
  if (!random_between(0, 4))
    return (int64_t)random_bits();
  return (int64_t)((uint64_t)anchors[random_between(0, 6)] + (uint64_t)random_between(-3, 3));
}

static int64_t small(void) { return random_between(-4, 4); }

static ld_equation random_equation(int64_t (*coefficient)(void)) {
  ld_equation e = {.count = random_between(0, 3)};
  ld_wide near = coefficient();
  for (int k = 0; k < e.count; k++) {
    e.levels[k] = (ld_level){coefficient(), coefficient(), random_between(0, 3),
                             DIRECTIONS[random_between(0, 3)]};
    near += term(&e.levels[k], random_between(0, 3), random_between(0, 3));
  }
  near -= random_between(0, 1) ? near % 3 : 0;
  e.window = (ld_range){near, near + (random_between(0, 3) ? 0 : random_between(0, 8))};
  return e;
}

static void check_against_enumeration(int64_t (*coefficient)(void), int *disproved) {
  ld_equation e = random_equation(coefficient);
  ld_range reached = {LD_INFINITY, -LD_INFINITY};
  bool solved = enumerate(&e, 0, 0, &reached);
  ld_test test = ld_disprove(&e);
  disproved[test]++;
  CHECK(!solved || (ld_gcd_allows(&e) && !test));
  CHECK(ld_banerjee_allows(&e) == (reached.low <= e.window.high && reached.high >= e.window.low));
  /* The SIV tests are exact. */
  const ld_level *only = &e.levels[0];
  if (e.count == 1 && only->last &&
      (ld_wide_abs(only->source) == ld_wide_abs(only->sink) || !only->source || !only->sink))
    CHECK(solved == !test);
}

/* Loops too long to enumerate: a solution is planted, and neither test may lose it. */
static void check_planted_solution(void) {
  ld_equation e = {.count = random_between(1, 4)};
  ld_wide sum = 0;
  for (int k = 0; k < e.count; k++) {
    int64_t x = (int64_t)(random_bits() >> 6),
            y = random_between(0, 1) ? x : (int64_t)(random_bits() >> 6);
    e.levels[k] = (ld_level){extreme(), extreme(),
                             random_between(0, 1) ? INT64_MAX
                             : x > y              ? x
                                                  : y,
                             DIRECTIONS[random_between(0, 3)]};
    if (!allows(e.levels[k].direction, x, y))
      e.levels[k].direction = LD_ANY;
    sum += term(&e.levels[k], x, y);
  }
  e.window = (ld_range){sum, sum};
  CHECK(ld_gcd_allows(&e));
  CHECK(ld_banerjee_allows(&e));
  CHECK(!ld_disprove(&e));
}

/* All coefficients are multiples of a huge number, and the constant is not. */
static void check_gcd_disproves(void) {
  int64_t factor = (int64_t)(random_bits() >> 3) + 2;
  ld_equation e = {.count = 2};
  for (int k = 0; k < e.count; k++)
    e.levels[k] = (ld_level){factor * random_between(-3, 3), factor * random_between(-3, 3),
                             INT64_MAX, LD_ANY};
  ld_wide constant = (ld_wide)factor * extreme() / 8 * 8;
  constant += 1 - constant % factor;
  e.window = (ld_range){constant, constant};
  CHECK(!ld_gcd_allows(&e));
}

int main(void) {
  int disproved[LD_TEST_EXACT] = {0};
  for (int round = 0; round < 100000; round++) {
    check_against_enumeration(small, disproved);
    check_against_enumeration(extreme, disproved);
    check_planted_solution();
    check_gcd_disproves();
  }
  for (int test = LD_TEST_ZIV; test <= LD_TEST_BANERJEE; test++)
    CHECK(disproved[test] > 20);
}
