/* loader.h: does for the program what the kernel's exec did for the runtime. */
#pragma once

#include <elf.h>
#include <stdint.h>

typedef struct {
    uint64_t entry;
    uint64_t stack_pointer;
} RlStart;

/* Maps the ELF file and its interpreter, closes the file, and turns the stack frame that the kernel
 * gave the runtime into the program's. `kernel_vector` is the auxiliary vector in that frame. */
RlStart rl_load_program(int file, const char *name, char **argv, char **environment,
                        const Elf64_auxv_t *kernel_vector);
