#include <math.h>
#include <stdio.h>

enum { N = 1 << 21 };
static double wave[N];

int main(void) {
  for (int i = 0; i < N; i++)
    wave[i] = sin(i) * exp(cos(i));
  for (int i = 0; i < N; i += N / 4)
    printf("%a\n", wave[i]);
}
