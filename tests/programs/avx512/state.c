/* Checks that AVX-512 registers and operands survive translation. Prints "ok", or what went wrong.
 * It is built without AVX-512, so the compiler keeps nothing in masks or the upper 16 vectors.
 * Usage: state storm ROUNDS | frame | relative | restart */
#include <immintrin.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

#define KERNEL __attribute__((noinline))
#define EACH_MASK ".irp n, 0,1,2,3,4,5,6,7\n"
#define EACH_VECTOR                                                                                \
    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,"  \
    "31\n"

enum { PAGE = 4096, LANES = 8, RESTARTS = 100 };

typedef struct {
    double vectors[32][LANES];
    uint64_t masks[8];
} Registers;

static volatile sig_atomic_t signals, dirty_starts;

static void require(int holds, const char *what)
{
    if (!holds) {
        puts(what);
        exit(1);
    }
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
    sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
}

static void overwrite_registers(int number, siginfo_t *info, void *context)
{
    uint64_t mask;

    (void)number, (void)info, (void)context;
    __asm__ volatile("kmovq %%k1, %0\n" EACH_VECTOR
                     "vpternlogd $255, %%zmm\\n, %%zmm\\n, %%zmm\\n\n.endr\n" EACH_MASK
                     "kxnorq %%k0, %%k0, %%k\\n\n.endr"
                     : "=r"(mask));
    dirty_starts += mask != 0;
    signals++;
}

/* Each round adds ones to ZMM31 under K1, and multiplies by ones under K7 while the carry is live.
 * Returns the number of carries, one a round. */
KERNEL long masked_rounds(Registers *registers, long rounds)
{
    long carries = 0;

    __asm__ volatile(EACH_VECTOR "vmovupd 64 * \\n(%2), %%zmm\\n\n.endr\n" EACH_MASK
                                 "kmovq 2048 + 8 * \\n(%2), %%k\\n\n.endr\n"
                                 "1: vaddpd 64(%2), %%zmm31, %%zmm31%{%%k1%}\n"
                                 "stc\n"
                                 "vmulpd %%zmm1, %%zmm16, %%zmm16%{%%k7%}\n"
                                 "adc $0, %0\n"
                                 "dec %1\n"
                                 "jnz 1b\n" EACH_VECTOR
                                 "vmovupd %%zmm\\n, 64 * \\n(%2)\n.endr\n" EACH_MASK
                                 "kmovq %%k\\n, 2048 + 8 * \\n(%2)\n.endr"
                     : "+r"(carries), "+r"(rounds)
                     : "r"(registers)
                     : "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
                       "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
    return carries;
}

/* Prints the number of rounds first. Each has 3 active lanes in its add, and 5 in its multiply. */
static void storm(long rounds)
{
    Registers registers, expected;
    long total = 0;

    for (int i = 0; i < 32 * LANES; i++)
        registers.vectors[i / LANES][i % LANES] = i / LANES == 1 ? 1 : i;
    for (int i = 0; i < 8; i++)
        registers.masks[i] = 0x0123456789abcd00 * (i + 1) | (i == 1 ? 0x07 : 0x1f);
    expected = registers;

    handle(SIGALRM, overwrite_registers);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (; signals < 200; total += rounds)
        require(masked_rounds(&registers, rounds) == rounds, "a flag changed");
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);

    for (int lane = 0; lane < 3; lane++)
        expected.vectors[31][lane] += (double)total;
    for (int i = 0; i < 32 * LANES; i++)
        require(registers.vectors[i / LANES][i % LANES] == expected.vectors[i / LANES][i % LANES],
                "a vector changed");
    require(!memcmp(registers.masks, expected.masks, sizeof expected.masks), "a mask changed");
    require(!dirty_starts, "a handler began with the program's masks");
    printf("%ld ", total);
}

static char *saved_component(const ucontext_t *context, unsigned component)
{
    unsigned bytes, offset, flags, unused;

    __asm__("cpuid"
            : "=a"(bytes), "=b"(offset), "=c"(flags), "=d"(unused)
            : "a"(13), "c"(component));
    return (char *)context->uc_mcontext.fpregs + offset;
}

/* Adds the saved K3 to the last lane of the saved ZMM31, and doubles K3. */
static void edit_frame(int number, siginfo_t *info, void *context)
{
    enum { MASKS = 5, HIGH_VECTORS = 7 };
    uint64_t *masks = (uint64_t *)saved_component(context, MASKS);
    uint64_t *vectors = (uint64_t *)saved_component(context, HIGH_VECTORS);

    (void)number, (void)info;
    vectors[16 * LANES - 1] += masks[3];
    masks[3] *= 2;
}

