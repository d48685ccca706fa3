/* Events of known number, spread over threads, a forked child and an executed one.
 * Each of the six workers passes `in_sums` 300 times and `in_products` 100 times. The first process
 * also touches 6,000 new pages in touch_many and 2,000 in touch_few, a few at a time in turn. */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, ROUNDS = 20, MANY_PAGES = 300, FEW_PAGES = 100 };

static volatile double doubles = 1;
static volatile float singles = 1;

__attribute__((noinline)) void sums(int count)
{
    for (int i = 0; i < count; i++) {
        __asm__ volatile(".globl in_sums\nin_sums: nop" ::: "memory");
        doubles = doubles + 1;
    }
}

__attribute__((noinline)) void products(int count)
{
    for (int i = 0; i < count; i++) {
        __asm__ volatile(".globl in_products\nin_products: nop" ::: "memory");
        singles = singles * singles;
    }
}

static void *work(void *unused)
{
    sums(300);
    products(100);
    return unused;
}

__attribute__((noinline)) void touch_many(volatile char *pages, long page_bytes)
{
    for (int i = 0; i < MANY_PAGES; i++)
        pages[i * page_bytes] = 1;
}

__attribute__((noinline)) void touch_few(volatile char *pages, long page_bytes)
{
    for (int i = 0; i < FEW_PAGES; i++)
        pages[i * page_bytes] = 2;
}

static void touch_pages(void)
{
    long page_bytes = getpagesize(), bytes = (MANY_PAGES + FEW_PAGES) * page_bytes;

    for (int round = 0; round < ROUNDS; round++) {
        char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        madvise(pages, bytes, MADV_NOHUGEPAGE);
        touch_many(pages, page_bytes);
        touch_few(pages + MANY_PAGES * page_bytes, page_bytes);
        munmap(pages, bytes);
        /* Leaves the reader time to empty a ring, which then wraps around. */
        usleep(10000);
    }
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];

    work(NULL);
    if (argc > 1)
        return 0;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    if (fork() == 0) {
        work(NULL);
        execl(argv[0], argv[0], "again", NULL);
        _exit(1);
    }
    wait(NULL);
    touch_pages();
    puts("done");
    return 3;
}
