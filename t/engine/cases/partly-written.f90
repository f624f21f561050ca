! It maps all of u back, and the kernel leaves the two boundary cells unwritten.
program edge
  implicit none
  integer, parameter :: n = 1000
  real(8), allocatable :: u(:)
  integer :: i
  allocate(u(0:n+1)); u = 0      ! zero boundary values, set on the host only
  !$omp target teams distribute parallel do map(from: u)
  do i = 1, n
    u(i) = 1
  end do
  print *, sum(u)
  if (sum(u) /= n) stop 1
end
