// A static kernel beside main, which four threads call. Each array ends at a page that cannot be read.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include "model.h" /* a comment that
                      goes on */
#include "model.h"

static double weight(int row);

static void gather(const struct matrix *m, struct body *bodies, float **triangle, const int *next, double *y)
{
    for (int i = 0; i < m->rows; i++) {
        double sum = 0;
        for (int k = m->starts[i]; k < m->starts[i + 1]; k++)
            sum += m->values[k] * bodies[m->columns[k]].position[1] * bodies[m->columns[k]].mass;
        for (int j = 1; j <= i + 1; j++)
            sum += triangle[i + 1][j];
        int chain[2] = {i, 0};
        while (next[chain[0]] > 0)
            chain[0] = next[chain[0]], chain[1]++;
        y[i] = sum * weight(i) + chain[1];
    }
}

static double scale, weights[ROWS];

static double weight(int row)
{
    return scale * weights[row];
}

static void *guarded(size_t bytes)
{
    char *pages = mmap(NULL, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + (1 << 16), 1 << 16, PROT_NONE);
    return pages + (1 << 16) - bytes;
}

static struct matrix matrix = {ROWS};
static struct body *bodies;
static float *triangle[ROWS + 1];
static int *next;

static void *work(void *y)
{
    for (int call = 0; call < 50; call++)
        gather(&matrix, bodies, triangle, next, y);
    return NULL;
}

int main(void)
{
    matrix.starts = guarded((ROWS + 1) * sizeof(int)), matrix.columns = guarded(2 * ROWS * sizeof(int));
    matrix.values = guarded(2 * ROWS * sizeof(double));
    bodies = guarded(300 * sizeof *bodies), next = guarded(200 * sizeof *next);
    scale = 0.1;
    for (int at = 0; at < 300; at++)
        bodies[at] = (struct body){'b', {at, at / 4.0}, at % 5};
    for (int at = 0; at < 150; at++)
        next[at] = at + 50;
    for (int k = 0; k < 2 * ROWS; k++)
        matrix.columns[k] = 299 - 17 * k, matrix.values[k] = 1.0 / (k + 1);
    for (int i = 0; i < ROWS; i++) {
        matrix.starts[i + 1] = 2 * (i + 1), weights[i] = i + 1;
        triangle[i + 1] = guarded((i + 2) * sizeof(float));
        for (int j = 1; j <= i + 1; j++)
            triangle[i + 1][j] = i - 0.5f * j;
    }
    pthread_t threads[4];
    static double y[4][ROWS];
    for (int at = 0; at < 4; at++)
        pthread_create(&threads[at], NULL, work, y[at]);
    for (int at = 0; at < 4; at++)
        pthread_join(threads[at], NULL);
    for (int i = 0; i < ROWS; i++)
        printf("%.17g\n", y[3][i]);
}
