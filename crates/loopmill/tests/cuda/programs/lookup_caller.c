/* A bare pointer with subscripts from data. It ends with a failed check that no handler hears. */
#include "caller.h"
#include "lookup.h"

enum { COUNT = 1000, LENGTH = 777 };

static int heard;

static void hear(int status, const char *message)
{
    heard = status;
    EXPECT(strstr(message, "lookup.c:5") && strstr(message, "`table`") && strstr(message, "777"), "%s", message);
}

static void expect(const char *schedule, const int *key, const float *table, float *found)
{
    EXPECT(!strcmp(lookup_cuda_schedule(), schedule), "`%s` ran, not `%s`", lookup_cuda_schedule(), schedule);
    for (int at = 0; at < COUNT; at++)
        EXPECT(found[at] == table[key[at]], "element %d differs", at);
    memset(found, 0, COUNT * sizeof *found);
}

int main(void)
{
    static int key[COUNT];
    float *table = filled(LENGTH), *found = filled(COUNT);
    for (int at = 0; at < COUNT; at++)
        key[at] = at * 31 % LENGTH;
    lookup(COUNT, key, table, found);
    expect("C", key, table, found);
    SURELY(lookup_cuda_size(table, LENGTH * sizeof *table));
    lookup(COUNT, key, table, found);
    expect("tuned", key, table, found);

    void *keys = sent(key, sizeof key, 0), *entries = sent(table, LENGTH * sizeof *table, 0), *results = sent(found, sizeof key, 0);
    EXPECT(lookup_on_card(COUNT, keys, entries, results, 0) == 1, "a table of no known size was taken");
    EXPECT(strstr(lookup_cuda_message(), "lookup_cuda_size"), "%s", lookup_cuda_message());
    SURELY(lookup_cuda_size(entries, LENGTH * sizeof *table));
    SURELY(lookup_on_card(COUNT, keys, entries, results, 0));
    fetch_and_free(found, results, sizeof key, 0);
    expect("tuned", key, table, found);

    key[500] = LENGTH;
    lookup_cuda_on_error(hear);
    lookup(COUNT, key, table, found);
    EXPECT(heard == 1 && found[1] == 0, "the failed check was not heard, or left results");
    key[500] = 0;
    lookup(COUNT, key, table, found);
    expect("tuned", key, table, found);

    key[3] = -2;
    lookup_cuda_on_error(0);
    lookup(COUNT, key, table, found);
    return 0;
}
