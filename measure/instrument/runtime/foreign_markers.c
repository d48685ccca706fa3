#include "measure/instrument/runtime/foreign_markers.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>

#include "measure/instrument/runtime/system.h"

enum { CHUNK_BYTES = 16384, WORD = sizeof(uint64_t) };

/* Each of `starts` is the first eight letters of a name. */
static bool holds_any(const char *text, long bytes, const char starts[2][WORD])
{
    uint64_t wanted[2], word;

    __builtin_memcpy(wanted, starts, sizeof wanted);
    for (long at = 0; at + WORD <= bytes; at++) {
        __builtin_memcpy(&word, text + at, WORD);
        if (word == wanted[0] || word == wanted[1])
            return true;
    }
    return false;
}

static bool read_section(long file, const Elf64_Ehdr *header, uint32_t index, Elf64_Shdr *section)
{
    return RL_SYSTEM(SYS_pread64, file, section, sizeof *section,
                     header->e_shoff + index * sizeof *section) == sizeof *section;
}

/* Linkers put the full symbol table among the last sections. A stripped file has none. */
static bool find_symbol_names(long file, Elf64_Shdr *names)
{
    Elf64_Ehdr header = {0};
    Elf64_Shdr section = {0};

    if (RL_SYSTEM(SYS_pread64, file, &header, sizeof header, 0) != sizeof header ||
        strncmp((const char *)header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    for (uint32_t index = header.e_shnum; index-- > 0 &&
                                          read_section(file, &header, index, &section) &&
                                          !(section.sh_flags & SHF_ALLOC);) {
        if (section.sh_type == SHT_SYMTAB)
            return read_section(file, &header, section.sh_link, names);
    }
    return false;
}

bool rl_file_may_define_markers(const char *path)
{
    static const char libraries[2][WORD] = {"/libpapi", "/liblikw"};
    static const char functions[2][WORD] = {"PAPI_hl_", "likwid_m"};
    char chunk[CHUNK_BYTES];
    Elf64_Shdr names = {0};
    bool found = holds_any(path, strlen(path), libraries);
    long file =
        found ? -1 : RL_SYSTEM(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (file < 0)
        return found;
    long bytes = find_symbol_names(file, &names) ? CHUNK_BYTES : 0;
    for (uint64_t at = 0; !found && bytes == CHUNK_BYTES && at < names.sh_size;
         at += CHUNK_BYTES - WORD) {
        bytes = RL_SYSTEM(SYS_pread64, file, chunk, CHUNK_BYTES, names.sh_offset + at);
        found = holds_any(chunk, bytes, functions);
    }
    RL_SYSTEM(SYS_close, file);
    return found;
}
