/* The kernel's own code in our address space. */
#include <sched.h>
#include <time.h>

#include "hazard.h"

int main(void)
{
    long before = 0;

    for (int i = 0; i < 100000; i++) {
        struct timespec now;

        CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0 && sched_getcpu() >= 0);
        CHECK(now.tv_sec * 1000000000 + now.tv_nsec >= before);
        before = now.tv_sec * 1000000000 + now.tv_nsec;
        work(2);
    }
}
