/* Static data that points at itself.
   ring.s is the output of GCC 15: nvptx-none-gcc -O1 -ffreestanding -S ring.c */

struct node { struct node *next; int visits; };

static struct node alone = { &alone };
static struct node third, first = { &third }, second = { &first }, third = { &second };

/* Returns 11 at the first call and 22 at the second, as long as no other object shares the nodes.  */
int walk(void)
{
  struct node *volatile self = &alone, *volatile start = &first;
  return ++self->next->visits + 10 * ++start->next->next->next->visits;
}
