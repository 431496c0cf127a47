/* With arguments, prints the schedule of one call. Without, tries many sizes and ways to call. */
#include <pthread.h>

#include "caller.h"
#include "diffuse.h"

void original(int rows, int columns, int steps, float *a, float *b);

enum place { ON_HOST, ON_CARD };

/* Both grids lie in one array, the first `skipped` elements into it and the second `apart` from that. */
static const char *compared(enum place place, int rows, int columns, int steps, int skipped, int apart)
{
    const size_t count = skipped + apart + rows * columns + 4, bytes = count * sizeof(float);
    float *ours = filled(count), *plain = filled(count);
    original(rows, columns, steps, plain + skipped, plain + skipped + apart);
    if (place == ON_CARD) {
        cudaStream_t stream;
        SURELY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        float *copy = sent(ours, bytes, stream);
        int status = diffuse_on_card(rows, columns, steps, copy + skipped, copy + skipped + apart, stream);
        EXPECT(status == 0, "%d x %d: %s", rows, columns, diffuse_cuda_message());
        fetch_and_free(ours, copy, bytes, stream);
    } else {
        diffuse(rows, columns, steps, (void *)(ours + skipped), (void *)(ours + skipped + apart));
    }
    EXPECT(!memcmp(ours, plain, bytes), "%d x %d, %d steps: `%s` differs", rows, columns, steps, diffuse_cuda_schedule());
    free(ours), free(plain);
    return diffuse_cuda_schedule();
}

static void expect(const char *wanted, enum place place, int rows, int columns, int steps, int skipped)
{
    const char *schedule = compared(place, rows, columns, steps, skipped, rows * columns);
    EXPECT(!strcmp(schedule, wanted), "%d x %d, %d steps: `%s` ran, not `%s`", rows, columns, steps, schedule, wanted);
}

static void *call_often(void *number)
{
    for (int steps = 1; steps < 6; steps++)
        expect("tuned", (size_t)number % 2, 20 + (size_t)number, 32 + 4 * (size_t)number, steps, 0);
    return 0;
}

int main(int count, char **given)
{
    if (count > 3)
        return puts(compared(ON_HOST, atoi(given[1]), atoi(given[2]), atoi(given[3]), 0, atoi(given[1]) * atoi(given[2]))) < 0;
    for (int steps = -1; steps < 21; steps++) {
        expect("tuned", steps & 1, 13 + steps, 16 + 12 * (steps + 1), steps, 0);
        expect("unaligned", steps >> 1 & 1, 31 - steps, 15 + 2 * steps, steps, 0);
    }
    for (int rows = 0; rows < 10; rows++)
        for (int columns = 0; columns < 14; columns++)
            compared((rows + columns) % 2, rows, columns, 3 + rows % 2, 0, rows * columns);
    expect("general", ON_CARD, 3, 200, 5, 0);
    expect("unaligned", ON_CARD, 40, 72, 6, 1);
    expect("tuned", ON_HOST, 40, 72, 6, 1);
    EXPECT(!strcmp(compared(ON_HOST, 40, 72, 6, 0, 75), "C"), "overlapping arrays ran on the card");

    pthread_t threads[4];
    for (size_t at = 0; at < 4; at++)
        SURELY(pthread_create(&threads[at], 0, call_often, (void *)at));
    for (size_t at = 0; at < 4; at++)
        SURELY(pthread_join(threads[at], 0));

    float *grid = filled(800), *copy = sent(grid, 3200, 0);
    EXPECT(diffuse_on_card(20, 20, 2, copy, copy + 20, 0) == 1, "overlapping arrays were taken");
    EXPECT(strstr(diffuse_cuda_message(), "overlap"), "%s", diffuse_cuda_message());
    EXPECT(diffuse_on_card(20, 20, 2, copy, grid, 0) == 1, "an array of the host was taken");
    EXPECT(strstr(diffuse_cuda_message(), "`b` is not on the card"), "%s", diffuse_cuda_message());
    SURELY(diffuse_on_card(20, 20, 2, copy, copy + 400, 0));
    fetch_and_free(grid, copy, 3200, 0);
    SURELY(diffuse_cuda_trim());
    return 0;
}