static void frame(void)
{
    uint64_t value = 1ULL << 40, lanes[LANES];

    handle(SIGTRAP, edit_frame);
    __asm__ volatile("kmovq %0, %%k3; vpbroadcastq %0, %%zmm31; int3\n"
                     "kmovq %%k3, %0; vmovdqu64 %%zmm31, %1"
                     : "+r"(value), "=m"(lanes));
    require(value == 2ULL << 40 && lanes[0] == 1ULL << 40 && lanes[LANES - 1] == 2ULL << 40,
            "a change to the frame was lost");
}

/* Stores 2 x 2 + 3 x 2 in lanes 0 to 2 of its argument, and 4 in the rest, in 17 FLOPs. The bytes
 * are vaddpd with EVEX.X, then with EVEX.B, which a relative operand ignores. */
__asm__(".section .rodata\n"
        "relative_code: mov $7, %eax; kmovw %eax, %k1\n"
        "vpternlogq $0xaa, 1f(%rip), %zmm17, %zmm17\n" /* a load, with an immediate */
        "vmulpd 1f(%rip){1to8}, %zmm17, %zmm0\n"
        "vaddpd 1f(%rip), %zmm0, %zmm0{%k1}\n"
        ".byte 0x62, 0xb1, 0xfd, 0x49, 0x58, 0x05; .long 1f - . - 4\n"
        ".byte 0x62, 0xd1, 0xfd, 0x49, 0x58, 0x05; .long 1f - . - 4\n"
        "vmovupd %zmm0, (%rdi); vzeroupper; ret\n"
        "1: .zero 64\n"
        "relative_code_end: .text");
extern const char relative_code[], relative_code_end[];

/* Low enough for an absolute address, far from everything, and wherever libraries go. */
static void relative(void)
{
    static const uintptr_t places[] = {0x10000000, 0x200000000000, 0};
    size_t bytes = relative_code_end - relative_code;

    for (int place = 0; place < 3; place++) {
        char *code = mmap((void *)places[place], PAGE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        double lanes[LANES] = {2, 2, 2, 2, 2, 2, 2, 2};

        require(code != MAP_FAILED, "no memory");
        memcpy(code, relative_code, bytes);
        memcpy(code + bytes - sizeof lanes, lanes, sizeof lanes);
        mprotect(code, PAGE, PROT_READ | PROT_EXEC);
        for (int round = 0; round < 10000; round++) {
            ((void (*)(double *))code)(lanes);
            require(lanes[2] == 10 && lanes[3] == 4, "an operand moved");
        }
    }
}

static char *pages;

static void unprotect(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    mprotect(pages + PAGE, PAGE, PROT_READ | PROT_WRITE);
}

/* Each of these touches 8 doubles, half on each page, and then returns. */
__asm__(".macro ACROSS name, instruction\n"
        ".type \\name, @function; \\name: kxnorw %k1, %k1, %k1; \\instruction; vzeroupper; ret\n"
        ".size \\name, . - \\name\n"
        ".endm\n"
        "ACROSS load_across, \"vmovupd (%rdi), %zmm1{%k1}\"\n"
        "ACROSS gather_across, \"vgatherdpd (%rdi, %ymm0, 8), %zmm1{%k1}\"\n"
        "ACROSS scatter_across, \"vscatterdpd %zmm1, (%rdi, %ymm0, 8){%k1}\"");
typedef void Across(char *middle, __m256i indices);
Across load_across, gather_across, scatter_across;

__attribute__((target("avx"))) static void restart(void)
{
    Across *const kernels[] = {load_across, gather_across, scatter_across};

    pages = mmap(NULL, 2L * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, unprotect);
    for (int i = 0; i < 3 * RESTARTS; i++) {
        mprotect(pages + PAGE, PAGE, PROT_NONE);
        kernels[i % 3](pages + PAGE - 32, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    }
}

int main(int argc, char **argv)
{
    if (argc == 3)
        storm(strtol(argv[2], NULL, 10));
    else if (!strcmp(argv[1], "frame"))
        frame();
    else if (!strcmp(argv[1], "relative"))
        relative();
    else
        restart();
    puts("ok");
    return 0;
}
