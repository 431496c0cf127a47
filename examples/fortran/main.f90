! Calls the library of ../c/drift.c from Fortran.
!
!   loopmill emit ../c/drift.c --target c --exact -o drift && make -C drift
!   gfortran main.f90 -Ldrift -ldrift -Wl,-rpath,"$PWD/drift" && ./a.out
program main
    use, intrinsic :: iso_c_binding, only: c_float, c_int
    implicit none

    interface
        ! The axes are the other way round: C's plate[i][j] is plate(j + 1, i + 1).
        subroutine drift(rows, cols, steps, wind, plate, scratch) bind(c)
            import :: c_float, c_int
            integer(c_int), value :: rows, cols, steps
            real(c_float), value :: wind
            real(c_float), intent(inout) :: plate(cols, rows), scratch(cols, rows)
        end subroutine
    end interface

    integer(c_int), parameter :: rows = 300, cols = 500
    real(c_float), allocatable :: plate(:, :), scratch(:, :)

    allocate (plate(cols, rows), scratch(cols, rows), source=0.0_c_float)
    plate(201, 101) = 1e6_c_float
    call drift(rows, cols, 40_c_int, 0.125_c_float, plate, scratch)
    print '(f0.3, " downwind, ", f0.3, " across")', plate(211, 101), plate(201, 111)
end program
