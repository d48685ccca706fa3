/* Markers as people use and misuse them. The first argument picks the case. Work passes `in_work`
 * once for every 100 FLOPs, for a breakpoint to count. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

enum { THREADS = 8 };

static char **words;
static pthread_barrier_t barrier;

__attribute__((noinline)) void work(long hundreds)
{
    for (long i = 0; i < hundreds; i++) {
        __asm__ volatile(".globl in_work\nin_work: nop");
        flops(100);
    }
}

static void marked(const char *name, long hundreds)
{
    roofline_begin(name);
    work(hundreds);
    roofline_end(name);
}

static void nested(void)
{
    work(1000);
    roofline_begin("outer");
    work(1);
    for (int i = 0; i < 5; i++) {
        roofline_begin("middle");
        work(10);
        marked("leaf", 100);
        roofline_end("middle");
    }
    roofline_end("outer");
    marked("leaf", 7);
}

static void overlapping(void)
{
    roofline_begin("first");
    work(1);
    roofline_begin("second");
    work(10);
    roofline_end("first");
    work(100);
    roofline_end("second");
}

/* Regions 0 and 1 call each other; 2 calls itself. */
static void descend(int which, int depth) // NOLINT(misc-no-recursion)
{
    static const char *const names[] = {"even", "odd", "direct"};

    roofline_begin(names[which]);
    work(which + 1);
    if (depth > 1)
        descend(which == 2 ? 2 : !which, depth - 1);
    work(which + 1);
    roofline_end(names[which]);
}

static void recursive(void)
{
    descend(0, 100);
    descend(2, 100);
}

/* Through one buffer, so that only the text tells them apart. */
static void named(void)
{
    static char name[8192];

    for (int i = 2; words[i]; i++) {
        snprintf(name, sizeof name, "%s", words[i]);
        marked(name, i - 1);
    }
    marked(NULL, 1000);
}

static void unbalanced(void)
{
    for (int i = 0; i < 3; i++)
        roofline_end("stray");
    marked("twice", 1);
    roofline_end("twice");
    work(10);
    roofline_begin("endless");
    marked("inside", 100);
    work(1000);
}

static void many_names(void)
{
    char name[16];

    roofline_begin("all");
    for (int i = 0; i < 4200; i++) {
        snprintf(name, sizeof name, "%d", i);
        marked(name, 1);
    }
    roofline_end("all");
}

/* Names that begin alike, of every length, in one buffer that lies across the end of a page. */
static void cycling(void)
{
    static char pages[8192] __attribute__((aligned(4096)));
    char *name = pages + 4096 - 30;

    for (int round = 0; round < 30 * 100; round++) {
        int length = 1 + round / 3 % 100;

        memset(name, 'x', length);
        name[length] = '\0';
        marked(name, length);
    }
}

static void deep(void)
{
    char name[16];

    marked("69", 1);
    for (int i = 0; i < 140; i++) {
        snprintf(name, sizeof name, "%d", i < 70 ? i : 139 - i);
        if (i < 70) {
            roofline_begin(name);
            work(1);
        } else {
            roofline_end(name);
        }
    }
}

static void brief(void)
{
    roofline_begin("all");
    for (int i = 0; i < 100000; i++) {
        roofline_begin("brief");
        flops(10);
        roofline_end("brief");
    }
    work(5);
    roofline_end("all");
}

static void in_threads(void *(*body)(void *), int count)
{
    pthread_t threads[THREADS];

    pthread_barrier_init(&barrier, NULL, count);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, body, (void *)i);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *repeat_kernel(void *unused)
{
    for (int i = 0; i < 200; i++) {
        marked("kernel", 100);
        work(10);
    }
    return unused;
}

static void threads(void)
{
    cpu_set_t allowed, two;

    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&two);
    for (int cpu = 0; cpu < CPU_SETSIZE && CPU_COUNT(&two) < 2; cpu++) {
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, &two);
    }
    sched_setaffinity(0, sizeof two, &two);
    roofline_begin("all");
    in_threads(repeat_kernel, THREADS);
    roofline_end("all");
}

static void *together(void *unused)
{
    roofline_begin("together");
    pthread_barrier_wait(&barrier);
    work(500);
    pthread_barrier_wait(&barrier);
    roofline_end("together");
    return unused;
}

static void *side(void *index)
{
    roofline_begin(index ? "right" : "left");
    pthread_barrier_wait(&barrier);
    work(2000);
    pthread_barrier_wait(&barrier);
    roofline_end(index ? "right" : "left");
    return NULL;
}

static void sides(void)
{
    in_threads(together, 4);
    in_threads(side, 2);
}

static void parallel_loop(long hundreds)
{
#pragma omp parallel for num_threads(4) schedule(static)
    for (int i = 0; i < 8; i++)
        work(hundreds);
}

static void parallel(void)
{
    parallel_loop(1);
    for (int round = 0; round < 20; round++) {
        roofline_begin("around");
        parallel_loop(10);
        roofline_end("around");
        parallel_loop(3);
    }
}

static void inside_parallel(void)
{
    roofline_begin("around");
#pragma omp parallel num_threads(4)
    for (int round = 0; round < 20; round++) {
        marked("each", 10);
        work(3);
    }
    roofline_end("around");
}

static void kernel(void)
{
    work(3);
    marked("kernel", 1000);
}

static void forked(void)
{
    roofline_begin("both");
    pid_t child = fork();
    if (child == 0)
        kernel();
    else
        waitpid(child, NULL, 0);
    roofline_end("both");
    work(7);
}

static void crash(void)
{
    marked("done", 1);
    roofline_begin("dying");
    work(10);
    abort();
}

static void pages(void)
{
    long bytes = 3000L * getpagesize();
    volatile char *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise((void *)memory, bytes, MADV_NOHUGEPAGE);
    for (long page = 0; page < 3000; page++) {
        if (page == 1000)
            roofline_begin("pages");
        memory[page * getpagesize()] = 1;
        if (page == 1999)
            roofline_end("pages");
    }
}

static void asleep(void)
{
    usleep(50000);
    roofline_begin("asleep");
    usleep(20000);
    roofline_end("asleep");
}

int main(int count, char **given)
{
#define CASE(function)                                                                             \
    {                                                                                              \
#function, function                                                                        \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(nested),     CASE(overlapping), CASE(recursive), CASE(named),
                 CASE(unbalanced), CASE(many_names),  CASE(deep),      CASE(brief),
                 CASE(threads),    CASE(sides),       CASE(parallel),  CASE(inside_parallel),
                 CASE(kernel),     CASE(forked),      CASE(crash),     CASE(pages),
                 CASE(asleep),     CASE(cycling)};

    words = given;
    errno = EDOM;
    roofline_end(NULL);
    for (size_t i = 0; count > 1 && errno == EDOM && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(given[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
