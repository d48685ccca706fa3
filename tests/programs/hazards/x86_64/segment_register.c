/* Uses GS, which translated code needs, with a second thread waiting. It goes on natively. */
#include <asm/prctl.h>

#include "../hazard.h"

static int ends[2];

static void *wait_and_work(void *unused)
{
    char byte;

    CHECK(read(ends[0], &byte, 1) == 1);
    work(LONG_ENOUGH_TO_GET_HOT);
    return unused;
}

int main(void)
{
    long value = 42, read_back;

    CHECK(pipe(ends) == 0);
    pthread_t other = start(wait_and_work, NULL);
    work(1000);
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, &value) == 0);
    __asm__ volatile("mov %%gs:0, %0" : "=r"(read_back));
    CHECK(read_back == value && write(ends[1], "x", 1) == 1);
    pthread_join(other, NULL);
    puts("went on");
}
