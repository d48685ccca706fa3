#include "probe/pattern.h"

/* clang-format off */
const RlPattern rl_patterns[RL_PATTERN_COUNT] = {
    /*                                 arrays  reads  writes non-temporal */
    [RL_PATTERN_READ]     = {"read",     1,    true,  false, false}, /* a[i]               */
    [RL_PATTERN_WRITE]    = {"write",    1,    false, true,  false}, /* a[i] = s           */
    [RL_PATTERN_COPY]     = {"copy",     2,    false, true,  false}, /* a[i] = b[i]        */
    [RL_PATTERN_UPDATE]   = {"update",   1,    true,  true,  false}, /* a[i] *= s          */
    [RL_PATTERN_TRIAD]    = {"triad",    3,    false, true,  false}, /* a[i] = b[i] + s c[i] */
    [RL_PATTERN_DAXPY]    = {"daxpy",    2,    true,  true,  false}, /* a[i] += s b[i]     */
    [RL_PATTERN_WRITE_NT] = {"write-nt", 1,    false, true,  true},
    [RL_PATTERN_COPY_NT]  = {"copy-nt",  2,    false, true,  true},
    [RL_PATTERN_TRIAD_NT] = {"triad-nt", 3,    false, true,  true},
};
/* clang-format on */

RlTraffic rl_pattern_traffic(const RlPattern *pattern, RlLevel level)
{
    int read = pattern->arrays - !pattern->reads_first;
    int allocated = level != RL_L1 && !pattern->reads_first && !pattern->non_temporal;

    return (RlTraffic){read + allocated + pattern->writes_first, pattern->writes_first, allocated};
}
