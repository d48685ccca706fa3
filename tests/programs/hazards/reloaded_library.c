/* Two libraries take turns at one address. They are found through $ORIGIN. */
#include <dlfcn.h>

#include "hazard.h"

int main(void)
{
    for (int round = 0; round < 6; round++) {
        void *library = dlopen(round % 2 ? "plugin2.so" : "plugin1.so", RTLD_LAZY);

        CHECK(library);
        long flops = ((long (*)(long))dlsym(library, "plugin"))(LONG_ENOUGH_TO_GET_HOT / 2);
        CHECK(flops == LONG_ENOUGH_TO_GET_HOT / 2 * (1L + round % 2));
        *tally += flops;
        dlclose(library);
    }
}
