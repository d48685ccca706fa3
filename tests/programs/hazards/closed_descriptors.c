/* Closes every descriptor, then uses up all that it may have, and still loads and runs new code. */
#include <dlfcn.h>
#include <sys/resource.h>

#include "hazard.h"

int main(void)
{
    void *library = dlopen("libm.so.6", RTLD_NOW);
    double (*absolute)(double) = (double (*)(double))dlsym(library, "fabs");

    closefrom(0);
    work(LONG_ENOUGH_TO_GET_HOT);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){8, 8}) == 0);
    for (int expected = 0; expected < 8; expected++)
        CHECK(open("/dev/null", O_RDONLY) == expected);
    CHECK(absolute(-2) == 2);
    work(1000);
}
