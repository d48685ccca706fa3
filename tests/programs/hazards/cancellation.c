/* Cancelling a waiting thread unwinds its stack through a signal frame. */
#include "hazard.h"

static atomic_int started, cleaned;

static void clean_up(void *unused)
{
    (void)unused;
    work(50);
    cleaned++;
}

static void *body(void *unused)
{
    pthread_cleanup_push(clean_up, NULL);
    work(1000);
    started++;
    pause();
    pthread_cleanup_pop(0);
    return unused;
}

int main(void)
{
    for (int round = 1; round <= 10; round++) {
        pthread_t thread = start(body, NULL);
        void *result;

        while (started < round)
            usleep(100);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        CHECK(result == PTHREAD_CANCELED && cleaned == round);
    }
}
