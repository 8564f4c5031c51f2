// A crew is a set of threads that work through the items of one job at a time.
//
// The thread that gives the job works on it too, and then waits only for items that others have begun.
// So a helper that has lost its processor to another program holds nothing up: its items are taken by
// those that run. Whoever waits spins for a moment and then sleeps.
#pragma once

struct ty_crew;

// ty_task does one item. thread is below ty_crew_threads, and no two running items have the same.
typedef void ty_task(const void *job, int item, int thread);

// ty_crew_new counts the caller among the threads. It starts fewer if the system allows no more.
struct ty_crew *ty_crew_new(int threads);
void ty_crew_free(struct ty_crew *crew);
int ty_crew_threads(const struct ty_crew *crew);

// ty_crew_run returns when all items are done. One thread at a time may call it. Each thread begins with a
// run of neighboring items, in their order.
void ty_crew_run(struct ty_crew *crew, ty_task *task, const void *job, int items);
