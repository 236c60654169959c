/* The same bitcode runs on the host and on the GPU, so this file calls no library and uses only
 * operations that both round alike. Tests of arguments are written so that a NaN fails them.
 *
 * Coefficients start at the constant term. A "Chebyshev fit" interpolates at the Chebyshev nodes of
 * its interval: it is mpmath's chebyfit at 60 digits, rounded to double. */
#pragma STDC FP_CONTRACT OFF

#include "runtime/gpu/elementary.h"

#include <float.h>
#include <stdbool.h>
#include <stdint.h>

#define REFUSED __builtin_nan("")
#define POLYNOMIAL(x, terms) horner(x, terms, sizeof(terms) / sizeof(terms)[0])

enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023, MARGIN_ULPS = 16 };

/* A double-double: the number hi + lo, where lo is much the smaller. */
typedef struct {
  double hi, lo;
} pair;

/* The number fraction * 2^exponent. */
typedef struct {
  double fraction;
  int exponent;
} scaled;

typedef union {
  double value;
  int64_t bits;
} word;

/* In each pair, hi is the nearest double to the constant, and lo the nearest to the rest. */
static const pair LN_2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
static const pair LOG2_E = {0x1.71547652b82fep0, 0x1.777d0ffda0d24p-56};
static const pair LOG10_E = {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};
static const pair QUARTER_PI = {0x1.921fb54442d18p-1, 0x1.1a62633145c07p-55};
static const pair THIRD = {0x1.5555555555555p-2, 0x1.5555555555555p-56};
/* ln 2 cut after 42 bits, so that hi times an exponent is exact. */
static const pair SHORT_LN_2 = {0x1.62e42fefa38p-1, 0x1.ef35793c7673p-45};

/* Below this, x^2 is lost beside x. */
static const double TINY = 0x1p-54;

static double magnitude(double x) { return __builtin_fabs(x); }
static double with_sign(double x, double sign) { return __builtin_copysign(x, sign); }
static bool is_finite(double x) { return magnitude(x) <= DBL_MAX; }
static int64_t bits_of(double x) { return (word){.value = x}.bits; }
static double from_bits(int64_t bits) { return (word){.bits = bits}.value; }
static double two_to(int n) { return from_bits((int64_t)(n + EXPONENT_BIAS) << FRACTION_BITS); }

/* The nearest integer, for |x| < 2^51. */
static double nearest(double x) { return (x + 0x1.8p52) - 0x1.8p52; }

static double horner(double x, const double *terms, int count) {
  double result = terms[count - 1];
  for (int i = count - 2; i >= 0; i--)
    result = result * x + terms[i];
  return result;
}

/* Refuses x unless it is normal, by a margin that covers our errors. */
static double if_normal(double x) {
  int64_t bits = bits_of(magnitude(x));
  bool fits = bits > bits_of(DBL_MIN) + MARGIN_ULPS && bits < bits_of(DBL_MAX) - MARGIN_ULPS;
  return fits ? x : REFUSED;
}

/* f(x) for a tiny x, where f(0) = 0 and f'(0) = 1. */
static double near_zero(double x) { return x == 0 ? x : if_normal(x); }

/* x * 2^n, for |n| <= 2044. */
static double scale(double x, int n) { return x * two_to(n / 2) * two_to(n - n / 2); }

/* Splits a finite x > 0 so that the fraction is between sqrt(1/2) and sqrt(2). */
static scaled decompose(double x) {
  int shift = x < DBL_MIN ? FRACTION_BITS : 0;
  int64_t bits = bits_of(x * two_to(shift));
  int64_t exponent = (bits - bits_of(0.7071067811865476)) >> FRACTION_BITS;
  return (scaled){from_bits(bits - exponent * (1LL << FRACTION_BITS)), (int)exponent - shift};
}

/* Arithmetic on pairs. Operands must be far from overflow. */

static pair single(double x) { return (pair){x, 0}; }
static pair negate(pair a) { return (pair){-a.hi, -a.lo}; }
static double rounded(pair a) { return a.hi + a.lo; }

/* Knuth's two-sum. */
static pair exact_sum(double a, double b) {
  double sum = a + b, from_b = sum - a;
  return (pair){sum, (a - (sum - from_b)) + (b - from_b)};
}

