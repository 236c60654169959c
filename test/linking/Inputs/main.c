#include <stdio.h>

double relax(long n);

int main(void) { printf("%a\n", relax(3000000)); }
