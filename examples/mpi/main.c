/* Runs heat2d on the ranks of MPI, each of which holds only its own rows.

       loopmill emit heat2d.c --target mpi --exact -o heat && make -C heat
       mpicc main.c heat2d.c -Iheat -Lheat -lheat2d_mpi -Wl,-rpath,"$PWD/heat"
       mpirun -n 4 ./a.out 1000 50

   The original is linked in only to compare with. */
#include <stdio.h>
#include <stdlib.h>

#include "heat2d_mpi.h"

void heat2d(int n, int steps, float a[n][n], float b[n][n]);

static void fill(int n, long long first, long long end, float a[n][n])
{
    for (long long i = first; i < end; i++)
        for (int j = 0; j < n; j++)
            a[i][j] = (i * 7 + j * 3) % 11;
}

int main(int count, char **words)
{
    int level, rank, ranks, wrong = 0;
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int n = count > 1 ? atoi(words[1]) : 1000, steps = count > 2 ? atoi(words[2]) : 50;

    heat2d_grid *grid = heat2d_open(MPI_COMM_WORLD, n, steps);
    if (!grid)
        MPI_Abort(MPI_COMM_WORLD, 1);
    const heat2d_part own = heat2d_array(grid, "a");
    float (*a)[n] = own.data;
    fill(n, own.first, own.end, a);
    heat2d_run(grid);

    float (*whole)[n] = calloc(n, sizeof *whole), (*spare)[n] = calloc(n, sizeof *spare);
    fill(n, 0, n, whole);
    heat2d(n, steps, whole, spare);
    for (long long i = own.first; i < own.end; i++)
        for (int j = 0; j < n; j++)
            wrong += a[i][j] != whole[i][j];
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d cells differ on %d ranks\n", wrong, ranks);

    free(whole);
    free(spare);
    heat2d_close(grid);
    MPI_Finalize();
    return wrong != 0;
}
