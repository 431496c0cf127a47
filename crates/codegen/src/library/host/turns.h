/* Tuned code may store to cells that the C leaves alone, and put their values back before it returns. Another call
   must not see that, so one waits while another writes an array that overlaps any of its own. */
#include <pthread.h>

struct turn {
    struct turn *next;
    const struct span *spans;
};

static struct turn *turns;
static pthread_mutex_t turns_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_ended = PTHREAD_COND_INITIALIZER;

static bool must_wait(const struct span *spans)
{
    for (const struct turn *other = turns; other; other = other->next)
        for (int a = 0; a < LM_ARRAY_COUNT; a++)
            for (int b = 0; b < LM_ARRAY_COUNT; b++)
                if ((lm_arrays[a].is_written || lm_arrays[b].is_written) && spans[a].begin < other->spans[b].end &&
                    other->spans[b].begin < spans[a].end)
                    return true;
    return false;
}

/* A child of `fork` has none of the threads that were in a call. */
static void forget_turns(void)
{
    turns = NULL;
    pthread_mutex_init(&turns_lock, NULL);
    pthread_cond_init(&turn_ended, NULL);
}

static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, forget_turns);
}

static void begin_turn(struct turn *own)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    pthread_mutex_lock(&turns_lock);
    while (must_wait(own->spans))
        pthread_cond_wait(&turn_ended, &turns_lock);
    own->next = turns, turns = own;
    pthread_mutex_unlock(&turns_lock);
}

static void end_turn(struct turn *own)
{
    pthread_mutex_lock(&turns_lock);
    struct turn **link = &turns;
    while (*link != own)
        link = &(*link)->next;
    *link = own->next;
    pthread_cond_broadcast(&turn_ended);
    pthread_mutex_unlock(&turns_lock);
}
