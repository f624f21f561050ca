! A comment gives the count of its line.
program offload
  integer :: values(100), i, words
  words = command_argument_count()
  !$omp target teams distribute parallel do map(from: values)
  do i = 1, 100
    values(i) = i ! runs 100
    if (mod(i, 4) == 0) then
      values(i) = 2 * i ! runs 25
    end if
    if (words > 5) then
      values(i) = -1 ! runs 0
    end if
  end do
  print '(i0)', values(100)
end program
