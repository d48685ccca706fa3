/* Built for the host: starts the AArch64 runtime under qemu-user, with these very arguments. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv, char **environment)
{
    char *before[] = {QEMU, "-L", SYSROOT, "-0", argv[0], RUNTIME};
    char *words[sizeof before / sizeof *before + argc];

    memcpy(words, before, sizeof before);
    memcpy(words + sizeof before / sizeof *before, argv + 1, argc * sizeof *argv);
    /* Before version 8, qemu hands the environment on backwards. */
    char **end = environment;
    while (*end)
        end++;
    for (char **start = environment; QEMU_VERSION < 8 && start < --end; start++) {
        char *first = *start;

        *start = *end;
        *end = first;
    }
    execve(QEMU, words, environment);
    perror(QEMU);
    return 125;
}
