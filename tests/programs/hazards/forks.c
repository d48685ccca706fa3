/* Children inherit hot code, but no counts, while other threads go on translating. */
#include "hazard.h"

static void *fork_some(void *unused)
{
    for (int i = 0; i < 5; i++) {
        work(LONG_ENOUGH_TO_GET_HOT / 10);
        pid_t child = fork();
        if (child == 0) {
            pid_t grandchild = fork();

            work(100000);
            _exit(grandchild ? status_of(grandchild) + 1 : 6);
        }
        CHECK(status_of(child) == 7);
    }
    return unused;
}

int main(void)
{
    pthread_t threads[] = {start(fork_some, NULL), start(fork_some, NULL)};

    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}
