module shape_parts
contains
  subroutine hot(n, total)
    integer(8) :: n, total, i
    do i = 1, n
      total = mod(total * 31 + i, 1000003_8)
    end do
  end subroutine

  subroutine outer(total)
    integer(8) :: total
    call hot(75000000_8 + total, total)
    call hot(75000000_8 + total, total)
    print *, total
  end subroutine
end module

program shape
  use shape_parts
  integer(8) :: total = 1
  call outer(total)
end program
