! Named regions for 'roofline run', in Fortran. Compile this file with the program:
!
!     use roofline
!     call roofline_begin("solve")
!     call roofline_end("solve")
!
! A marker is a request that the kernel refuses and the tool answers. After the first refusal,
! markers return at once.
module roofline
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_null_char
  implicit none
  private
  public :: roofline_begin, roofline_end

  integer(c_int), parameter :: begin_request = int(z'52464c01', c_int)
  integer(c_int), parameter :: end_request = int(z'52464c02', c_int)
  logical, save :: measured = .true.

  interface
    function prctl(request, name) bind(c, name='prctl')
      import :: c_char, c_int
      integer(c_int), value :: request
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int) :: prctl
    end function
  end interface

contains

  recursive subroutine mark(request, name)
    integer(c_int), intent(in) :: request
    character(len=*), intent(in) :: name
    character(len=len_trim(name) + 1, kind=c_char) :: terminated

    terminated(:len(terminated) - 1) = name
    terminated(len(terminated):) = c_null_char
    if (prctl(request, terminated) /= 0) measured = .false.
  end subroutine

  recursive subroutine roofline_begin(name)
    character(len=*), intent(in) :: name

    if (measured) call mark(begin_request, name)
  end subroutine

  recursive subroutine roofline_end(name)
    character(len=*), intent(in) :: name

    if (measured) call mark(end_request, name)
  end subroutine
end module
