/* An Arm CPU holds no name, only the numbers of its maker and its part. */
#include <unistd.h>

#include "probe/aarch64/features.h"

static const struct {
    uint8_t maker;
    uint16_t first_part, last_part;
    const char *name;
} parts[] = {
    {0x41, 0xd03, 0xd03, "Arm Cortex-A53"},   {0x41, 0xd05, 0xd05, "Arm Cortex-A55"},
    {0x41, 0xd07, 0xd07, "Arm Cortex-A57"},   {0x41, 0xd08, 0xd08, "Arm Cortex-A72"},
    {0x41, 0xd0b, 0xd0b, "Arm Cortex-A76"},   {0x41, 0xd0c, 0xd0c, "Arm Neoverse N1"},
    {0x41, 0xd40, 0xd40, "Arm Neoverse V1"},  {0x41, 0xd41, 0xd41, "Arm Cortex-A78"},
    {0x41, 0xd42, 0xd42, "Arm Cortex-A78AE"}, {0x41, 0xd49, 0xd49, "Arm Neoverse N2"},
    {0x41, 0xd4f, 0xd4f, "Arm Neoverse V2"},  {0x41, 0xd84, 0xd84, "Arm Neoverse V3"},
    {0x41, 0xd8e, 0xd8e, "Arm Neoverse N3"},  {0x43, 0x0af, 0x0af, "Marvell ThunderX2"},
    {0x46, 0x001, 0x001, "Fujitsu A64FX"},    {0x48, 0xd01, 0xd01, "HiSilicon Kunpeng 920"},
    {0x61, 0x022, 0x023, "Apple M1"},         {0x61, 0x024, 0x025, "Apple M1 Pro"},
    {0x61, 0x028, 0x029, "Apple M1 Max"},     {0x61, 0x032, 0x033, "Apple M2"},
    {0x61, 0x034, 0x035, "Apple M2 Pro"},     {0x61, 0x038, 0x039, "Apple M2 Max"},
    {0x6d, 0xd49, 0xd49, "Azure Cobalt 100"}, {0xc0, 0xac3, 0xac4, "AmpereOne"},
};

static char *name_part(uint32_t midr)
{
    uint32_t maker = midr >> 24;
    uint32_t part = midr >> 4 & 0xfff;

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i].maker == maker && parts[i].first_part <= part && part <= parts[i].last_part)
            return g_strdup(parts[i].name);
    return midr ? g_strdup_printf("AArch64 CPU %02x:%03x", maker, part) : g_strdup("AArch64 CPU");
}

char *rl_arm_cpu_name(uint32_t first, uint32_t last)
{
    g_autofree char *one = name_part(first);
    g_autofree char *other = name_part(last ? last : first);

    return g_str_equal(one, other) ? g_strdup(one) : g_strjoin(" + ", one, other, NULL);
}

/* The register itself would describe whichever kind of core this thread happens to be on. Where
 * there are several kinds, they are numbered one after the other. */
static uint32_t read_midr(bool of_last)
{
    g_autofree char *path =
        g_strdup_printf("/sys/devices/system/cpu/cpu%ld/regs/identification/midr_el1",
                        of_last ? sysconf(_SC_NPROCESSORS_CONF) - 1 : 0);
    g_autofree char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoull(text, NULL, 16) : 0;
}

char *rl_backend_cpu_name(void)
{
    return rl_arm_cpu_name(read_midr(false), read_midr(true));
}

char *rl_backend_cpu_signature(void)
{
    return g_strdup_printf("%x %x", read_midr(false), read_midr(true));
}
