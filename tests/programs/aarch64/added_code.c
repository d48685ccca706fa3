/* Runs loops until they are hot, then prints the length of each in the code cache: the
 * instructions from the target of a backward branch to that branch, with the loop's landmark. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define KERNEL __attribute__((noinline)) static
#define LOOP(number, body) "1:" body "; movz xzr, #0x710" #number "; b.ne 1b"
static const uint32_t first_landmark = 0xd280001f | 0x7100 << 5;
enum { LOOPS = 4 };

KERNEL void stepping(long n)
{
    __asm__ volatile(LOOP(0, "fadd d0, d0, d1; subs %0, %0, #1") : "+r"(n) : : "d0", "cc");
}

KERNEL void with_dead_registers(long n)
{
    register long left __asm__("x9") = n;

    __asm__ volatile(LOOP(1, "subs %0, %0, %1; mov x2, #0; mov x3, #0")
                     : "+r"(left)
                     : "r"(1L)
                     : "x2", "x3", "cc");
}

KERNEL void without_them(long n)
{
    __asm__ volatile(LOOP(2, "ldr xzr, [sp]; subs %0, %0, %1") : "+r"(n) : "r"(1L) : "cc");
}

KERNEL void predicated(long n)
{
    __asm__ volatile("ptrue p0.d;" LOOP(3, "fadd z0.d, p0/m, z0.d, z1.d; subs %0, %0, #1")
                     : "+r"(n)
                     :
                     : "z0", "p0", "cc");
}

/* Only a hot loop branches straight back. */
static void search(const uint32_t *code, const uint32_t *end, int *lengths)
{
    for (; code + 1 < end; code++) {
        uint32_t loop = (*code - first_landmark) / 32;
        const uint32_t *branch = code + 1;

        if (loop >= LOOPS || *code % 32 != 31)
            continue;
        while (branch < code + 3 && *branch >> 24 != 0x54)
            branch++;
        int distance = (int32_t)(*branch << 8) >> 13;
        if (*branch >> 24 == 0x54 && distance < 0)
            lengths[loop] = 1 - distance;
    }
}

static int search_code_cache(int *lengths)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    int found = 0;

    for (void *start, *end; fgets(line, sizeof line, maps);) {
        if (strstr(line, " rwxp ") && sscanf(line, "%p-%p", &start, &end) == 2)
            search(start, end, lengths);
    }
    fclose(maps);
    for (int loop = 0; loop < LOOPS; loop++)
        found += lengths[loop] != 0;
    return found;
}

int main(void)
{
    void (*const loops[])(long) = {stepping, with_dead_registers, without_them, predicated};
    int lengths[LOOPS] = {0};

    for (int tries = 0; tries < 20 && search_code_cache(lengths) < LOOPS; tries++) {
        for (int loop = 0; loop < LOOPS; loop++)
            loops[loop](lengths[loop] ? 1 : 2000000);
    }
    printf("%d %d %d %d\n", lengths[0], lengths[1], lengths[2], lengths[3]);
    return 0;
}
