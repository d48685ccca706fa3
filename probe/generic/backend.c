/* An architecture without kernels: the probe refuses, and machine files still serve. */
#include "probe/backend.h"

#include <sys/utsname.h>

RlFeatures rl_backend_features(void)
{
    return 0;
}

RlFeatures rl_backend_enable(RlFeatures features)
{
    return features;
}

char *rl_backend_cpu_name(void)
{
    struct utsname system;

    return g_strdup(uname(&system) == 0 ? system.machine : "unknown CPU");
}

char *rl_backend_cpu_signature(void)
{
    return g_strdup("");
}

bool rl_backend_l3_is_victim(void)
{
    return false;
}

void rl_backend_relax(void)
{
}

GArray *rl_backend_compute_kernels(RlFeatures features G_GNUC_UNUSED)
{
    return g_array_new(FALSE, FALSE, sizeof(RlComputeKernel));
}

int64_t rl_backend_emit_compute(GByteArray *code G_GNUC_UNUSED,
                                const RlComputeKernel *kernel G_GNUC_UNUSED,
                                RlFeatures features G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

RlMemoryUnit rl_backend_memory_unit(RlFeatures features G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

void rl_backend_emit_stream(GByteArray *code G_GNUC_UNUSED,
                            const RlStreamKernel *kernel G_GNUC_UNUSED,
                            RlFeatures features G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

int rl_backend_emit_clock(GByteArray *code G_GNUC_UNUSED)
{
    g_assert_not_reached();
}
