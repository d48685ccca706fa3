/* Built for the host. For each word on standard input: accepted, read, written, pure. */
#include <stdio.h>

#include "measure/instrument/runtime/aarch64/register_use.h"

int main(void)
{
    for (uint32_t word; fread(&word, sizeof word, 1, stdin) == 1;) {
        RlRegisterUse use = {0};
        bool accepted = rl_register_use(word, &use);

        printf("%d %u %u %d\n", accepted, use.read, use.written, use.pure);
    }
    return 0;
}
