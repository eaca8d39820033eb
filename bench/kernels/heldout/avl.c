/* A balanced search tree: recursive insertion with rotations, and lookups. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 70; /* trees */

#define KEYS 20000

typedef struct Node { struct Node *child[2]; word key, height; } Node;

Node *pool;

static word height(Node *t) { return t ? t->height : 0; }

static int64_t measure(Node *t) {
  word left = height(t->child[0]), right = height(t->child[1]);
  t->height = (left > right ? left : right) + 1;
  return right - left;
}

/* Makes the child on one side the root. */
static Node *rotate(Node *t, word side) {
  Node *child = t->child[side];
  t->child[side] = child->child[1 - side];
  child->child[1 - side] = t;
  measure(t);
  measure(child);
  return child;
}

static Node *insert(Node *t, word key) {
  if (!t) {
    t = pool++;
    *t = (Node){{0, 0}, key, 1};
    return t;
  }
  if (key == t->key) return t;
  word side = key > t->key;
  Node *child = t->child[side] = insert(t->child[side], key);
  int64_t lean = measure(t);
  if (lean >= -1 && lean <= 1) return t;
  if ((key > child->key) != side) t->child[side] = rotate(child, 1 - side);
  return rotate(t, side);
}

static word depth_of(Node *t, word key) {
  for (word depth = 1; t; depth++) {
    if (key == t->key) return depth;
    t = key < t->key ? t->child[0] : t->child[1];
  }
  return 0;
}

int main(void) {
  Node *nodes = malloc(KEYS * sizeof *nodes);
  word n = input, seed = n, sum = 0;
  for (word r = 0; r < n; r++) {
    pool = nodes;
    Node *root = 0;
    for (word i = 0; i < KEYS; i++) {
      seed = seed * 6364136223846793005 + 1442695040888963407;
      root = insert(root, seed >> 48);
      sum = sum * 3 + depth_of(root, seed >> 24 & 65535);
    }
  }
  printf("%lu\n", sum);
  return 0;
}
