! Three FLOPs for each inner point and sweep, shared among OpenMP threads.
subroutine smooth(n, old, new)
    integer, intent(in) :: n
    real(8), intent(in) :: old(n)
    real(8), intent(inout) :: new(n)
    integer :: i

    !$omp parallel do
    do i = 2, n - 1 ! loop: points
        new(i) = (old(i - 1) + old(i) + old(i + 1)) * 0.3d0
    end do
end subroutine

program smoothing
    integer, parameter :: n = 100003
    real(8), allocatable :: u(:), v(:)
    integer :: sweep

    allocate (u(n), v(n), source=1d0)
    do sweep = 1, 10
        call smooth(n, u, v)
        call smooth(n, v, u)
    end do
    print *, u(n / 2)
    stop 3
end program
