/* Masked instructions of every shape. Each function repeats its body 1000 times, with 35 bits set
 * in K5: 1 of the lowest 2, 2 of 4, 3 of 8, 7 of 16 and 16 of 32. Its return loads 8 bytes. */
.macro REPEAT name, first, second=nop
    .pushsection .text.calls, "ax"
    call \name
    .popsection
    .type \name, @function
\name:
    mov $1000, %r8d
1:  kmovq %k5, %k1
    \first
    \second
    dec %r8d
    jnz 1b
    ret
    .size \name, . - \name
.endm

    .section .text.calls, "ax"
    .globl main
    .type main, @function
main:
    lea zeros(%rip), %rdi
    movabs $0xffff00071ff00f15, %rax
    kmovq %rax, %k5
    vzeroall
    vpxord %zmm17, %zmm17, %zmm17

    .text
REPEAT add_scalar, "vaddsd (%rdi), %xmm1, %xmm0{%k1}"
REPEAT add_scalar_off, "knotw %k1, %k2", "vaddsd (%rdi), %xmm1, %xmm0{%k2}"
REPEAT add_128, "vaddpd (%rdi), %xmm17, %xmm0{%k1}"
REPEAT add_256, "vaddpd (%rdi), %ymm1, %ymm30{%k1}{z}"
REPEAT add_singles, "vaddps 64(%rdi), %zmm1, %zmm0{%k1}"
REPEAT add_rounded, "vaddpd {rz-sae}, %zmm2, %zmm1, %zmm0{%k1}"
REPEAT fused_broadcast, "vfmadd231pd (%rdi){1to8}, %zmm1, %zmm0{%k1}"
REPEAT load_bytes, "vmovdqu8 (%rdi), %zmm0{%k1}{z}"
REPEAT store_bytes, "vmovdqu8 %ymm17, (%rdi){%k1}"
REPEAT store_words, "vmovdqu16 %zmm1, (%rdi){%k1}"
REPEAT store_narrowed, "vpmovqw %zmm1, (%rdi){%k1}"
REPEAT store_extracted, "vextractf32x4 $1, %zmm1, (%rdi){%k1}"
REPEAT load_widened, "vcvtps2pd (%rdi), %zmm0{%k1}"
REPEAT compare, "vcmpeqpd (%rdi), %zmm1, %k1{%k1}"
REPEAT permute, "vpermpd (%rdi), %zmm1, %zmm0{%k1}"
REPEAT compress, "vcompressps %zmm1, (%rdi){%k1}"
REPEAT expand, "vexpandpd (%rdi), %zmm0{%k1}"
REPEAT gather, "vgatherdpd (%rdi, %ymm17, 8), %zmm0{%k1}"
REPEAT gather_by_wide_indices, "vgatherqps (%rdi, %zmm17, 4), %ymm0{%k1}"
REPEAT scatter, "vscatterdps %zmm1, (%rdi, %zmm17, 4){%k1}"
REPEAT scatter_128, "vscatterqpd %xmm1, (%rdi, %xmm17, 8){%k1}"
REPEAT mask_in_memory, "kmovq %k1, 192(%rdi)", "kmovw 192(%rdi), %k2"

    .section .text.calls, "ax"
    xor %eax, %eax
    ret
    .size main, . - main

    .lcomm zeros, 256
    .section .note.GNU-stack, "", @progbits
