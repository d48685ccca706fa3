/* One of each kind of code, 0x40 bytes apart. It is looked at, and never run. */
#define AT(slot, name) .org slot * 0x40, 0xcc; name:
#define FUNCTION(slot, name, ...) \
    .type name, @function; AT(slot, name) .cfi_startproc; __VA_ARGS__; ret; .cfi_endproc; .size name, . - name

    .text
    .globl api, __internal_api, bare, f
    .set __internal_api, api
    FUNCTION(0, api, call puts@PLT; call *bare@GOTPCREL(%rip))
    FUNCTION(1, helper, nop)

    /* No type, size or unwinding information, and code after the first return. */
    AT(2, bare)
    jz inner_label
    ret
inner_label:
    ret
    AT(3, bare_and_local)
    ret

    FUNCTION(4, api.cold, nop)
    FUNCTION(5, _ZN2ns4workEPdi, nop)
    FUNCTION(6, _ZN2ns4workEPdi._omp_fn.0, nop)
    FUNCTION(7, .omp_outlined., nop)
    FUNCTION(8, f, lea .omp_outlined.(%rip), %rdx)
    FUNCTION(9, inlined._omp_fn.1, nop)

    /* Two switches in a row, then a loop that ends on a call which does not return. */
    FUNCTION(10, switches, jmp *%rax; inc %eax; jmp 1f; dec %eax; 1: jmp *%rbx; .nops 4; \
             2: dec %ecx; jnz 2b; js 4f; 3: ret; 4: call abort@PLT; jmp 2b)

    .section .note.GNU-stack, "", @progbits
