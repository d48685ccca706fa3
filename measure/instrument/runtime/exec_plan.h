/* exec_plan.h: turns an exec of a program into an exec of the runtime that will load it.
 *
 * The runtime gets the program's own arguments and environment, so that /proc shows them. Variables
 * that would steer the runtime's dynamic linker have their first letter disguised, and one variable
 * is added at the end. The runtime undoes both. The first exec is planned by the collector, which
 * links this file too; later ones by the runtime. */
#pragma once

#include <stddef.h>

#include "measure/instrument/session.h"

/* What the added variable carries. */
typedef struct {
    int session;               /* the shared memory's identifier */
    int program_file;          /* open on the ELF file to load */
    int previous_slot;         /* the image that this exec ends, or -1 */
    uint64_t limit_padding[2]; /* see limits.h */
    const char *name;          /* that was given to exec */
} RlHandover;

typedef struct {
    int error;           /* if the kernel will refuse this exec, the likely errno */
    RlNoticeKind notice; /* otherwise, why it cannot be translated, if so */
    int program_file;    /* otherwise these; the file stays open across exec */
    char **argv, **environment;
    char *slot_digits;
    void *memory;
    size_t memory_bytes;
} RlExecPlan;

/* `directory`, `path` and `flags` are those of execveat. Follows #! lines as the kernel does. */
void rl_exec_plan(RlExecPlan *plan, int directory, const char *path, int flags, char *const *argv,
                  char *const *environment, RlHandover handover);
void rl_exec_plan_set_previous_slot(RlExecPlan *plan, int slot);
/* Unmaps the plan's memory; the caller closes `program_file`. */
void rl_exec_plan_free(RlExecPlan *plan);

/* In the new runtime: restores `environment` in place, which leaves it two terminators. False if
 * no plan made it. */
bool rl_exec_take_handover(char **environment, RlHandover *handover);

/* Reads the path of an ELF file's interpreter. Empty if it has none. */
void rl_elf_interpreter(int file, char path[RL_PATH_BYTES]);
