/* crowd KIND COUNT: threads at once, short threads or children in turn, or bursts a second apart.
 */
#include "hazard.h"

static pthread_barrier_t barrier;

static void *meet_and_work(void *unused)
{
    pthread_barrier_wait(&barrier);
    work(200000);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void *work_briefly(void *unused)
{
    work(1000);
    return unused;
}

static void threads_at_once(int count)
{
    pthread_t threads[count];

    pthread_barrier_init(&barrier, NULL, count);
    for (int i = 0; i < count; i++)
        threads[i] = start(meet_and_work, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void child(const char *kind, const char *program)
{
    pid_t pid = fork();

    if (pid == 0 && strcmp(kind, "execs") == 0)
        execl(program, program, "bursts", "0", NULL);
    if (pid == 0) {
        work(1000);
        if (strcmp(kind, "killed") == 0)
            raise(SIGKILL);
        _exit(0);
    }
    CHECK(status_of(pid) == (strcmp(kind, "killed") == 0 ? 128 + SIGKILL : 0));
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    int count = (int)strtol(argv[2], NULL, 10);

    work(1000);
    if (strcmp(argv[1], "threads") == 0) {
        threads_at_once(count);
        return 0;
    }
    for (int i = 0; i < count; i++) {
        if (strcmp(argv[1], "short-threads") == 0) {
            pthread_join(start(work_briefly, NULL), NULL);
        } else if (strcmp(argv[1], "bursts") == 0) {
            work(10L * LONG_ENOUGH_TO_GET_HOT);
            sleep(1);
        } else {
            child(argv[1], argv[0]);
        }
    }
}
