/* Functions whose FLOPs and bytes are known by construction. Each repeats its body 1000 times, and
 * its return loads 8 bytes. With an argument, the AVX-512 ones run in place of the others. */
#define BEGIN(name) .type name, @function; name: mov $1000, %r8d; 1:
#define END(name) dec %r8d; jnz 1b; ret; .size name, . - name
#define REPEAT(name, ...) BEGIN(name) __VA_ARGS__; END(name)
#define MASK(bits) mov $bits, %eax; kmovw %eax, %k1

    .text
REPEAT(moves, movapd %xmm0, %xmm1; vmovapd %ymm1, %ymm2; vxorpd %ymm3, %ymm3, %ymm3; add $3, %rax)
REPEAT(fused, vfmadd231sd %xmm1, %xmm2, %xmm0)
REPEAT(unfused, vmulsd %xmm1, %xmm2, %xmm3; vaddsd %xmm3, %xmm0, %xmm0)
REPEAT(precisions, vaddpd %ymm1, %ymm2, %ymm0; vmulps %ymm1, %ymm2, %ymm0; fld1; fsqrt; fstp %st(0))
BEGIN(thirteen)
    .rept 4
    vaddsd %xmm1, %xmm2, %xmm0
    vsubsd %xmm1, %xmm2, %xmm0
    .endr
    .rept 3
    vmulsd %xmm1, %xmm2, %xmm0
    .endr
    vdivsd %xmm1, %xmm2, %xmm0
    vsqrtsd %xmm1, %xmm2, %xmm0
END(thirteen)

REPEAT(memory_operand, vaddpd (%rbx), %ymm1, %ymm0; prefetcht0 (%rbx); lea 8(%rbx), %rax)
REPEAT(update, addl $0, (%rbx))
REPEAT(stack, push %rax; pop %rax)
REPEAT(masked_moves, vmaskmovpd (%rbx), %ymm15, %ymm0; vmaskmovpd %ymm0, %ymm15, 64(%rbx))
REPEAT(gather, vmovapd %ymm15, %ymm2; vpxor %xmm1, %xmm1, %xmm1; vgatherdpd %ymm2, (%rbx, %xmm1, 8), %ymm0)
REPEAT(string_copy, mov %rbx, %rsi; lea 128(%rbx), %rdi; mov $100, %ecx; rep movsb)
/* It meets a zero at once, long before its count runs out. */
REPEAT(string_search, mov %rbx, %rdi; xor %eax, %eax; mov $100, %ecx; repne scasb)

REPEAT(lanes_8, MASK(0xffff); vaddpd %zmm1, %zmm2, %zmm0{%k1})
REPEAT(lanes_3, MASK(0x0f15); vaddpd %zmm1, %zmm2, %zmm0{%k1})
REPEAT(lanes_0, MASK(0xff00); vaddpd %zmm1, %zmm2, %zmm0{%k1})
REPEAT(wide_fused, vfmadd231ps (%rbx){1to16}, %zmm1, %zmm20)
REPEAT(wide_masked_moves, MASK(7); vmovupd (%rbx), %zmm0{%k1}; vcompresspd %zmm0, (%rbx){%k1})
REPEAT(wide_scatter, MASK(0x1f); vpxor %xmm1, %xmm1, %xmm1; vscatterdps %zmm0, (%rbx, %zmm1, 4){%k1})

    .globl main
    .type main, @function
main:
    push %rbx
    lea zeros(%rip), %rbx
    vzeroall
    vmovupd three_lanes(%rip), %ymm15
    cmp $1, %edi
    jne 1f
    .irp name, moves, fused, unfused, precisions, thirteen, memory_operand, update, stack, \
        masked_moves, gather, string_copy, string_search
    call \name
    .endr
    jmp 2f
1:  .irp name, lanes_8, lanes_3, lanes_0, wide_fused, wide_masked_moves, wide_scatter
    call \name
    .endr
2:  pop %rbx
    xor %eax, %eax
    ret
    .size main, . - main

    .section .rodata
three_lanes:
    .quad -1, 0, -1, -1
    .lcomm zeros, 256
    .section .note.GNU-stack, "", @progbits
