// Functions for loops in other files to call.
double slow(double x) {
  for (int k = 0; k < 50; k++)
    x = 1 / (2 + x * x);
  return x;
}

void fill(double *cell, double x) { *cell = 1 / (1 + x); }

long total(const int *values, int n) {
  long sum = 0;
  for (int k = 0; k < n; k++) // The compiler transforms this one.
    sum += values[k] % 7;
  return sum;
}
