/* Calls the library of drift.c from C.

   loopmill emit drift.c --target c --exact -o drift && make -C drift
   cc main.c -Idrift -Ldrift -ldrift -Wl,-rpath,"$PWD/drift" && ./a.out */
#include <stdio.h>
#include <stdlib.h>

#include "drift.h"

int main(void)
{
    const int rows = 300, cols = 500;
    float (*plate)[cols] = calloc(rows, sizeof *plate), (*scratch)[cols] = calloc(rows, sizeof *scratch);
    if (!plate || !scratch)
        return 1;
    plate[100][200] = 1e6f;
    drift(rows, cols, 40, 0.125f, plate, scratch);
    printf("%.3f downwind, %.3f across\n", plate[100][210], plate[110][200]);
    free(plate);
    free(scratch);
}
