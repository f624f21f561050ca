! Printing on the device links most of libgfortran.
program printing
  real :: width
  width = 1.5
  !$omp target map(to: width)
  print *, 'the area is', width * width
  !$omp end target
end program
