/* Each function runs its body 1000 times. With an argument, those that need SVE run too. */
    .arch armv8.2-a+sve
    .text

.macro BEGIN name
    .type \name, %function
\name:
    adrp x1, data
    add x1, x1, :lo12:data
    mov x0, #1000
1:
.endm

.macro END name
    subs x0, x0, #1
    b.ne 1b
    ret
    .size \name, . - \name
.endm

BEGIN four_flops
    fmul d0, d1, d2
    fmul d3, d1, d2
    fadd d4, d0, d3
    fadd d5, d0, d3
    fmov d6, d5
END four_flops

BEGIN neon
    fmla v0.2d, v1.2d, v2.2d
    fadd v3.4s, v1.4s, v2.4s
END neon

BEGIN pairs
    ldp q0, q1, [x1]
    stp x2, x3, [x1, #32]
END pairs

BEGIN structures
    ld3 {v0.2d-v2.2d}, [x1]
    st1 {v0.s}[1], [x1]
END structures

BEGIN literal
    ldr d0, constant
END literal

BEGIN exclusive
    ldxr x2, [x1]
    stxr w3, x2, [x1]
END exclusive

BEGIN zero_line
    dc zva, x1
END zero_line

BEGIN all_lanes
    ptrue p0.d
    ld1d z1.d, p0/z, [x1]
    movprfx z0, z2
    fmla z0.d, p0/m, z1.d, z1.d
END all_lanes

BEGIN three_lanes
    ptrue p1.s, vl3
    fadd z0.s, p1/m, z0.s, z1.s
    st1w z0.s, p1, [x1]
END three_lanes

BEGIN no_lanes
    pfalse p2.b
    fmul z0.d, p2/m, z0.d, z1.d
    ld1d z1.d, p2/z, [x1]
END no_lanes

BEGIN gather
    ptrue p3.d, vl2
    index z3.d, #0, #9
    ld1d z0.d, p3/z, [x1, z3.d, lsl #3]
END gather

    .globl main
    .type main, %function
main:
    stp x0, x30, [sp, #-16]!
.irp name, four_flops, neon, pairs, structures, literal, exclusive, zero_line
    bl \name
.endr
    ldr w0, [sp]
    cmp w0, #1
    b.eq 2f
.irp name, all_lanes, three_lanes, no_lanes, gather
    bl \name
.endr
2:  ldp x0, x30, [sp], #16
    mov w0, #0
    ret
    .size main, . - main

constant:
    .double 0

    .bss
    .balign 2048
data:
    .space 2048

    .section .note.GNU-stack, "", @progbits
