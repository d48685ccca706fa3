/* A chain of execs, each of another kind. They pass on masks and ignored signals; failed ones
 * change nothing. */
#include <sys/sendfile.h>

#include "hazard.h"

static const int ignored[] = {SIGINT, SIGSEGV, SIGSTKFLT};

static void *exec_from_thread(void *program)
{
    work(2000);
    execl("/proc/self/exe", program, "2", NULL);
    return NULL;
}

static void fail_to_exec(char **argv)
{
    int file = open("no-format", O_WRONLY | O_CREAT, 0755);

    CHECK(write(file, "true\n", 5) == 5 && close(file) == 0);
    CHECK(execv("no-format", argv) == -1 && errno == ENOEXEC);
    CHECK(execv("missing", argv) == -1 && errno == ENOENT);
    CHECK(execv("tally", argv) == -1 && errno == EACCES);
    CHECK(syscall(SYS_execveat, 99, "", argv, environ, AT_EMPTY_PATH) == -1 && errno == EBADF);
}

int main(int argc, char **argv)
{
    int step = argc > 1 ? argv[1][0] - '0' : 0;
    sigset_t blocked;

    work(100000);
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (size_t i = 0; i < sizeof ignored / sizeof *ignored; i++) {
        CHECK(signal(ignored[i], SIG_IGN) == SIG_IGN || step == 0);
        CHECK(sigismember(&blocked, ignored[i]) == (step > 0));
        mask(SIG_BLOCK, ignored[i]);
    }
    fail_to_exec(argv);
    work(100000);
    if (step == 0) {
        execl(argv[0], "another name", "1", NULL);
    } else if (step == 1) {
        pthread_join(start(exec_from_thread, argv[0]), NULL);
    } else if (step == 2) {
        int copy = memfd_create("copy", MFD_CLOEXEC);

        CHECK(sendfile(copy, open("/proc/self/exe", O_RDONLY), NULL, 1 << 24) > 0);
        fexecve(copy, (char *[]){argv[0], "3", NULL}, environ);
    }
    printf("%s ended at step %d\n", argv[0], step);
}