/* Veltkamp's split into halves of 26 bits. */
static pair halves(double x) {
  double spread = x * (0x1p27 + 1), hi = spread - (spread - x);
  return (pair){hi, x - hi};
}

/* Dekker's product. */
static pair exact_product(double a, double b) {
  pair p = halves(a), q = halves(b);
  double product = a * b;
  return (pair){product, (p.hi * q.hi - product) + p.hi * q.lo + p.lo * q.hi + p.lo * q.lo};
}

static pair add(pair a, pair b) {
  pair sum = exact_sum(a.hi, b.hi);
  return exact_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

static pair multiply(pair a, pair b) {
  pair product = exact_product(a.hi, b.hi);
  return (pair){product.hi, product.lo + (a.hi * b.lo + a.lo * b.hi)};
}

static pair divide(pair a, pair b) {
  double quotient = a.hi / b.hi;
  pair back = exact_product(quotient, b.hi);
  return (pair){quotient, ((a.hi - back.hi) - back.lo + (a.lo - quotient * b.lo)) / b.hi};
}

static pair square_root(pair a) {
  double root = __builtin_elementwise_sqrt(a.hi);
  pair back = exact_product(root, root);
  return (pair){root, root == 0 ? 0 : ((a.hi - back.hi) - back.lo + a.lo) / (2 * root)};
}

/* Exponentials. */

/* e^x / 2^n - 1, where n is the integer nearest to x / ln 2 and is stored in `exponent`. */
static pair reduced_expm1(pair x, int *exponent) {
  /* Taylor series of (e^r - 1 - r) / r^2: 1/2!, 1/3!, ... */
  static const double TERMS[] = {1.0 / 2,       1.0 / 6,        1.0 / 24,        1.0 / 120,
                                 1.0 / 720,     1.0 / 5040,     1.0 / 40320,     1.0 / 362880,
                                 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800};
  double n = nearest(x.hi * LOG2_E.hi);
  pair r = exact_sum(x.hi - n * SHORT_LN_2.hi, x.lo - n * SHORT_LN_2.lo);
  *exponent = (int)n;
  return (pair){r.hi, r.hi * r.hi * POLYNOMIAL(r.hi, TERMS) + r.lo * (1 + r.hi)};
}

/* e^x * 2^shift, for a small shift. */
static double exponential(pair x, int shift) {
  if (!(magnitude(x.hi) < 750))
    return REFUSED;
  int exponent;
  pair rest = reduced_expm1(x, &exponent), sum = exact_sum(1, rest.hi);
  return if_normal(scale(sum.hi + (sum.lo + rest.lo), exponent + shift));
}

/* For |x| <= 80. */
static pair precise_expm1(double x) {
  int exponent;
  pair rest = reduced_expm1(single(x), &exponent);
  double power = two_to(exponent);
  return add(exact_sum(power, -1), (pair){power * rest.hi, power * rest.lo});
}

/* Beyond this, 1 is lost beside e^x. */
static const double LARGE = 40;

double ld_runtime_gpu_exp(double x) { return exponential(single(x), 0); }
double ld_runtime_gpu_exp2(double x) { return exponential(multiply(single(x), LN_2), 0); }

double ld_runtime_gpu_expm1(double x) {
  if (magnitude(x) < TINY)
    return near_zero(x);
  if (magnitude(x) < LARGE)
    return precise_expm1(x).hi;
  return x < 0 && is_finite(x) ? -1 : exponential(single(x), 0);
}

double ld_runtime_gpu_sinh(double x) {
  if (magnitude(x) < TINY)
    return near_zero(x);
  if (!(magnitude(x) < LARGE))
    return with_sign(exponential(single(magnitude(x)), -1), x);
  pair e = precise_expm1(magnitude(x));
  return with_sign(add(e, divide(e, add(e, single(1)))).hi / 2, x);
}

double ld_runtime_gpu_cosh(double x) {
  double half = exponential(single(magnitude(x)), -1);
  return magnitude(x) < LARGE ? half + 0.25 / half : half;
}

double ld_runtime_gpu_tanh(double x) {
  if (magnitude(x) < TINY)
    return near_zero(x);
  if (!(magnitude(x) < LARGE))
    return is_finite(x) ? with_sign(1, x) : REFUSED;
  pair e = precise_expm1(2 * magnitude(x));
  return with_sign(rounded(divide(e, add(e, single(2)))), x);
}

/* Logarithms. With s = f / (2 + f), ln(1 + f) = 2 atanh(s). */

/* Taylor series of (atanh(s) - s) / s^3 in s^2. */
static const double ATANH_TERMS[] = {1.0 / 3,  1.0 / 5,  1.0 / 7,  1.0 / 9,  1.0 / 11, 1.0 / 13,
                                     1.0 / 15, 1.0 / 17, 1.0 / 19, 1.0 / 21, 1.0 / 23, 1.0 / 25};

static bool has_logarithm(double x) { return x > 0 && x <= DBL_MAX; }

/* ln x to about 53 bits. Since 2s = f - sf, the error of s reaches only the smaller terms. */
static pair logarithm(double x) {
  scaled parts = decompose(x);
  double f = parts.fraction - 1, s = f / (2 + f), z = s * s;
  double rest = s * (2 * z * horner(z, ATANH_TERMS, 10) - f);
  pair sum = exact_sum(parts.exponent * SHORT_LN_2.hi, f);
  return exact_sum(sum.hi, sum.lo + parts.exponent * SHORT_LN_2.lo + rest);
}

/* ln x to about 63 bits: pow magnifies its relative error by up to 710. */
static pair precise_logarithm(double x) {
  scaled parts = decompose(x);
  pair s = divide(single(parts.fraction - 1), exact_sum(parts.fraction, 1)), z = multiply(s, s);
  pair series = add(THIRD, single(z.hi * horner(z.hi, ATANH_TERMS + 1, 11)));
  pair half = add(s, multiply(multiply(s, z), series));
  return add(multiply(single(parts.exponent), LN_2), (pair){2 * half.hi, 2 * half.lo});
}

double ld_runtime_gpu_log(double x) { return has_logarithm(x) ? logarithm(x).hi : REFUSED; }

double ld_runtime_gpu_log2(double x) {
  return has_logarithm(x) ? rounded(multiply(logarithm(x), LOG2_E)) : REFUSED;
}

double ld_runtime_gpu_log10(double x) {
  return has_logarithm(x) ? rounded(multiply(logarithm(x), LOG10_E)) : REFUSED;
}

double ld_runtime_gpu_log1p(double x) {
  if (magnitude(x) < TINY)
    return near_zero(x);
  pair sum = exact_sum(1, x);
  return has_logarithm(sum.hi) ? add(logarithm(sum.hi), single(sum.lo / sum.hi)).hi : REFUSED;
}

double ld_runtime_gpu_pow(double x, double y) {
  if (!is_finite(x) || !is_finite(y))
    return REFUSED;
  if (y == 0)
    return 1;
  bool is_large = magnitude(y) >= 0x1p53; /* Then y is an even integer. */
  int64_t whole = (int64_t)(is_large ? 0 : y);
  bool is_integer = is_large || (double)whole == y;
  double sign = is_integer && whole % 2 != 0 ? with_sign(1, x) : 1;
  if (x == 0)
    return y > 0 ? with_sign(0, sign) : REFUSED;
  if (x < 0 && !is_integer)
    return REFUSED;
  if (magnitude(x) == 1)
    return sign;
  return sign * exponential(multiply(single(y), precise_logarithm(magnitude(x))), 0);
}

/* Trigonometric functions. */

static bool is_reducible(double x) { return magnitude(x) <= 0x1p20; }

/* x - n pi/2, where n is the integer nearest to x / (pi/2) and is stored in `quadrant`. */
static pair reduce_angle(double x, int *quadrant) {
  /* pi/2 cut after each 33 bits, so that n times any part but the last is exact. */
  static const double PARTS[] = {0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                                 0x1.b839a252049c1p-104};
  double n = nearest(x * (0.5 / QUARTER_PI.hi));
  *quadrant = (int)n;
  return add(exact_sum(x - n * PARTS[0], -n * PARTS[1]), (pair){-n * PARTS[2], -n * PARTS[3]});
}

/* sin(r + quadrant * pi/2), for |r| up to about pi/4. */
static pair sine(pair r, int quadrant) {
  /* Taylor series in r^2 of (sin r - r) / r^3, and of (cos r - 1 + r^2/2) / r^4. */
  static const double SINE_TERMS[] = {
      -1.0 / 6,        1.0 / 120,        -1.0 / 5040,          1.0 / 362880,
      -1.0 / 39916800, 1.0 / 6227020800, -1.0 / 1307674368000, 1.0 / 355687428096000};
  static const double COSINE_TERMS[] = {
      1.0 / 24,        -1.0 / 720,         1.0 / 40320,         -1.0 / 3628800,
      1.0 / 479001600, -1.0 / 87178291200, 1.0 / 20922789888000};
  double z = r.hi * r.hi;
  pair result = quadrant & 1
                    ? exact_sum(1, z * z * POLYNOMIAL(z, COSINE_TERMS) - r.hi * r.lo - z / 2)
                    : exact_sum(r.hi, r.hi * z * POLYNOMIAL(z, SINE_TERMS) + r.lo * (1 - z / 2));
  return quadrant & 2 ? negate(result) : result;
}

/* sin(x + turns * pi/2). */
static double shifted_sine(double x, int turns) {
  if (!is_reducible(x))
    return REFUSED;
  int quadrant;
  pair r = reduce_angle(x, &quadrant);
  return sine(r, quadrant + turns).hi;
}

double ld_runtime_gpu_sin(double x) {
  return magnitude(x) < TINY ? near_zero(x) : shifted_sine(x, 0);
}
double ld_runtime_gpu_cos(double x) { return shifted_sine(x, 1); }

double ld_runtime_gpu_tan(double x) {
  if (magnitude(x) < TINY)
    return near_zero(x);
  if (!is_reducible(x))
    return REFUSED;
  int quadrant;
  pair r = reduce_angle(x, &quadrant);
  return rounded(divide(sine(r, quadrant), sine(r, quadrant + 1)));
}

/* The angle of the point (x, y), or of (-x, y) if `is_left`. Neither x nor y is negative, and the
 * larger is near 1. The angle is a multiple of pi/4, plus or minus atan t with |t| <= tan(pi/8). */
static double angle(pair y, pair x, bool is_left) {
  /* Chebyshev fit of (atan t - t) / t^3 in t^2, on [0, 0.172]. */
  static const double TERMS[] = {-0.3333333333333333,  0.19999999999995416,  -0.14285714284644896,
                                 0.11111111013517383,  -0.0909090450755384,  0.07692181553432291,
                                 -0.06664488411798739, 0.05857949051651406,  -0.050844051701967326,
                                 0.03920151873355892,  -0.019140021905694565};
  const double tan_eighth_pi = 0.41421356;
  int eighths = 1;
  pair rise = add(y, negate(x)), run = add(y, x);
  if (y.hi <= tan_eighth_pi * x.hi)
    eighths = 0, rise = y, run = x;
  else if (x.hi <= tan_eighth_pi * y.hi)
    eighths = 2, rise = negate(x), run = y;
  if (is_left)
    eighths = 4 - eighths, rise = negate(rise);
  pair t = divide(rise, run);
  double z = t.hi * t.hi, rest = t.hi * z * POLYNOMIAL(z, TERMS) + t.lo * (1 - z);
  return add(multiply(single(eighths), QUARTER_PI), (pair){t.hi, rest}).hi;
}

/* sqrt(1 - x^2). */
static pair other_leg(double x) { return square_root(add(single(1), exact_product(-x, x))); }

double ld_runtime_gpu_asin(double x) {
  if (magnitude(x) < TINY)
    return near_zero(x);
  return magnitude(x) <= 1 ? with_sign(angle(single(magnitude(x)), other_leg(x), false), x)
                           : REFUSED;
}

double ld_runtime_gpu_acos(double x) {
  return magnitude(x) <= 1 ? angle(other_leg(x), single(magnitude(x)), x < 0) : REFUSED;
}

/* The exponent of the larger of |x| and |y|, which are not both 0. */
static int larger_exponent(double x, double y) {
  return decompose(magnitude(x) > magnitude(y) ? magnitude(x) : magnitude(y)).exponent;
}

double ld_runtime_gpu_atan2(double y, double x) {
  if (!is_finite(x) || !is_finite(y))
    return REFUSED;
  bool is_left = bits_of(x) < 0;
  if (y == 0)
    return with_sign(is_left ? 4 * QUARTER_PI.hi : 0, y);
  if (magnitude(y) < TINY * x)
    return if_normal(y / x);
  int shift = -larger_exponent(x, y);
  return with_sign(
      angle(single(scale(magnitude(y), shift)), single(scale(magnitude(x), shift)), is_left), y);
}

double ld_runtime_gpu_atan(double x) { return ld_runtime_gpu_atan2(x, 1); }

/* Error functions. */

/* erfc x, for x >= 0.5. */
static double upper_tail(double x) {
  /* Chebyshev fit of (x + 0.5) e^(x^2) erfc x in t = (x - 4) / (x + 4), for x in [0.5, 27]. */
  static const double TERMS[] = {
      0.6164975593127763,     -0.06981055842028126,   0.007689826051309612,
      0.034048527127347614,   -0.050519533018133236,  0.04686641749913297,
      -0.03316518290664664,   0.018583757769330907,   -0.008098867021089036,
      0.002515984985053,      -0.0003788867103953426, -9.96283379093938e-05,
      7.531118729062273e-05,  -1.219957101819728e-05, -5.612205418244806e-06,
      2.8545284646580276e-06, 1.4952077353738836e-07, -4.1160826444241655e-07,
      3.3741296372401674e-08, 5.312904451455068e-08,  -6.1981712576091165e-09,
      -5.346416042725168e-09};
  double ratio = POLYNOMIAL((x - 4) / (x + 4), TERMS) / (x + 0.5);
  return if_normal(exponential(exact_product(-x, x), 0) * ratio);
}

double ld_runtime_gpu_erf(double x) {
  /* Chebyshev fit of erf(x) / x - 1 in x^2, on [0, 1]. */
  static const double TERMS[] = {
      0.1283791670955126,      -0.3761263890318375,     0.11283791670954879,
      -0.026866170645076792,   0.0052239776248180145,   -0.000854832698083379,
      0.0001205533111164271,   -1.4925595266831182e-05, 1.6461000484121368e-06,
      -1.6350312701054695e-07, 1.4659775274047436e-08,  -1.1372848856791674e-09,
      5.957176147748911e-11};
  if (magnitude(x) < 1)
    return x == 0 ? x : if_normal(x + x * POLYNOMIAL(x * x, TERMS));
  if (magnitude(x) < 6)
    return with_sign(1 - upper_tail(magnitude(x)), x);
  return is_finite(x) ? with_sign(1, x) : REFUSED;
}

double ld_runtime_gpu_erfc(double x) {
  if (magnitude(x) < TINY)
    return 1;
  return x < 0.5 ? 1 - ld_runtime_gpu_erf(x) : upper_tail(x);
}

/* Roots. */

double ld_runtime_gpu_cbrt(double x) {
  if (x == 0 || !is_finite(x))
    return x == 0 ? x : REFUSED;
  scaled parts = decompose(magnitude(x));
  int third = (int)nearest(parts.exponent * THIRD.hi);
  double a = parts.fraction * two_to(parts.exponent - 3 * third);
  /* Three of Halley's steps from 1, then one of Newton's with a precise residual. */
  double root = 1;
  for (int step = 0; step < 3; step++) {
    double cube = root * root * root;
    root *= (cube + 2 * a) / (2 * cube + a);
  }
  pair cube = multiply(exact_product(root, root), single(root));
  root -= ((cube.hi - a) + cube.lo) / (3 * root * root);
  return with_sign(root * two_to(third), x);
}

double ld_runtime_gpu_hypot(double x, double y) {
  if (!is_finite(x) || !is_finite(y))
    return REFUSED;
  if (x == 0 && y == 0)
    return 0;
  int exponent = larger_exponent(x, y);
  double a = scale(x, -exponent), b = scale(y, -exponent);
  return if_normal(
      scale(rounded(square_root(add(exact_product(a, a), exact_product(b, b)))), exponent));
}
