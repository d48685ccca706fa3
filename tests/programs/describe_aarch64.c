/* Prints our description of each AArch64 word on standard input, on any machine. The argument is
 * SVE's vector length in bytes. The first word stands at address 0. */
#include <stdio.h>
#include <stdlib.h>

#include "measure/isa/aarch64/decoded.h"

int main(int argc, char **argv)
{
    RlCpuSizes sizes = {argc > 1 ? atoi(argv[1]) : 0, 64};
    uint32_t word;

    for (uint64_t address = 0; fread(&word, sizeof word, 1, stdin); address += sizeof word) {
        RlInstruction is;
        RlAccess at;

        rl_instruction_describe(word, address, sizes, &is, &at);
        RlAmount flops = is.arithmetic[0].flops;
        printf("flow %d %lu", is.flow, is.target);
        if (flops.each || flops.per_unit)
            printf("; work %d %d %d %d", is.precision, is.width_bits, is.arithmetic[0].op,
                   flops.each + flops.per_unit * is.lanes);
        if (at.kind)
            printf("; access %d %d %d %d at %d %ld", at.kind,
                   is.loaded_bytes.each + is.loaded_bytes.per_unit,
                   is.stored_bytes.each + is.stored_bytes.per_unit, is.non_temporal, at.base,
                   at.displacement);
        if (at.kind && at.index != RL_NO_ADDRESS_REGISTER)
            printf(" index %d %d %d %d", at.index, at.index_bytes,
                   at.index_signed && at.index_bytes == 4, at.scale);
        if (is.units)
            printf("; predicate %d %d %d", is.mask_register, is.lanes, is.lane_bytes);
        puts(is.unclassified ? "; unclassified" : "");
    }
    return 0;
}
