/* hazard.h: what the hazard programs share. Each checks itself, and keeps its own tally of the
 * FLOPs of all its processes in the file "tally", which outlasts a crash. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

enum { PAGE = 4096, LONG_ENOUGH_TO_GET_HOT = 3000000 };

static _Atomic long *tally;

static inline _Noreturn void fail(const char *condition, int line)
{
    dprintf(STDOUT_FILENO, "line %d: %s is false (errno %d)\n", line, condition, errno);
    _exit(99);
}

__attribute__((constructor)) static void open_tally(void)
{
    int file = open("tally", O_RDWR | O_CREAT, 0666);

    CHECK(file >= 0 && ftruncate(file, sizeof *tally) == 0);
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

__attribute__((noinline, unused)) static void work(long flops)
{
    volatile double sum = 0;

    for (long i = 0; i < flops; i++)
        sum += 1;
    CHECK(sum == (double)flops);
    *tally += flops;
}

typedef void Handler(int number, siginfo_t *info, void *context);

static inline void handle(int number, Handler *handler, int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};

    CHECK(sigaction(number, &action, NULL) == 0);
}

static inline sigset_t only(int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static inline void mask(int how, int number)
{
    sigset_t set = only(number);

    CHECK(pthread_sigmask(how, &set, NULL) == 0);
}

/* 0 stops it. */
static inline void alarm_every(long microseconds)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static inline void *map(size_t bytes, int protection)
{
    void *memory = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(memory != MAP_FAILED);
    return memory;
}

static inline pthread_t start(void *(*body)(void *), void *argument)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

/* As a shell reports it. */
static inline int status_of(pid_t child)
{
    int status;

    CHECK(child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) == child);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
