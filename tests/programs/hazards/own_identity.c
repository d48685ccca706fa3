/* What a program can learn of itself. */
#include <link.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "hazard.h"

extern const ElfW(Ehdr) __ehdr_start;
extern const char _start[];

int main(int argc, char **argv)
{
    char text[PAGE] = "";
    struct stat by_name, by_link;

    CHECK(argc == 1 && readlink("/proc/self/exe", text, sizeof text - 1) > 0);
    puts(text);
    puts(realpath("/proc/self/exe", text));
    CHECK(stat(argv[0], &by_name) == 0 && stat("/proc/self/exe", &by_link) == 0);
    CHECK(by_name.st_ino == by_link.st_ino);
    CHECK(read(open("/proc/self/cmdline", O_RDONLY), text, sizeof text) > 0);
    puts(text);
    prctl(PR_GET_NAME, text);
    puts(text);
    puts((const char *)getauxval(AT_EXECFN));
    CHECK(getauxval(AT_ENTRY) == (uintptr_t)_start);
    CHECK(getauxval(AT_PHDR) == (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff);

    char *before = sbrk(1 << 20);
    memset(before, 1, 1 << 20);
    work(LONG_ENOUGH_TO_GET_HOT);
    CHECK(sbrk(0) == before + (1 << 20) && before[1000] == 1);
}
