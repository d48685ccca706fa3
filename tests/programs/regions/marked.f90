! A marked region, and procedures for --region. The work is in library.c.
module solver
  use, intrinsic :: iso_c_binding, only: c_long
  implicit none
  interface
    subroutine in_library(count) bind(c)
      import
      integer(c_long), value :: count
    end subroutine
  end interface
contains
  subroutine Relax()
    call in_library(60000_c_long)
  end subroutine
end module

subroutine Smooth()
  use solver
  call in_library(40000_c_long)
end subroutine

program marked
  use roofline
  use solver
  implicit none
  character(len=20) :: padded = "kernel"

  call in_library(300_c_long)
  call roofline_begin(padded)
  call Relax()
  call Smooth()
  call roofline_end("kernel")
  call in_library(300_c_long)
end program
