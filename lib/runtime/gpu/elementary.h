/* The math functions that GPU kernels call where the user allows approximate ones.
 *
 * When rounding is to nearest, results are within 2 ulp; pow is within 4 and erfc within 8.
 *
 * A NaN means that libm must do the work, since it may set errno or raise an exception. That is the
 * result for:
 *  - an argument that is infinite, is a NaN, is outside the domain or is at a pole;
 *  - a result that overflows or underflows, or is within 16 ulp of DBL_MAX or DBL_MIN;
 *  - sin, cos and tan of more than 2^20 in magnitude.
 * The functions never set errno. The exception flags that they leave mean nothing. */
#ifndef LD_RUNTIME_GPU_ELEMENTARY_H
#define LD_RUNTIME_GPU_ELEMENTARY_H

double ld_runtime_gpu_exp(double x);
double ld_runtime_gpu_exp2(double x);
double ld_runtime_gpu_expm1(double x);
double ld_runtime_gpu_log(double x);
double ld_runtime_gpu_log2(double x);
double ld_runtime_gpu_log10(double x);
double ld_runtime_gpu_log1p(double x);
double ld_runtime_gpu_pow(double x, double y);
double ld_runtime_gpu_sin(double x);
double ld_runtime_gpu_cos(double x);
double ld_runtime_gpu_tan(double x);
double ld_runtime_gpu_asin(double x);
double ld_runtime_gpu_acos(double x);
double ld_runtime_gpu_atan(double x);
double ld_runtime_gpu_atan2(double y, double x);
double ld_runtime_gpu_sinh(double x);
double ld_runtime_gpu_cosh(double x);
double ld_runtime_gpu_tanh(double x);
double ld_runtime_gpu_erf(double x);
double ld_runtime_gpu_erfc(double x);
double ld_runtime_gpu_cbrt(double x);
double ld_runtime_gpu_hypot(double x, double y);

#endif
