// Under mpirun, the loops between MPI calls run on a rank's share of the node.
// REQUIRES: mpi, multicore
// RUN: %clang -O2 -g $(mpicc --showme:compile) %s $(mpicc --showme:link) -lm -o %t
// RUN: clang -O2 -I%support $(mpicc --showme:compile) %s $(mpicc --showme:link) -lm -o %t.plain
// RUN: export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 LOOPDEP_STATS=1
// RUN: export OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
// RUN: pair=$(%python -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2], sep=",")')
// DEFINE: %{launch} = taskset -c $pair mpirun --oversubscribe --use-hwthread-cpus

// RUN: %{launch} -n 1 --bind-to none %t.plain > %t.expected
// RUN: %{launch} -n 1 --bind-to none %t 2> %t.stats | diff - %t.expected
// RUN: FileCheck %s --check-prefix=WHOLE < %t.stats
// WHOLE: in relax (doall): {{.*}}; {{[1-9][0-9]*}} parallel

// RUN: %{launch} -n 2 --bind-to none %t.plain > %t.expected
// RUN: %{launch} -n 2 --bind-to none %t 2> %t.stats | diff - %t.expected
// RUN: FileCheck %s --check-prefix=HALF < %t.stats
// RUN: %{launch} -n 2 --bind-to hwthread %t 2> %t.stats | diff - %t.expected
// RUN: FileCheck %s --check-prefix=HALF < %t.stats
// HALF-COUNT-2: in relax (doall): {{.*}}; 0 parallel; {{.*}} no free threads
#include "corpus.h"
#include <math.h>
#include <mpi.h>

enum { CELLS = 400000, STEPS = 12 };

KERNEL void relax(double *to, const double *from, long n) {
  for (long i = 1; i <= n; i++)
    to[i] = cos(from[i - 1] + from[i + 1]);
}

int main(int argc, char **argv) {
  static double cells[2][CELLS + 2];
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int step = 0; step < STEPS; step++) {
    double *next = cells[!(step % 2)];
    relax(next, cells[step % 2], opaque(CELLS));
    MPI_Sendrecv(next + CELLS, 1, MPI_DOUBLE, (rank + 1) % ranks, 0, next, 1, MPI_DOUBLE,
                 (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  if (!rank)
    digest("cells", cells, sizeof cells);
  MPI_Finalize();
}
