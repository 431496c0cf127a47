/* A block's threads as coroutines. A warp runs until it must wait for the others, so a missing barrier shows. */
#undef _FORTIFY_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { WARP = 32, MOST_THREADS = 1024, MOST_RESIDENT = 4, STACK_BYTES = 4 << 20 };
enum state { READY, SHUFFLING, AT_BARRIER, ENDED };

struct function { void (*entry)(void **); char *(*shared)(void); };
struct { unsigned x; } threadIdx, blockIdx, gridDim;

static _Thread_local struct thread {
    enum state state;
    jmp_buf start, paused;
    unsigned shuffles;
    unsigned long long offered[2];
} threads[MOST_THREADS];
static _Thread_local unsigned started, own_stacks;
static _Thread_local jmp_buf scheduler;

static struct { struct function function; unsigned number, count, bytes; void **arguments; } launch;
static char *stacks[MOST_RESIDENT + 1][MOST_THREADS];

/* Resident blocks each have a thread of the system. One runs at a time, until it must wait for the others. */
static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t handed_on = PTHREAD_COND_INITIALIZER;
static unsigned at_turn, has_ended[MOST_RESIDENT];

static void hand_on(void)
{
    for (unsigned tried = 0; tried == 0 || (tried < gridDim.x && has_ended[at_turn]); tried++)
        at_turn = (at_turn + (launch.number % 2 ? 1 : gridDim.x - 1)) % gridDim.x;
    pthread_cond_broadcast(&handed_on);
}

static void await_turn(unsigned block, unsigned thread)
{
    while (at_turn != block)
        pthread_cond_wait(&handed_on, &running);
    blockIdx.x = block;
    threadIdx.x = thread;
}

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
    if (strstr(text, "waits for other blocks")) {
        hand_on();
        await_turn(blockIdx.x, threadIdx.x);
    }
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
    launch.function.entry(launch.arguments);
    pause_as(ENDED);
}

static void restart(unsigned thread)
{
    threadIdx.x = thread;
    if (thread == started && !_setjmp(scheduler)) {
        static ucontext_t context;
        char **stack = &stacks[own_stacks][started++];
        getcontext(&context);
        if (!*stack)
            *stack = mmap(0, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        context.uc_stack.ss_sp = *stack;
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

static void run_block(unsigned turn)
{
    unsigned count = launch.count, warps = (count + WARP - 1) / WARP;
    char *shared = launch.function.shared();
    memset(shared, 0xff, launch.bytes);
    shared[launch.bytes] = 0x5a;
    for (unsigned thread = 0; thread < count; thread++)
        restart(thread);
    for (int waiting = 1; waiting;) {
        waiting = 0;
        for (unsigned at = 0; at < warps; at++) {
            unsigned first = ((launch.number + turn) % 2 ? at : warps - 1 - at) * WARP;
            waiting |= run_warp(first, first + WARP < count ? first + WARP : count);
        }
    }
    if (shared[launch.bytes] != 0x5a) {
        fputs("emulator: a block has written past its shared memory\n", stderr);
        abort();
    }
}

static void *run_resident(void *number)
{
    unsigned block = (size_t)number;
    pthread_mutex_lock(&running);
    await_turn(block, 0);
    own_stacks = block + 1;
    run_block(block);
    has_ended[block] = 1;
    hand_on();
    pthread_mutex_unlock(&running);
    return 0;
}

/* Neither blocks nor warps run in their own order. */
void emulator_launch(struct function *function, unsigned blocks, unsigned count, unsigned bytes, void **given, int resident)
{
    launch = (typeof(launch)){*function, launch.number + 1, count, bytes, given};
    gridDim.x = blocks;
    if (resident) {
        pthread_t runners[MOST_RESIDENT];
        memset(has_ended, 0, sizeof has_ended);
        at_turn = blocks / 2;
        for (size_t block = 0; block < blocks; block++)
            pthread_create(&runners[block], 0, run_resident, (void *)block);
        for (unsigned block = 0; block < blocks; block++)
            pthread_join(runners[block], 0);
        return;
    }
    for (unsigned turn = 0, odd = blocks / 2; turn < blocks; turn++) {
        blockIdx.x = turn < odd ? 2 * turn + 1 : 2 * (turn - odd);
        run_block(turn);
    }
}
