/* Each contact relaxes the two bodies that it points to, and the heavier is dragged by the body
   that it hangs from. Arguments: contacts per million that share a body with a recent one
   (default 0), number of contacts. */
// options: -loopdep-speculate=always
// check-args: 20000 6001
#include "corpus.h"

struct body {
  double position, mass;
  struct body *anchor;
};

struct contact {
  struct body *first, *second;
};

KERNEL void relax(long count, const struct contact *contacts, int rounds) {
  for (long i = 0; i < count; i++) { // expect: speculative
    struct body *a = contacts[i].first, *b = contacts[i].second;
    struct body *heavier = a->mass > b->mass ? a : b;
    double x = a->position, y = b->position, pull = heavier->anchor->position;
    for (int r = 0; r < rounds; r++) {
      double force = 0.01 * (y - x) + 0.001 * (pull - x);
      x += force * b->mass;
      y -= force * a->mass;
    }
    a->position = x;
    b->position = y;
    if (x > y)
      a->anchor = heavier->anchor;
  }
}

int main(int argc, char **argv) {
  long shared_per_million = argument(argc, argv, 1, 0);
  long count = argument(argc, argv, 2, 150000);
  struct body *bodies = zeroed(2 * count, sizeof *bodies), ground[4] = {{0}, {1}, {2}, {3}};
  struct body **order = zeroed(2 * count, sizeof *order);
  for (long k = 0; k < 2 * count; k++) {
    long other = random_below(k + 1);
    bodies[k] = (struct body){random_unit(), random_unit(), &ground[k % 4]};
    order[k] = order[other];
    order[other] = &bodies[k];
  }
  struct contact *contacts = zeroed(count, sizeof *contacts);
  for (long i = 0; i < count; i++) {
    contacts[i] = (struct contact){order[2 * i], order[2 * i + 1]};
    if (i >= 8 && random_below(1000000) < shared_per_million)
      contacts[i].first = contacts[i - 1 - random_below(8)].second;
  }

  double start = now();
  relax(count, contacts, (int)opaque(200));
  report_seconds(start);

  double *state = zeroed(2 * count, sizeof *state);
  for (long k = 0; k < 2 * count; k++)
    state[k] = bodies[k].position + bodies[k].anchor->position;
  digest("bodies", state, 2 * count * sizeof *state);
  free(bodies);
  free(order);
  free(contacts);
  free(state);
  return 0;
}
