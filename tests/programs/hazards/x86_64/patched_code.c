/* One thread redirects a jump that another is running, as the JVM does with its calls. */
#include "../hazard.h"

enum { JUMP_AT = 3, FIRST_TARGET = 16, TARGET_BYTES = 8, TARGETS = 3, PATCHES = 300 };

static uint8_t *code;
static atomic_int seen = -1, finished;

static void aim_at(int target)
{
    atomic_store((atomic_int *)(code + JUMP_AT + 1),
                 FIRST_TARGET + TARGET_BYTES * target - (JUMP_AT + 5));
}

static void *call_repeatedly(void *unused)
{
    while (!finished) {
        seen = ((int (*)(void))(code + JUMP_AT))();
        work(1);
    }
    return unused;
}

int main(void)
{
    code = map(PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
    code[JUMP_AT] = 0xe9;
    for (int target = 0; target < TARGETS; target++) /* mov $target, %eax; ret */
        memcpy(code + FIRST_TARGET + TARGET_BYTES * target,
               (uint8_t[]){0xb8, target, 0, 0, 0, 0xc3}, 6);
    aim_at(0);

    pthread_t caller = start(call_repeatedly, NULL);
    for (int patch = 0; patch < PATCHES; patch++) {
        for (int flicker = 0; flicker < patch * 7; flicker++)
            aim_at(flicker % TARGETS);
        aim_at(patch % TARGETS);
        while (seen != patch % TARGETS)
            usleep(10);
    }
    finished = true;
    pthread_join(caller, NULL);
}
