/* Every kind of instruction that the translator rewrites, with its result checked. */
    .arch armv8.3-a+sve
    .text

.macro EXPECT first, second
    cmp \first, \second
    b.ne wrong
.endm

/* long rewritten(long rounds, long shared[4]): each round is 1 FP64 and 3 FP32 FLOPs, and adds 1 to
 * all shared numbers but the second. Returns 0 if all was right. */
    .globl rewritten
    .type rewritten, %function
rewritten:
    paciasp
    stp x29, x30, [sp, #-32]!
    stp x27, x28, [sp, #16]
    mov x27, x0
    mov x28, #0
    mov x14, #14
    mov x15, #15
    index z5.d, #1, #1
    ptrue p4.s, vl3
    ptrue p5.d
    setffr
1:  fadd d0, d1, d2

    /* X28, and the registers that are borrowed most */
    add x28, x28, x14
    sub x28, x28, #13
    sub x27, x27, #1
    add x2, x28, x27
    EXPECT x2, x0
    cbz x28, wrong
    tbnz x28, #62, wrong
    cbnz x28, 2f
    b wrong
2:  mov x13, x28

    /* Addresses and literals */
    adr x28, number
    ldr x28, [x28]
    ldr x3, number
    EXPECT x3, x28
    adrp x28, number
    ldrsw x4, [x28, :lo12:number]
    ldrsw x28, number
    EXPECT x4, x28
    ldr q3, number
    fmov x4, d3
    EXPECT x3, x4
    prfm pldl1keep, number

    /* Exclusives, with a branch between the load and the store */
    mov x28, x1
3:  ldaxr x2, [x28]
    tbnz x2, #62, wrong
    add x2, x2, #1
    add x5, x28, #0
    stlxr w3, x2, [x5]
    cbnz w3, 3b
    add x5, x1, #16
4:  ldxp x2, x28, [x5]
    add x2, x2, #1
    add x28, x28, #1
    stxp w3, x2, x28, [x5]
    cbnz w3, 4b
    ldxr x2, [sp]
    clrex
    stxr w3, x2, [sp]
    EXPECT w3, #1
5:  ldxp xzr, x2, [sp]
    ldr x4, [sp]
    stxp w3, x4, x2, [sp]
    cbnz w3, 5b

    /* Calls, with and without authentication */
    mov x6, #0
    bl plain
    adr x30, plain
    blr x30
    adr x28, plain
    blr x28
    adr x2, signed
    pacia x2, x28
    blraa x2, x28
    adr x30, signed
    pacizb x30
    blrabz x30
    adr x2, 6f
    pacib x2, sp
    brab x2, sp
    b wrong
6:  EXPECT x6, #5

    /* The flags, vectors and predicates live through all that */
    cmp x6, #5
    bl plain
    b.ne wrong
    b.al 7f
    b wrong
7:  movprfx z6.d, p5/z, z5.d
    add z6.d, p5/m, z6.d, z5.d
    movprfx z7, z6
    sub z7.d, p5/m, z7.d, z5.d
    fadd z4.s, p4/m, z4.s, z4.s
    index z6.d, #1, #1
    cmpne p6.d, p5/z, z7.d, z6.d
    b.any wrong
    rdffr p6.b
    cntp x2, p6, p6.b
    cntb x3
    EXPECT x2, x3
    EXPECT x14, #14
    EXPECT x15, #15

    mov x28, x13
    cbnz x27, 1b
    mov x0, #0
wrong:
    ldp x27, x28, [sp, #16]
    ldp x29, x30, [sp], #32
    retaa

plain:
    add x6, x6, #1
    ret

signed:
    pacibsp
    add x6, x6, #1
    retab
    .size rewritten, . - rewritten

    .balign 16
number:
    .quad 0x1122334499aabbcc, 0

    .section .note.GNU-stack, "", @progbits
