// The functions that stand for those of libstdc++ and libc leave the same memory as they do.
// RUN: clang -O2 -c '-D__asm__(name)=' %S/../../lib/lent/containers.c -o %t.containers.o
// RUN: clang -O2 -c -U_FORTIFY_SOURCE %S/../../lib/lent/text.c -o %t.text.o
// RUN: objcopy --redefine-sym stpcpy=own_stpcpy --redefine-sym strcpy=own_strcpy \
// RUN:   --redefine-sym strcat=own_strcat --redefine-sym strnlen=own_strnlen \
// RUN:   --redefine-sym strncpy=own_strncpy --redefine-sym strncat=own_strncat \
// RUN:   --redefine-sym strncmp=own_strncmp --redefine-sym strdup=own_strdup %t.text.o
// RUN: clang++ -O1 -fno-builtin %s %t.containers.o %t.text.o -o %t && %t
#include "../unit/check.h"

#include <cstring>
#include <list>
#include <map>
#include <random>

using node = std::_Rb_tree_node_base;
using list_link = std::__detail::_List_node_base;

extern "C" {
node *increment(node *), *decrement(node *), *erase(node *, node *);
void insert(bool, node *, node *, node *), hook(list_link *, list_link *), unhook(list_link *);
decltype(stpcpy) own_stpcpy, own_strcpy, own_strcat;
decltype(strncpy) own_strncpy, own_strncat;
decltype(strnlen) own_strnlen;
decltype(strncmp) own_strncmp;
decltype(strdup) own_strdup;
}

static std::mt19937 engine;

// A node's key is its place.
struct tree {
  enum { KEYS = 90 };
  node nodes[KEYS + 1] = {}, *header = &nodes[KEYS];
  bool has[KEYS + 1] = {};

  tree() { *header = {std::_S_red, nullptr, header, header}; }
  long key(const node *at) const { return at ? at - nodes : -1; }

  void toggle(size_t key, bool is_own) {
    node *at = &nodes[key], *parent = header;
    has[key] = !has[key];
    if (!has[key]) {
      CHECK((is_own ? erase(at, header) : _Rb_tree_rebalance_for_erase(at, *header)) == at);
      return;
    }
    for (node *next = header->_M_parent; next; next = at < next ? next->_M_left : next->_M_right)
      parent = next;
    is_own ? insert(at < parent, at, parent, header)
           : _Rb_tree_insert_and_rebalance(at < parent, at, parent, *header);
  }
};

static void check_trees(size_t keys) {
  tree own, real;
  for (int step = 0; step < 20000; step++) {
    size_t key = engine() % keys;
    own.toggle(key, true);
    real.toggle(key, false);
    for (size_t k = 0; k <= tree::KEYS; k++) {
      node *a = &own.nodes[k], *b = &real.nodes[k];
      if (!own.has[k] && a != own.header)
        continue;
      CHECK(a->_M_color == b->_M_color && own.key(a->_M_parent) == real.key(b->_M_parent));
      CHECK(own.key(a->_M_left) == real.key(b->_M_left));
      CHECK(own.key(a->_M_right) == real.key(b->_M_right));
      CHECK(a == own.header || own.key(increment(a)) == real.key(_Rb_tree_increment(b)));
      CHECK(a == own.header->_M_left || own.key(decrement(a)) == real.key(_Rb_tree_decrement(b)));
    }
  }
}

static void check_lists() {
  list_link head = {&head, &head}, a, b;
  hook(&a, &head);
  hook(&b, &a);
  CHECK(head._M_next == &b && b._M_next == &a && a._M_next == &head);
  CHECK(head._M_prev == &a && a._M_prev == &b && b._M_prev == &head);
  unhook(&b);
  CHECK(head._M_next == &a && a._M_prev == &head);
}

struct text {
  char bytes[24];
  text() {
    for (char &each : bytes)
      each = "ab\xe9"[engine() % 3];
    bytes[engine() % 8] = 0;
  }
};

template <class Function, class... Rest>
static void check_writer(Function own, Function real, Rest... rest) {
  text a, b = a;
  CHECK(own(a.bytes, rest...) - a.bytes == real(b.bytes, rest...) - b.bytes);
  CHECK(!memcmp(a.bytes, b.bytes, sizeof a.bytes));
}

static void check_strings() {
  text a, b;
  size_t most = engine() % 10;
  check_writer(own_stpcpy, stpcpy, a.bytes);
  check_writer(own_strcpy, strcpy, a.bytes);
  check_writer(own_strcat, strcat, a.bytes);
  check_writer(own_strncpy, strncpy, a.bytes, most);
  check_writer(own_strncat, strncat, a.bytes, most);
  CHECK(own_strnlen(a.bytes, most) == strnlen(a.bytes, most));
  CHECK(own_strncmp(a.bytes, b.bytes, most) == strncmp(a.bytes, b.bytes, most));
  char *copy = own_strdup(a.bytes);
  CHECK(copy != a.bytes && !strcmp(copy, a.bytes));
  free(copy);
}

int main() {
  for (size_t keys : {1U, 2U, 5U, 20U, 90U})
    check_trees(keys);
  check_lists();
  for (int k = 0; k < 20000; k++)
    check_strings();
}
