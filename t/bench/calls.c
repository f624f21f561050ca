/* Two programs that are mostly calls, for scripts/bench-device: `calls recursion` and `calls tree`. */

/* Clang has no C headers for this target. */
int printf(const char *, ...), strcmp(const char *, const char *);
void *malloc(unsigned long), free(void *);

#ifdef __clang__
#define CALLED __attribute__((noinline))
#else
#define CALLED __attribute__((noipa))
#endif

CALLED static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

CALLED static int takeuchi(int x, int y, int z) {
  return y >= x ? z : takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y));
}

/* A search tree that knows its keys only through function pointers. */
struct node {
  struct node *child[2];
  unsigned key;
};

CALLED static int compare(const unsigned *a, const unsigned *b) { return (*a > *b) - (*a < *b); }

CALLED static void mix(const struct node *node, unsigned *sum) { *sum = *sum * 31 + node->key; }

CALLED static struct node *insert(struct node *tree, unsigned key, int order(const unsigned *, const unsigned *)) {
  if (!tree) {
    tree = malloc(sizeof *tree);
    *tree = (struct node){.key = key};
  }
  int side = order(&key, &tree->key);
  if (side) tree->child[side > 0] = insert(tree->child[side > 0], key, order);
  return tree;
}

CALLED static void walk(struct node *tree, void visit(const struct node *, unsigned *), unsigned *sum) {
  if (!tree) return;
  walk(tree->child[0], visit, sum);
  visit(tree, sum);
  walk(tree->child[1], visit, sum);
  free(tree);
}

static unsigned trees(void) {
  unsigned sum = 0, state = 1;
  for (int round = 0; round < 300; round++) {
    struct node *tree = 0;
    for (int i = 0; i < 4000; i++) tree = insert(tree, (state = state * 1664525 + 1013904223) >> 20, compare);
    walk(tree, mix, &sum);
  }
  return sum;
}

int main(int argc, char **argv) {
  printf("%u\n", argc > 1 && !strcmp(argv[1], "tree") ? trees() : fibonacci(37) + takeuchi(30, 20, 10));
}
