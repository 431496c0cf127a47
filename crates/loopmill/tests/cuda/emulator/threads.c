/* A block's threads as coroutines. A warp runs until it must wait for the others, so a missing barrier shows. */
#undef _FORTIFY_SOURCE
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { WARP = 32, MOST_THREADS = 1024, STACK_BYTES = 4 << 20 };
enum state { READY, SHUFFLING, AT_BARRIER, ENDED };

struct { unsigned x; } threadIdx, blockIdx;

static struct thread {
    enum state state;
    int has_stack;
    jmp_buf start, paused;
    unsigned shuffles;
    unsigned long long offered[2];
} threads[MOST_THREADS];

static jmp_buf scheduler;
static void (*kernel)(void **);
static void **arguments;

static void pause_as(enum state state)
{
    threads[threadIdx.x].state = state;
    if (!_setjmp(threads[threadIdx.x].paused))
        _longjmp(scheduler, 1);
}

void __syncthreads(void) { pause_as(AT_BARRIER); }

void emulator_assembly(const char *text)
{
    if (strstr(text, "exit;"))
        pause_as(ENDED);
}

unsigned long long emulator_shuffle(unsigned long long bits, unsigned lane)
{
    unsigned turn = threads[threadIdx.x].shuffles++ % 2;
    threads[threadIdx.x].offered[turn] = bits;
    pause_as(SHUFFLING);
    return threads[threadIdx.x / WARP * WARP + lane].offered[turn];
}

static void thread_main(void)
{
    if (!_setjmp(threads[threadIdx.x].start))
        _longjmp(scheduler, 1);
    kernel(arguments);
    pause_as(ENDED);
}

static void restart(unsigned thread)
{
    threadIdx.x = thread;
    if (!threads[thread].has_stack++ && !_setjmp(scheduler)) {
        static ucontext_t context;
        getcontext(&context);
        context.uc_stack.ss_sp = mmap(0, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        context.uc_stack.ss_size = STACK_BYTES;
        makecontext(&context, thread_main, 0);
        setcontext(&context);
    }
    memcpy(threads[threadIdx.x].paused, threads[threadIdx.x].start, sizeof(jmp_buf));
    threads[threadIdx.x].state = READY;
    threads[threadIdx.x].shuffles = 0;
}

static void resume(unsigned thread)
{
    threadIdx.x = thread;
    if (!_setjmp(scheduler))
        _longjmp(threads[threadIdx.x].paused, 1);
}

/* Runs the threads `first..end` to their next barrier, and says whether any of them waits there. */
static int run_warp(unsigned first, unsigned end)
{
    for (;;) {
        unsigned in[ENDED + 1] = {0};
        for (unsigned thread = end; thread-- > first;) {
            if (threads[thread].state != ENDED)
                resume(thread);
            in[threads[thread].state]++;
        }
        if (in[SHUFFLING] && in[AT_BARRIER]) {
            fputs("emulator: only part of a warp has reached a shuffle\n", stderr);
            abort();
        }
        if (!in[SHUFFLING])
            return in[AT_BARRIER] > 0;
    }
}

/* Neither blocks nor warps run in their own order. */
void emulator_launch(void (*entry)(void **), unsigned blocks, unsigned count, char *shared, unsigned bytes, void **given)
{
    static unsigned launches;
    unsigned warps = (count + WARP - 1) / WARP, odd = blocks / 2;
    kernel = entry;
    arguments = given;
    for (unsigned turn = 0; turn < blocks; turn++) {
        blockIdx.x = turn < odd ? 2 * turn + 1 : 2 * (turn - odd);
        memset(shared, 0xff, bytes);
        for (unsigned thread = 0; thread < count; thread++)
            restart(thread);
        for (int waiting = 1; waiting;) {
            waiting = 0;
            for (unsigned at = 0; at < warps; at++) {
                unsigned first = ((launches + turn) % 2 ? at : warps - 1 - at) * WARP;
                waiting |= run_warp(first, first + WARP < count ? first + WARP : count);
            }
        }
    }
    launches++;
}
