/* Counts and times the calls of @NAME@, and has one of them saved.
       LOOPMILL_CAPTURE        the folder, by default @NAME@.capture
       LOOPMILL_CAPTURE_CALL   the call, counted from 1, by default the first
   Whatever goes wrong here is said on standard error, and the program goes on. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fenv.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "hook.h"

#include "call.h"
#include "rows.h"
#include "kernel.h"
#include "save.h"

/* It guards all state, so other threads wait at the kernel's door while a call is saved. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t started = PTHREAD_ONCE_INIT;
static struct times times;
static long long last_tick, threads_inside;
/* Of the process that saved a call. Its children did not. */
static pid_t saver;
static pid_t first_process;

static long long nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void tick(void)
{
    long long now = nanoseconds(), elapsed = now - last_tick;
    last_tick = now;
    times.program += elapsed;
    times.kernel += threads_inside ? elapsed : 0;
    times.summed += threads_inside * elapsed;
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void give_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void after_fork(void)
{
    threads_inside = 0;
    give_lock();
}

static void start(void)
{
    pthread_atfork(take_lock, give_lock, after_fork);
    first_process = getpid();
    times.call = -1;
    last_tick = nanoseconds();
}

/* Another constructor may call the kernel before this one has run. */
__attribute__((constructor)) static void start_once(void)
{
    pthread_once(&started, start);
}

/* 0 for none. It is read at the first call, so that the program can set it too. */
static long long wanted_call(void)
{
    static long long wanted = -1;
    if (wanted < 0) {
        const char *text = getenv("LOOPMILL_CAPTURE_CALL");
        char *end = NULL;
        wanted = text && *text ? strtoll(text, &end, 10) : 1;
        if (wanted < 1 || (end && *end)) {
            say("nothing is saved: LOOPMILL_CAPTURE_CALL is `%s`, but calls count 1, 2, 3 and so on", text);
            wanted = 0;
        }
    }
    return wanted;
}

struct loopmill_visit loopmill_enter_@NAME@(loopmill_describer *describe, const void *const *parameters)
{
    int error = errno;
    start_once();
    take_lock();
    tick();
    bool is_wanted = ++times.calls == wanted_call();
    if (is_wanted) {
        fenv_t environment;
        feholdexcept(&environment);
        describe(parameters);
        fesetenv(&environment);
        last_tick = nanoseconds();
    }
    threads_inside++;
    struct loopmill_visit visit = {times.program, is_wanted};
    give_lock();
    errno = error;
    return visit;
}

void loopmill_save_@NAME@(const void *const *scalars, const struct loopmill_array *arrays)
{
    if (save_call(times.calls, scalars, arrays))
        saver = getpid();
}

void loopmill_decline_@NAME@(const char *reason)
{
    say("call %lld was not saved: %s", times.calls, reason);
}

void loopmill_leave_@NAME@(const struct loopmill_visit *visit)
{
    take_lock();
    tick();
    threads_inside--;
    if (visit->is_saved)
        times.call = times.program - visit->start;
    give_lock();
}

__attribute__((destructor)) static void finish(void)
{
    /* A signal's handler may have called exit while this thread had the lock. */
    for (int tries = 0; pthread_mutex_trylock(&lock); tries++) {
        if (tries == 1000)
            return;
        nanosleep(&(struct timespec){0, 1000000}, NULL);
    }
    tick();
    if (saver == getpid() && times.call >= 0)
        save_times(&times);
    else if (first_process == getpid() && times.calls < wanted_call())
        say("nothing was saved: call %lld was wanted, but the program made %lld", wanted_call(), times.calls);
    give_lock();
}
