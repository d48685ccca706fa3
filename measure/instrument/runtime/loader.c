#include "measure/instrument/runtime/loader.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "measure/instrument/runtime/exec_plan.h"
#include "measure/instrument/runtime/system.h"

enum { MAX_SEGMENTS = 128 };

typedef struct {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    uint64_t bias, segments_address;
    bool executable_stack;
} Loaded;

static uint64_t page_bytes;

static _Noreturn void reject(void)
{
    rl_die("cannot load the program: its ELF segments are damaged or do not fit in memory\n"
           "  fix: check that it runs without roofline, and raise 'ulimit -v' if that is set");
}

static uint64_t map(uint64_t address, uint64_t bytes, int protection, int flags, int file,
                    uint64_t offset)
{
    long result =
        RL_SYSTEM(SYS_mmap, address, bytes, protection, MAP_PRIVATE | flags, file, offset);

    if (rl_failed(result))
        reject();
    return result;
}

static void map_segment(int file, const Elf64_Phdr *segment, uint64_t bias)
{
    int protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
                     (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                     (segment->p_flags & PF_X ? PROT_EXEC | PROT_READ : 0);
    uint64_t start = bias + segment->p_vaddr, slack = start % page_bytes;
    uint64_t file_end = start + segment->p_filesz, end = start + segment->p_memsz;
    uint64_t zero_pages = segment->p_filesz ? RL_ROUND_UP(file_end, page_bytes) : start - slack;

    if (segment->p_filesz) {
        map(start - slack, zero_pages - (start - slack), protection, MAP_FIXED, file,
            segment->p_offset - slack);
        if (end > file_end && (protection & PROT_WRITE))
            memset((void *)file_end, 0, zero_pages - file_end);
    }
    if (end > zero_pages)
        map(zero_pages, RL_ROUND_UP(end, page_bytes) - zero_pages, protection,
            MAP_FIXED | MAP_ANONYMOUS, -1, 0);
}

/* Claims the addresses of all segments at once, so that they keep their distances. */
static uint64_t claim_addresses(const Loaded *loaded, uint64_t file_bytes)
{
    uint64_t low = UINT64_MAX, high = 0, alignment = page_bytes;

    for (int i = 0; i < loaded->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &loaded->segments[i];

        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_filesz > segment->p_memsz || segment->p_filesz > file_bytes ||
            (segment->p_filesz && segment->p_offset > file_bytes - segment->p_filesz) ||
            (segment->p_vaddr | segment->p_memsz) >> 56)
            reject();
        low = RL_MIN(low, segment->p_vaddr / page_bytes * page_bytes);
        high = RL_MAX(high, segment->p_vaddr + segment->p_memsz);
        if ((segment->p_align & (segment->p_align - 1)) == 0 && segment->p_align >> 32 == 0)
            alignment = RL_MAX(alignment, segment->p_align);
    }
    if (high <= low)
        reject();

    const int flags = MAP_ANONYMOUS | MAP_NORESERVE;
    if (loaded->header.e_type == ET_EXEC) {
        if (map(low, high - low, PROT_NONE, flags | MAP_FIXED_NOREPLACE, -1, 0) != low)
            reject();
        return 0;
    }
    uint64_t start = map(0, high - low + alignment - page_bytes, PROT_NONE, flags, -1, 0);
    return RL_ROUND_UP(start, alignment) - low;
}

static void load(long file, Loaded *loaded)
{
    Elf64_Ehdr *header = &loaded->header;
    struct stat status = {0};

    if (RL_SYSTEM(SYS_pread64, file, header, sizeof *header, 0) != sizeof *header ||
        header->e_machine != RL_ELF_MACHINE || header->e_phnum > MAX_SEGMENTS)
        reject();
    long table_bytes = header->e_phnum * (long)sizeof(Elf64_Phdr);
    if (RL_SYSTEM(SYS_pread64, file, loaded->segments, table_bytes, header->e_phoff) != table_bytes)
        reject();

    RL_SYSTEM(SYS_fstat, file, &status);
    loaded->bias = claim_addresses(loaded, status.st_size);
    for (int i = 0; i < header->e_phnum; i++) {
        const Elf64_Phdr *segment = &loaded->segments[i];

        if (segment->p_type == PT_GNU_STACK)
            loaded->executable_stack = segment->p_flags & PF_X;
        if (segment->p_type != PT_LOAD)
            continue;
        map_segment(file, segment, loaded->bias);
        if (header->e_phoff - segment->p_offset < segment->p_filesz)
            loaded->segments_address =
                loaded->bias + segment->p_vaddr + header->e_phoff - segment->p_offset;
    }
    RL_SYSTEM(SYS_close, file);
}

static uint64_t auxiliary_value(const Elf64_auxv_t *entry, const Loaded *program,
                                const Loaded *interpreter, const char *name)
{
    switch (entry->a_type) {
    case AT_PHDR:
        return program->segments_address;
    case AT_PHNUM:
        return program->header.e_phnum;
    case AT_ENTRY:
        return program->bias + program->header.e_entry;
    case AT_BASE:
        return interpreter->bias;
    case AT_EXECFN:
        return (uint64_t)name;
    default:
        return entry->a_un.a_val;
    }
}

RlStart rl_load_program(int file, const char *name, char **argv, char **environment,
                        const Elf64_auxv_t *kernel_vector)
{
    static Loaded program, interpreter;
    char interpreter_path[RL_PATH_BYTES];
    size_t entries = 0;

    do {
        if (kernel_vector[entries].a_type == AT_PAGESZ)
            page_bytes = kernel_vector[entries].a_un.a_val;
    } while (kernel_vector[entries++].a_type != AT_NULL);

    rl_elf_interpreter(file, interpreter_path);
    load(file, &program);
    if (interpreter_path[0])
        load(RL_SYSTEM(SYS_openat, AT_FDCWD, interpreter_path, O_RDONLY), &interpreter);

    /* The environment has lost a variable, so the vector moves down. */
    while (*environment)
        environment++;
    Elf64_auxv_t *vector = memmove(environment + 1, kernel_vector, entries * sizeof *vector);
    for (size_t i = 0; i < entries; i++)
        vector[i].a_un.a_val = auxiliary_value(&vector[i], &program, &interpreter, name);

    uint64_t frame = (uint64_t)(argv - 1);
    if (program.executable_stack)
        RL_SYSTEM(SYS_mprotect, frame / page_bytes * page_bytes, page_bytes,
                  PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN);

    const Loaded *first = interpreter_path[0] ? &interpreter : &program;
    return (RlStart){first->bias + first->header.e_entry, frame};
}
