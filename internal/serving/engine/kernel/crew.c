#include "crew.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    // Processors fetch cache lines in pairs.
    APART = 128,
    // A wait of SPIN_NANOSECONDS is longer than the gaps between a step's operations.
    SPIN_NANOSECONDS = 100 * 1000,
    // A helper offers its processor this often between jobs, before the system would take it within one.
    OFFER_NANOSECONDS = 500 * 1000,
};

// signal is a number that threads can wait on.
struct signal {
    alignas(APART) atomic_int value;
    atomic_int sleepers;
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

// member is a thread with its share of the present job: the `left` items before `end`.
struct member {
    alignas(APART) atomic_int left;
    int end;
    struct ty_crew *crew;
    pthread_t thread;
};

// The caller writes task, job and each share's end before it sets the share's count. Another thread reads
// them only once it has taken an item, and the job lasts until that item is reported in unfinished.
struct ty_crew {
    int threads;
    atomic_bool closed;
    ty_task *task;
    const void *job;
    // given counts the jobs, and finished those that a helper has ended.
    struct signal given, finished;
    alignas(APART) atomic_int unfinished;
    struct member members[];
};

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void await_change(struct signal *s, int from) {
    for (int64_t until = nanoseconds() + SPIN_NANOSECONDS; nanoseconds() < until; relax()) {
        if (s->value != from) {
            return;
        }
    }
    pthread_mutex_lock(&s->lock);
    s->sleepers++;
    while (s->value == from) {
        pthread_cond_wait(&s->changed, &s->lock);
    }
    s->sleepers--;
    pthread_mutex_unlock(&s->lock);
}

static void change(struct signal *s) {
    s->value++;
    if (s->sleepers > 0) {
        // Whoever has seen the old value is asleep once the lock is free.
        pthread_mutex_lock(&s->lock);
        pthread_mutex_unlock(&s->lock);
        pthread_cond_broadcast(&s->changed);
    }
}

// work empties the thread's own share and then the others'. It reports whether it ended the job.
static bool work(struct ty_crew *crew, int thread, int threads) {
    int done = 0;
    for (int i = 0; i < threads; i++) {
        struct member *share = &crew->members[(thread + i) % threads];
        while (share->left > 0) {
            int left = atomic_fetch_sub(&share->left, 1);
            if (left > 0) {
                crew->task(crew->job, share->end - left, thread);
                done++;
            }
        }
    }
    return done > 0 && atomic_fetch_sub(&crew->unfinished, done) == done;
}

static void *help(void *argument) {
    struct member *self = argument;
    struct ty_crew *crew = self->crew;
    int64_t offered = nanoseconds();
    for (int seen = 0;;) {
        await_change(&crew->given, seen);
        seen = crew->given.value;
        if (crew->closed) {
            return NULL;
        }
        if (work(crew, self - crew->members, crew->threads)) {
            change(&crew->finished);
        }
        if (nanoseconds() - offered > OFFER_NANOSECONDS) {
            sched_yield();
            offered = nanoseconds();
        }
    }
}

void ty_crew_run(struct ty_crew *crew, ty_task *task, const void *job, int items) {
    if (items <= 1 || crew->threads == 1) {
        for (int item = 0; item < items; item++) {
            task(job, item, 0);
        }
        return;
    }
    int finished = crew->finished.value;
    crew->task = task;
    crew->job = job;
    crew->unfinished = items;
    for (int i = 0, start = 0; i < crew->threads; i++) {
        struct member *share = &crew->members[i];
        share->end = (int64_t)items * (i + 1) / crew->threads;
        share->left = share->end - start;
        start = share->end;
    }
    change(&crew->given);
    if (!work(crew, 0, crew->threads)) {
        await_change(&crew->finished, finished);
    }
}

struct ty_crew *ty_crew_new(int threads) {
    size_t size = sizeof(struct ty_crew) + threads * sizeof(struct member);
    struct ty_crew *crew = aligned_alloc(APART, size);
    if (!crew) {
        abort();
    }
    memset(crew, 0, size);
    crew->given = crew->finished = (struct signal){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    for (crew->threads = 1; crew->threads < threads; crew->threads++) {
        struct member *helper = &crew->members[crew->threads];
        helper->crew = crew;
        if (pthread_create(&helper->thread, NULL, help, helper) != 0) {
            break;
        }
    }
    return crew;
}

void ty_crew_free(struct ty_crew *crew) {
    crew->closed = true;
    change(&crew->given);
    for (int i = 1; i < crew->threads; i++) {
        pthread_join(crew->members[i].thread, NULL);
    }
    free(crew);
}

int ty_crew_threads(const struct ty_crew *crew) { return crew->threads; }
