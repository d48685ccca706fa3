#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/x86_64/features.h"

#define BIT(n) (UINT32_C(1) << (n))

enum { SAVES_YMM = 0x6, SAVES_ZMM = 0xe6, SAVES_TILES = 0x60000 };
enum { REQUEST_STATE_PERMISSION = 0x1023, TILE_DATA_STATE = 18 };

typedef struct {
    uint32_t eax, ebx, ecx, edx;
} Leaf;

/* Zeros if the CPU has no such leaf. */
static Leaf read_leaf(uint32_t number, uint32_t subleaf)
{
    Leaf leaf = {0};

    __get_cpuid_count(number, subleaf, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
    return leaf;
}

static bool has_all(uint64_t bits, uint64_t wanted)
{
    return (bits & wanted) == wanted;
}

RlFeatures rl_x86_decode_features(RlCpuid cpuid)
{
    static const struct {
        RlFeatures feature;
        RlCpuid needs;
    } table[] = {
        {RL_X86_AVX, {.leaf1_ecx = BIT(28), .xcr0 = SAVES_YMM}},
        {RL_X86_FMA, {.leaf1_ecx = BIT(28) | BIT(12), .xcr0 = SAVES_YMM}},
        {RL_X86_AVX2, {.leaf1_ecx = BIT(28), .leaf7_ebx = BIT(5), .xcr0 = SAVES_YMM}},
        {RL_X86_AVX512, {.leaf7_ebx = BIT(16), .xcr0 = SAVES_ZMM}},
        /* Bit 31 is AVX512VL, for the narrower vectors. */
        {RL_X86_AVX512_BF16,
         {.leaf7_ebx = BIT(16) | BIT(31), .leaf7_1_eax = BIT(5), .xcr0 = SAVES_ZMM}},
        {RL_X86_AVX512_FP16,
         {.leaf7_ebx = BIT(16) | BIT(31), .leaf7_edx = BIT(23), .xcr0 = SAVES_ZMM}},
        {RL_X86_AMX_BF16, {.leaf7_edx = BIT(22) | BIT(24), .xcr0 = SAVES_TILES}},
    };
    RlFeatures features = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        RlCpuid needs = table[i].needs;

        if (has_all(cpuid.leaf1_ecx, needs.leaf1_ecx) &&
            has_all(cpuid.leaf7_ebx, needs.leaf7_ebx) &&
            has_all(cpuid.leaf7_edx, needs.leaf7_edx) &&
            has_all(cpuid.leaf7_1_eax, needs.leaf7_1_eax) && has_all(cpuid.xcr0, needs.xcr0))
            features |= table[i].feature;
    }
    return features;
}

RlFeatures rl_backend_features(void)
{
    Leaf extended = read_leaf(7, 0);
    RlCpuid cpuid = {read_leaf(1, 0).ecx, extended.ebx, extended.edx,
                     extended.eax >= 1 ? read_leaf(7, 1).eax : 0};

    if (cpuid.leaf1_ecx & bit_OSXSAVE) {
        uint32_t low;

        __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
        cpuid.xcr0 = low;
    }
    return rl_x86_decode_features(cpuid);
}

RlFeatures rl_backend_enable(RlFeatures features)
{
    if ((features & RL_X86_AMX_BF16) &&
        syscall(SYS_arch_prctl, REQUEST_STATE_PERMISSION, TILE_DATA_STATE) != 0)
        return features & ~RL_X86_AMX_BF16;
    return features;
}

char *rl_backend_cpu_name(void)
{
    Leaf brand[] = {
        read_leaf(0x80000002, 0), read_leaf(0x80000003, 0), read_leaf(0x80000004, 0), {0}};
    char *name = g_strstrip((char *)brand);

    return g_utf8_make_valid(*name ? name : "x86-64 CPU", -1);
}

char *rl_backend_cpu_signature(void)
{
    /* Family, model and stepping. */
    return g_strdup_printf("%x", read_leaf(1, 0).eax);
}

/* An L3 that does not include the levels above is filled by their evictions. */
bool rl_backend_l3_is_victim(void)
{
    static const uint32_t cache_leaves[] = {4, 0x8000001d}; /* Intel's and AMD's */

    for (size_t i = 0; i < G_N_ELEMENTS(cache_leaves); i++) {
        for (uint32_t index = 0; index < 8; index++) {
            Leaf cache = read_leaf(cache_leaves[i], index);

            if ((cache.eax & 0x1f) == 0)
                break;
            if ((cache.eax >> 5 & 7) == 3)
                return !(cache.edx & BIT(1));
        }
    }
    return false;
}

void rl_backend_relax(void)
{
    __builtin_ia32_pause();
}

RlMemoryUnit rl_backend_memory_unit(RlFeatures features)
{
    int widest = features & RL_X86_AVX512 ? 512 : features & RL_X86_AVX ? 256 : 128;

    return (RlMemoryUnit){widest, MIN(widest, 256), 64};
}
