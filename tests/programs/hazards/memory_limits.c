/* Limits its own memory, which must leave it and the next program that much and no more. */
#include <sys/resource.h>

#include "hazard.h"

static const size_t mebibyte = 1 << 20;

static bool can_map(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

static void check_limit(int resource, size_t bytes, bool set)
{
    struct rlimit limit = {bytes, 2 * bytes};

    CHECK(!set || setrlimit(resource, &limit) == 0);
    CHECK(getrlimit(resource, &limit) == 0);
    CHECK(limit.rlim_cur == bytes && limit.rlim_max == 2 * bytes);
    CHECK(!set || (can_map(bytes - 30 * mebibyte) && !can_map(bytes + 30 * mebibyte)));
}

int main(int argc, char **argv)
{
    check_limit(RLIMIT_AS, 400 * mebibyte, argc == 1);
    check_limit(RLIMIT_DATA, 100 * mebibyte, true);
    work(100000);
    if (argc == 1)
        CHECK(execl(argv[0], argv[0], "again", NULL) == 0);
}
