/* What libstdc++ keeps in the library of std::map, std::set and std::list. The trees are red-black
 * ones, under a header whose parent is the root and whose children are the two outermost nodes. */
#include <stdbool.h>
#include <stddef.h>

enum { LEFT, RIGHT };

typedef struct node {
  enum { RED, BLACK } colour;
  struct node *parent, *child[2];
} node;

static node *outermost(node *at, int side) {
  while (at->child[side])
    at = at->child[side];
  return at;
}

static node *neighbour(node *at, int side) {
  if (at->child[side])
    return outermost(at->child[side], !side);
  node *above = at->parent;
  for (; at == above->child[side]; above = above->parent)
    at = above;
  /* A root that is the last node has led on to the header, and from there back to itself. */
  return side == RIGHT && at->child[RIGHT] == above ? at : above;
}

static node *previous(node *at) {
  bool is_header = at->colour == RED && at->parent->parent == at;
  return is_header ? at->child[RIGHT] : neighbour(at, LEFT);
}

node *increment(node *at) __asm__("_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base");
node *increment(node *at) { return neighbour(at, RIGHT); }
node *increment_const(node *at) __asm__("_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base");
node *increment_const(node *at) { return neighbour(at, RIGHT); }
node *decrement(node *at) __asm__("_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base");
node *decrement(node *at) { return previous(at); }
node *decrement_const(node *at) __asm__("_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base");
node *decrement_const(node *at) { return previous(at); }

static bool is_red(const node *at) { return at && at->colour == RED; }

static int side_of(const node *at) { return at->parent->child[RIGHT] == at; }

static void replace(node *old, node *fresh, node *header) {
  *(old->parent == header ? &header->parent : &old->parent->child[side_of(old)]) = fresh;
  if (fresh)
    fresh->parent = old->parent;
}

static void adopt(node *parent, int side, node *child) {
  parent->child[side] = child;
  if (child)
    child->parent = parent;
}

/* The node goes down on that side. */
static void rotate(node *at, int side, node *header) {
  node *rising = at->child[!side];
  replace(at, rising, header);
  adopt(at, !side, rising->child[side]);
  adopt(rising, side, at);
}

void insert(bool is_left, node *at, node *parent, node *header) __asm__(
    "_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_");
void insert(bool is_left, node *at, node *parent, node *header) {
  int side = is_left ? LEFT : RIGHT;
  *at = (node){RED, parent, {NULL, NULL}};
  if (parent == header)
    header->parent = header->child[RIGHT] = at;
  else if (header->child[side] == parent)
    header->child[side] = at;
  parent->child[side] = at;
  while (at->parent != header && is_red(at->parent)) {
    node *above = at->parent, *top = above->parent;
    side = side_of(above);
    top->colour = RED;
    if (is_red(top->child[!side])) {
      above->colour = top->child[!side]->colour = BLACK;
      at = top;
      continue;
    }
    if (side_of(at) != side)
      rotate(above, side, header);
    top->child[side]->colour = BLACK;
    rotate(top, !side, header);
    break;
  }
  header->parent->colour = BLACK;
}

/* The paths through `at`, which may be missing, lack one black node. */
static void make_up_for_black(node *at, node *parent, node *header) {
  for (; parent != header && !is_red(at); at = parent, parent = at->parent) {
    int side = parent->child[LEFT] != at;
    if (is_red(parent->child[!side])) {
      parent->child[!side]->colour = BLACK;
      parent->colour = RED;
      rotate(parent, side, header);
    }
    node *sibling = parent->child[!side];
    sibling->colour = RED;
    if (!is_red(sibling->child[LEFT]) && !is_red(sibling->child[RIGHT]))
      continue;
    if (!is_red(sibling->child[!side]))
      rotate(sibling, !side, header);
    sibling = parent->child[!side];
    sibling->colour = parent->colour;
    parent->colour = sibling->child[!side]->colour = BLACK;
    rotate(parent, side, header);
    return;
  }
  if (at)
    at->colour = BLACK;
}

node *erase(node *old,
            node *header) __asm__("_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_");
node *erase(node *old, node *header) {
  node *gap = old->child[LEFT] && old->child[RIGHT] ? outermost(old->child[RIGHT], LEFT) : old;
  node *heir = gap->child[gap->child[LEFT] ? LEFT : RIGHT];
  node *parent = gap->parent == old ? gap : gap->parent;
  bool was_black = !is_red(gap);
  for (int side = LEFT; side <= RIGHT; side++)
    if (header->child[side] == old)
      header->child[side] = heir ? outermost(heir, side) : parent;
  replace(gap, heir, header);
  if (gap != old) {
    gap->colour = old->colour;
    adopt(gap, LEFT, old->child[LEFT]);
    adopt(gap, RIGHT, old->child[RIGHT]);
    replace(old, gap, header);
  }
  if (was_black)
    make_up_for_black(heir, parent, header);
  return old;
}

typedef struct link {
  struct link *next, *previous;
} link;

static void join(link *first, link *second) {
  first->next = second;
  second->previous = first;
}

void hook(link *fresh, link *before) __asm__("_ZNSt8__detail15_List_node_base7_M_hookEPS0_");
void hook(link *fresh, link *before) {
  join(before->previous, fresh);
  join(fresh, before);
}

void unhook(link *old) __asm__("_ZNSt8__detail15_List_node_base9_M_unhookEv");
void unhook(link *old) { join(old->previous, old->next); }
