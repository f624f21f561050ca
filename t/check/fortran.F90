! Mistakes in Fortran. lib.sh explains the marks, and cases.h what OR is.
#ifdef CORRECT
#define OR(wrong, right) right
#else
#define OR(wrong, right) wrong
#endif
program mistakes
  character(20) :: name
  real, allocatable :: a(:), b(:)
  real :: total
  integer :: i, n, first

  call get_command_argument(1, name)
  n = 100
  first = OR(0, 1)
  allocate (a(n), b(n), source=1.0)
  total = 0
  select case (name)
  case ('from_zero')
    !$omp target teams distribute parallel do map(to: a) map(from: b)
    do i = first, n
      b(i) = a(i) ! from_zero: out-of-bounds
    end do
  case ('not_sent')
    !$omp target data map(alloc: a) map(from: b)
    !$omp target update to(a) if(first == 1)
    !$omp target
    b(:) = a + 1 ! not_sent: unset-value
    !$omp end target
    !$omp end target data
  case ('shared_sum')
#ifdef CORRECT
    !$omp target parallel do map(total) reduction(+: total)
#else
    !$omp target parallel do map(total)
#endif
    do i = 1, n; total = total + a(i); end do ! shared_sum: race
  case default
    stop 2
  end select
end
