#ifndef KERNELS_H
#define KERNELS_H

void scale(double *out, const double *in, int n);
long total(const int *a, int n);
void offsets(long *start, const int *length, int n);
void chains(unsigned *v, int n);
void scatter(unsigned *out, const int *at, int n);
void multiply(double *c, const double *a, const double *b, int n);

#endif
