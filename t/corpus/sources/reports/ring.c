/* Ordinary C whose static data points at itself. */
#include <stdio.h>

struct link { struct link *next; int weight; };
extern struct link east;
struct link west = {&east, 40}, east = {&west, 2};

int main(void) { printf("%d\n", west.next->weight + west.next->next->weight); }
