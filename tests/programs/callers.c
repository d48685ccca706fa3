/* Callers and callees with known FLOPs, and time that is not the program's own work. */
#include <math.h>
#include <roofline.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define APART __attribute__((noinline))

static volatile double sink = 1;

APART static void add(int count)
{
    for (int i = 0; i < count; i++)
        sink += 1;
}

APART static void multiply(int count)
{
    for (int i = 0; i < count; i++)
        sink *= 1.0000001;
}

APART static void divide(int count)
{
    for (int i = 0; i < count; i++)
        sink /= 3;
}

/* The only caller of each, once directly and once through a pointer. */
APART static void owner(void)
{
    void (*volatile indirect)(int) = multiply;

    add(1000000);
    indirect(2000000);
    sink += 1;
}

APART static void sharer(int calls)
{
    while (calls--)
        divide(100000);
    sink += 1;
}

APART static void other_sharer(int calls)
{
    while (calls--)
        divide(100000);
    sink -= 1;
}

/* Its one call goes through a stub that is bound only then. */
APART static void library_user(void)
{
    sink = jn(200000, 300000 + 0 * sink);
}

APART static void nap(void)
{
    struct timespec left = {.tv_nsec = 200000000};

    if (nanosleep(&left, &left) != 0)
        abort();
}

APART static void touch_pages(void)
{
    const size_t bytes = 256 << 20;
    volatile char *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise((void *)memory, bytes, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < bytes; at += 4096)
        memory[at] = 1;
}

APART static void chain(void)
{
    double sum = sink;

    roofline_begin("chain");
    for (int i = 0; i < 200000000; i++)
        sum += 1;
    ROOFLINE_KEEP(sum);
    roofline_end("chain");
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "registers") == 0) {
        chain();
        return 0;
    }
    if (argc > 1 && strcmp(argv[1], "time") == 0) {
        nap();
        touch_pages();
        return 0;
    }
    owner();
    sharer(30);
    other_sharer(10);
    library_user();
    return 0;
}
