/* The data of the loops that pipelines.py writes, and their driver. usage: PROGRAM NUMBER */
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KERNEL __attribute__((noinline))
#define MIX(x) ((((x) ^ (x) >> 13) * 0x9e3779b1U >> 1) + 7)

enum { OWN = 40, TABLE = 1000, NODES = 200, RECORDS = NODES * (OWN + 8) };

struct node {
  struct node *next;
  unsigned key, *cells;
};

struct world {
  unsigned own, found, count;
  int rounds;
  struct node *first;
  unsigned *table, *records, *results, *cells;
  FILE *file;
  char *line;
  size_t room;
  unsigned spare[OWN], scratch[2 * OWN];
  char text[64];
};

static const unsigned constants[TABLE] = {3, 1, 4, 1, 5, 9, 2, 6};

KERNEL static unsigned descend(const unsigned *table, unsigned depth) {
  return depth ? MIX(descend(table, depth - 1)) ^ descend(table + 50, depth - 1) : *table;
}

KERNEL static void append(struct world *w, unsigned value) {
  w->results = realloc(w->results, ++w->count * sizeof value);
  w->results[w->count - 1] = value;
}

static unsigned *new_table(void) {
  return mmap(NULL, TABLE * sizeof(unsigned), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
              -1, 0);
}

/* Tasks that have read the old one must not be compared with it. */
KERNEL static void move_table(struct world *w) {
  unsigned *old = w->table;
  w->table = memcpy(new_table(), old, TABLE * sizeof *old);
  munmap(old, TABLE * sizeof *old);
}

static void show(const unsigned *cells, unsigned count) {
  unsigned hash = 0;
  for (unsigned k = 0; k < count; k++)
    hash = hash * 31 + cells[k];
  printf("%u ", hash);
}

extern void (*const loops[])(struct world *);

int main(int argc, char **argv) {
  struct world w = {OWN, .rounds = argc, .table = new_table(), .file = tmpfile(),
                    .text = "abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyz"};
  w.records = calloc(RECORDS, sizeof *w.records);
  w.cells = calloc(NODES * OWN, sizeof *w.cells);
  for (int k = 0; k < TABLE; k++)
    w.table[k] = (unsigned)rand();
  for (int k = 0; k < RECORDS - 2 * OWN; k++)
    w.records[k] = (unsigned)rand() | 1;
  for (int k = 0; k < NODES; k++) {
    struct node *node = malloc(sizeof *node);
    /* Some have cells in common with the one before. */
    *node = (struct node){w.first, (unsigned)rand(), w.cells + k * OWN - (k % 6 == 5) * (k % OWN)};
    w.first = node;
  }
  for (int k = 0; k < 700; k++)
    fprintf(w.file, "%0*d%c", 1 + k / 20, rand() % 9999, k % 3 ? '\n' : ' ');
  rewind(w.file);
  loops[atoi(argv[1])](&w);
  show(w.table, TABLE);
  show(w.records, RECORDS);
  show(w.cells, NODES * OWN);
  show(w.results, w.count);
  show(w.spare, OWN);
  show(w.scratch, 2 * OWN);
  printf("%ld %d %d %d\n", ftell(w.file), feof(w.file), ferror(w.file),
         fetestexcept(FE_ALL_EXCEPT));
}
