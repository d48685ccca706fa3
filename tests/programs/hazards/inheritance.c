/* Prints what a process inherits. */
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "hazard.h"

int main(int argc, char **argv)
{
    sigset_t blocked;
    cpu_set_t cpus;

    for (int i = 0; i < argc; i++)
        printf("argument %s\n", argv[i]);
    for (char **variable = environ; *variable; variable++)
        printf("variable %s\n", *variable);
    for (int file = 0; file < 1024; file++) {
        if (fcntl(file, F_GETFD) >= 0)
            printf("descriptor %d: %x %x\n", file, fcntl(file, F_GETFD), fcntl(file, F_GETFL));
    }
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;

        getrlimit(resource, &limit);
        printf("limit %d: %ld %ld\n", resource, (long)limit.rlim_cur, (long)limit.rlim_max);
    }
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};

        sigaction(number, NULL, &action);
        printf("signal %d: %ld %x %d\n", number, (long)action.sa_handler, action.sa_flags,
               sigismember(&blocked, number));
    }
    sched_getaffinity(0, sizeof cpus, &cpus);
    printf("%d CPUs, umask %o, nice %d\n", CPU_COUNT(&cpus), umask(0), nice(0));
    work(1000);
}
