/* Every other way to make a process: vfork, posix_spawn, clone with and without our memory, and
 * clone3. */
#include <linux/sched.h>
#include <sched.h>
#include <spawn.h>

#include "hazard.h"

static volatile int shared;

static int child_body(void *unused)
{
    (void)unused;
    work(50000);
    return ++shared;
}

int main(int argc, char **argv)
{
    char *stack = (char *)map(1 << 16, PROT_READ | PROT_WRITE) + (1 << 16);
    char *again[] = {argv[0], "child", NULL};
    pid_t child;

    work(1000);
    if (argc > 1)
        return 9;
    // NOLINTBEGIN(clang-analyzer-unix.Vfork): working in the parent's memory is the hazard
    if ((child = vfork()) == 0)
        _exit(child_body(NULL));
    // NOLINTEND(clang-analyzer-unix.Vfork)
    CHECK(status_of(child) == 1 && shared == 1);
    CHECK(status_of(clone(child_body, stack, CLONE_VM | SIGCHLD, NULL)) == 2 && shared == 2);
    CHECK(status_of(clone(child_body, stack, 0, NULL)) == 3 && shared == 2);

    struct clone_args arguments = {.exit_signal = SIGCHLD};
    if ((child = syscall(SYS_clone3, &arguments, sizeof arguments)) == 0)
        _exit(child_body(NULL));
    CHECK(child < 0 ? errno == ENOSYS : status_of(child) == 3);

    CHECK(posix_spawn(&child, argv[0], NULL, NULL, again, environ) == 0 && status_of(child) == 9);
    CHECK(posix_spawn(&child, "missing", NULL, NULL, again, environ) == ENOENT);
}
