#include "probe/code.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

struct RlCode {
    char *start;
    size_t bytes;
};

guint rl_code_next_function(GByteArray *code)
{
    static const guint8 zeros[64];

    return g_byte_array_append(code, zeros, -code->len % sizeof zeros)->len;
}

RlCode *rl_code_new(const GByteArray *code, GError **error)
{
    char *start = mmap(NULL, code->len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (start != MAP_FAILED) {
        memcpy(start, code->data, code->len);
        __builtin___clear_cache(start, start + code->len);
        if (mprotect(start, code->len, PROT_READ | PROT_EXEC) == 0)
            return g_memdup2(&(RlCode){start, code->len}, sizeof(RlCode));
    }
    rl_fail(error, RL_ERROR_SYSTEM,
            "cannot make the probe's kernels executable: %s\n  fix: allow executable memory "
            "(SELinux 'execmem', systemd 'MemoryDenyWriteExecute'), or give '--machine FILE'",
            g_strerror(errno));
    if (start != MAP_FAILED)
        munmap(start, code->len);
    return NULL;
}

void rl_code_free(RlCode *code)
{
    if (code)
        munmap(code->start, code->bytes);
    g_free(code);
}

void *rl_code_function(const RlCode *code, guint offset)
{
    return code->start + offset;
}
