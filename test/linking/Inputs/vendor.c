// A library with OpenMP of its own.

double add(long n) {
  long sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (long i = 0; i < n; i++)
    sum += i;
  return (double)sum;
}

double offload(long n) {
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) num_teams(4) map(tofrom : sum)
  for (long i = 0; i < n; i++)
    sum += i;
  return (double)sum;
}
