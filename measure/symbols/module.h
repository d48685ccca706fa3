/* module.h: the names and source positions of the code in one executable, library or JIT.
 *
 * Addresses are link-time addresses, as objdump shows them. Everything is read on first use, from
 * local files only. Results belong to the module and live as long as it does. One module serves
 * one thread at a time; different modules are independent. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct RlModule RlModule;

/* One source function. Its pointer is its identity: two static functions may share a name. */
typedef struct {
    const char *name; /* demangled; "sin@plt" for a stub; "libm.so.6+0x1a40" if it has none */
    uint64_t entry;   /* its calls are the executions of this address */
} RlFunction;

typedef enum {
    RL_PIECE_BODY,
    RL_PIECE_COLD,     /* the rarely run part, which the compiler moved away */
    RL_PIECE_OUTLINED, /* the body of an OpenMP construct */
} RlPieceKind;

/* An unbroken stretch of one function's code. Pieces never overlap. */
typedef struct {
    uint64_t start, end;
    RlPieceKind kind;
    const RlFunction *function;
} RlPiece;

typedef struct {
    const char *file; /* absolute where the compiler's folder is known; NULL if unknown */
    int line;         /* 0 if unknown */
} RlSourceLine;

/* Fails if the file is missing or is not ELF. Holds no file descriptor afterwards. */
RlModule *rl_module_open(const char *path, GError **error);
/* An ELF image in memory, such as the vDSO. The image is copied. */
RlModule *rl_module_open_image(const char *name, const void *image, size_t size, GError **error);
/* Code that has no file, at its run-time addresses. `map_path` is a perf-PID.map that names it,
 * and may be NULL or missing. All that it does not name is one function, called `name`. */
RlModule *rl_module_open_anonymous(const char *name, const char *map_path);
void rl_module_free(RlModule *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlModule, rl_module_free)

/* The path or name that it was opened with. */
const char *rl_module_path(const RlModule *module);

/* The address of the byte at `file_offset`. False if no segment loads that byte. In an anonymous
 * module the two are the same. */
bool rl_module_address(const RlModule *module, uint64_t file_offset, uint64_t *address);

/* The module's bytes from `address` to the end of their segment, or NULL. */
const uint8_t *rl_module_bytes(const RlModule *module, uint64_t address, size_t *available);

/* The piece that holds `address`; never NULL. Reads no debug information but its symbols. */
const RlPiece *rl_module_piece(RlModule *module, uint64_t address);

/* These two read the debug information. The first call can take tens of milliseconds for a library
 * like the C library, whose debug file is compressed, so keep them for code that matters. */
RlSourceLine rl_module_line(RlModule *module, uint64_t address);
RlSourceLine rl_module_definition(RlModule *module, const RlFunction *function);
