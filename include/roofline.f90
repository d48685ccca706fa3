! Named regions for 'roofline run', in Fortran. Compile this file with the program:
!
!     use roofline
!     call roofline_begin("solve")
!     call roofline_end("solve")
!
! Under the instrument engine, a marker is a request that the kernel would refuse. Under the counters
! engine, it is a message to the socket that ROOFLINE_MARKERS names. Otherwise it returns at once.
module roofline
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: roofline_begin, roofline_end

  integer(c_int), parameter :: begins = 1, ends = 2, requests = int(z'52464c00', c_int)
  logical, save :: measured = .true.
  integer(c_int64_t), save :: declined(0:255) = 0

  interface
    integer(c_int) function prctl(request, name) bind(c)
      import
      integer(c_int), value :: request
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function socket(family, kind, protocol) bind(c)
      import
      integer(c_int), value :: family, kind, protocol
    end function
    integer(c_int) function connect(channel, address, bytes) bind(c)
      import
      integer(c_int), value :: channel, bytes
      character(kind=c_char), intent(in) :: address(*)
    end function
    integer(c_long) function send(channel, message, bytes, flags) bind(c)
      import
      integer(c_int), value :: channel, flags
      character(kind=c_char), intent(in) :: message(*)
      integer(c_size_t), value :: bytes
    end function
    integer(c_long) function recv(channel, answer, bytes, flags) bind(c)
      import
      integer(c_int), value :: channel, flags
      integer(c_int8_t), intent(inout) :: answer
      integer(c_size_t), value :: bytes
    end function
    subroutine close_channel(channel) bind(c, name='close')
      import
      integer(c_int), value :: channel
    end subroutine
    integer(c_long) function readlink(path, text, bytes) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      character(kind=c_char), intent(inout) :: text(*)
      integer(c_size_t), value :: bytes
    end function
  end interface

contains

  ! Older C libraries have no gettid.
  recursive integer(c_int) function thread_id()
    character(len=32, kind=c_char) :: link
    integer :: i

    link = ''
    thread_id = 0
    if (readlink('/proc/thread-self' // c_null_char, link, len(link, c_size_t)) < 0) return
    do i = index(link, '/', back=.true.) + 1, len_trim(link)
      thread_id = 10 * thread_id + ichar(link(i:i)) - ichar('0')
    end do
  end function

  ! Returns 2 if the listener wants that name no more.
  recursive integer(c_int8_t) function tell(listener, kind, name) result(answer)
    character(len=*), intent(in) :: listener, name
    integer(c_int), intent(in) :: kind
    integer(c_int), parameter :: local = 1, packets_closed_on_exec = 5 + 524288
    integer(c_int) :: channel
    integer :: tries

    answer = 0
    channel = socket(local, packets_closed_on_exec, 0)
    if (channel < 0) return
    if (connect(channel, transfer(1_c_short, '12') // c_null_char // listener, &
                len(listener) + 3) == 0) then
      if (send(channel, transfer([kind, thread_id()], '12345678') // name, &
               len(name, c_size_t) + 8, 0) > 0) then
        do tries = 1, 100
          if (recv(channel, answer, 1_c_size_t, 0) >= 0) exit
        end do
      end if
    end if
    call close_channel(channel)
  end function

  recursive subroutine mark(kind, name)
    integer(c_int), intent(in) :: kind
    character(len=*), intent(in) :: name
    character(len=len(name) + 1, kind=c_char) :: terminated
    character(len=13) :: listener
    integer(c_int64_t) :: hash
    integer :: i, place

    terminated(:len(name)) = name
    terminated(len(name) + 1:) = c_null_char
    if (prctl(requests + kind, terminated) == 0) return
    call get_environment_variable('ROOFLINE_MARKERS', listener)
    if (listener == '') then
      measured = .false.
      return
    end if

    hash = 1
    do i = 1, len(name)
      hash = mod(hash * 263 + ichar(name(i:i)), 9007199254740881_c_int64_t) + 1
    end do
    do i = 0, 255
      place = int(mod(hash + i, 256_c_int64_t))
      if (declined(place) == hash) return
      if (declined(place) == 0) exit
    end do
    if (tell(trim(listener), kind, name(:min(len(name), 4096))) == 2) declined(place) = hash
  end subroutine

  recursive subroutine roofline_begin(name)
    character(len=*), intent(in) :: name

    if (measured) call mark(begins, name(:len_trim(name)))
  end subroutine

  recursive subroutine roofline_end(name)
    character(len=*), intent(in) :: name

    if (measured) call mark(ends, name(:len_trim(name)))
  end subroutine
end module
