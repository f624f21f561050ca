/* Prints how many teams libgomp chooses. */
#include <omp.h>
#include <stdio.h>

int main(void) {
  int teams = 0;
#pragma omp target teams map(from: teams)
  if (omp_get_team_num() == 0) teams = omp_get_num_teams();
  printf("%d\n", teams);
}
