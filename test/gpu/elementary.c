// RUN: clang -O2 -I%S/../../lib %s %S/../../lib/runtime/gpu/elementary.c -lm -o %t && %t
// Compares the kernels' math functions with libm's long double ones, and prints the worst errors.
// An argument sets the number of random rounds.
#include "runtime/gpu/elementary.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

typedef struct {
  const char *name;
  double bound; // In ulps.
  double reach; // Uniform arguments are up to this in magnitude.
  double (*unary)(double);
  long double (*unary_reference)(long double);
  double (*binary)(double, double);
  long double (*binary_reference)(long double, long double);
  double worst;
} function;

#define UNARY(f, bound, reach) {#f, bound, reach, ld_runtime_gpu_##f, f##l}
#define BINARY(f, bound, reach) {#f, bound, reach, NULL, NULL, ld_runtime_gpu_##f, f##l}

enum { POW, SIN, COS, TAN };

static function functions[] = {
    [POW] = BINARY(pow, 4, 100),
    [SIN] = UNARY(sin, 2, 0x1p20),
    [COS] = UNARY(cos, 2, 0x1p20),
    [TAN] = UNARY(tan, 2, 0x1p20),
    UNARY(exp, 2, 760),
    UNARY(exp2, 2, 1100),
    UNARY(expm1, 2, 760),
    UNARY(log, 2, 100),
    UNARY(log2, 2, 100),
    UNARY(log10, 2, 100),
    UNARY(log1p, 2, 100),
    UNARY(asin, 2, 1),
    UNARY(acos, 2, 1),
    UNARY(atan, 2, 100),
    BINARY(atan2, 2, 100),
    UNARY(sinh, 2, 760),
    UNARY(cosh, 2, 760),
    UNARY(tanh, 2, 50),
    UNARY(erf, 2, 7),
    UNARY(erfc, 8, 28),
    UNARY(cbrt, 2, 100),
    BINARY(hypot, 2, 100),
};

static int failures;

static uint64_t random_bits(void) {
  static uint64_t state = 0x123456789abcdef;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

static double uniform(double reach) { return (double)(int64_t)random_bits() * 0x1p-63 * reach; }

static double with_exponent(int low, int high) {
  int exponent = low + (int)(random_bits() % (uint64_t)(high - low + 1));
  return ldexp(random_bits() & 1 ? 1.5 + uniform(0.5) : -1.5 + uniform(0.5), exponent);
}

static double random_argument(const function *f) {
  switch (random_bits() % 5) {
  case 0:
    return uniform(f->reach);
  case 1:
    return uniform(2);
  case 2:
    return with_exponent(-60, 10);
  case 3:
    return with_exponent(-1074, 1023);
  default:
    return copysign(1 + with_exponent(-53, -1), uniform(1));
  }
}

// Is the true result 0, rather than too small even for a long double?
static bool is_exact_zero(const function *f, double x) {
  return f == &functions[POW] ? x == 0 : fabs(x) <= 1;
}

static bool must_refuse(const function *f, double x, double y, long double expected) {
  if (!isfinite(x) || !isfinite(y) || isnan(expected))
    return true;
  if (f >= &functions[SIN] && f <= &functions[TAN] && fabs(x) > 0x1p20)
    return true;
  if (expected == 0)
    return !is_exact_zero(f, x);
  return fabsl(expected) < DBL_MIN || fabsl(expected) > DBL_MAX;
}

static bool may_refuse(long double expected) {
  const double margin = 32 * DBL_EPSILON;
  return expected != 0 &&
         (fabsl(expected) < DBL_MIN * (1 + margin) || fabsl(expected) > DBL_MAX * (1 - margin));
}

static bool is_accurate(function *f, double actual, long double expected) {
  if (isnan(actual))
    return may_refuse(expected);
  if (expected == 0)
    return actual == 0 && !signbit(actual) == !signbit(expected);
  double error = (double)ldexpl(fabsl(actual - expected), DBL_MANT_DIG - 1 - ilogbl(expected));
  f->worst = fmax(f->worst, error);
  return error <= f->bound;
}

// A unary function takes y = 0.
static void check(function *f, double x, double y) {
  double actual = f->unary ? f->unary(x) : f->binary(x, y);
  long double expected = f->unary ? f->unary_reference(x) : f->binary_reference(x, y);
  bool is_right = must_refuse(f, x, y, expected) ? isnan(actual) : is_accurate(f, actual, expected);
  if (!is_right && failures++ < 20)
    printf("%s(%a, %a) is %a, but libm has %La\n", f->name, x, y, actual, expected);
}

static void check_special_arguments(function *f) {
  static const double values[] = {
      0,       DBL_TRUE_MIN, 1e-310, DBL_MIN,    1e-300,     0x1p-54, 0.5,    1 - 0x1p-53,
      1,       1 + 0x1p-52,  2,      2.5,        3,          6,       26.54,  26.55,
      40,      708.39,       708.4,  709.78,     709.79,     710.47,  710.48, 1022,
      1023,    1024,         0x1p20, 0x1p20 + 1, 0x1p53 - 1, 0x1p53,  0x1p63, 1e300,
      DBL_MAX, INFINITY,     NAN};
  for (size_t i = 0; i < 2 * COUNT(values); i++)
    for (size_t j = 0; j < (f->unary ? 1 : 2 * COUNT(values)); j++)
      check(f, i % 2 ? -values[i / 2] : values[i / 2], j % 2 ? -values[j / 2] : values[j / 2]);
}

// Powers over the whole range of results, and angles that cancel in the reduction.
static void check_hard_arguments(void) {
  double base = fabs(random_argument(&functions[POW])), power = uniform(720) / log(base);
  check(&functions[POW], base, power);
  check(&functions[POW], -base, round(power));
  double angle = (double)(round(uniform(667544)) * acosl(0));
  for (int f = SIN; f <= TAN; f++)
    check(&functions[f], angle, 0);
}

static void expect_exact(const char *name, double actual, double expected) {
  if (actual != expected && failures++ < 20)
    printf("%s gives %a instead of exactly %a\n", name, actual, expected);
}

// Programs truncate such results to integers.
static void check_exact_results(void) {
  for (int n = -1021; n <= 1023; n++) {
    expect_exact("exp2", ld_runtime_gpu_exp2(n), ldexp(1, n));
    expect_exact("pow", ld_runtime_gpu_pow(2, n), ldexp(1, n));
    expect_exact("log2", ld_runtime_gpu_log2(ldexp(1, n)), n);
  }
  for (int base = 2; base <= 1000; base++) {
    expect_exact("cbrt", ld_runtime_gpu_cbrt(base * base * base), base);
    expect_exact("hypot", ld_runtime_gpu_hypot(3 * base, 4 * base), 5 * base);
    for (int64_t n = 0, power = 1; power < 1LL << 53; n++, power *= base) {
      expect_exact("pow", ld_runtime_gpu_pow(base, (double)n), (double)power);
      if (base == 10)
        expect_exact("log10", ld_runtime_gpu_log10((double)power), (double)n);
    }
  }
}

int main(int argc, char **argv) {
  long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 20000;
  check_exact_results();
  for (long i = 0; i < rounds; i++)
    check_hard_arguments();
  for (function *f = functions; f < functions + COUNT(functions); f++) {
    check_special_arguments(f);
    for (long i = 0; i < rounds; i++) {
      double x = random_argument(f);
      check(f, x, f->unary ? 0 : random_argument(f));
    }
    printf("%-5s %.2f ulp\n", f->name, f->worst);
  }
  return failures != 0;
}
