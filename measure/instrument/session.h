/* session.h: the shared memory between the measured processes and the collector.
 *
 * The collector owns one sparse segment: this header, the models of the shared caches, then slots.
 * A slot holds an image or a sheet:
 *   - An image is one address space, from fork or exec to exit or exec. Its log describes the code
 *     that was translated in it.
 *   - A sheet is what one thread counted, in one region context, during one epoch. The thread seals
 *     it and takes another; the collector reads it, zeroes it and frees it.
 * All that is counted is in here at once, so a crash loses nothing. A faulty program can overwrite
 * any of it, so the collector checks whatever it reads. Free of GLib. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

#include "measure/instrument/region_table.h"
#include "measure/ranks/launchers.h"
#include "model/terms.h"

enum {
    RL_MAX_SLOTS = 8192,
    RL_MAX_CPUS = 4096,
    RL_CACHE_LEVELS = RL_DRAM,
    RL_MAX_NOTICES = 1024,
    RL_PATH_BYTES = 4096,
    RL_NEWEST_LINES_BYTES = 4096,
    RL_TICKS_BEFORE_TRACING = 5, /* so that new code's speed is known before it is slowed */
    RL_MAX_FRAGMENT_BLOCKS = 384,
    RL_MAX_RECORD_BYTES = 120 << 10,
};

#ifdef __x86_64__
#define RL_PAGE_BYTES 4096
#else /* the kernel chooses; the runtime may call this, which only reads a variable */
#define RL_PAGE_BYTES ((unsigned)getpagesize())
#endif

/* ---- The session ---- */

typedef enum {
    RL_SLOT_FREE,
    RL_SLOT_CLAIMED,
    RL_SLOT_IMAGE,
    RL_SLOT_OPEN_SHEET,
    RL_SLOT_SEALED_SHEET,
} RlSlotState;

/* Of the sets that are simulated. */
typedef struct {
    uint32_t sets, ways;
    uint32_t shared_instances; /* 0 if each thread has its own */
    uint64_t shared_offset;    /* of their lines in the segment */
    uint16_t instance_of_cpu[RL_MAX_CPUS];
} RlCacheShape;

typedef struct {
    uint32_t levels;
    uint32_t line_shift;
    uint32_t sampling_shift; /* one set in 2^this is simulated */
    uint32_t first_level_sets;
    RlCacheShape caches[RL_CACHE_LEVELS];
} RlHierarchy;

/* The offsets in RlSheet.newest_lines. Each is shared by whole sets. */
static inline uint32_t rl_newest_lines_mask(const RlHierarchy *hierarchy)
{
    uint32_t bytes = (hierarchy->first_level_sets & -hierarchy->first_level_sets)
                     << hierarchy->line_shift;

    return (bytes - 1) % RL_NEWEST_LINES_BYTES >> hierarchy->line_shift << hierarchy->line_shift;
}

/* Threads adopt a new schedule at their next tick, and ticks fall together in all of them. */
typedef struct {
    uint32_t epoch;
    uint16_t window;     /* of tracing, from 1; 0 while counting */
    uint8_t sampled_set; /* which of the 2^sampling_shift */
    uint8_t unused;
} RlSchedule;

typedef enum {
    RL_NOTICE_NONE,
    RL_NOTICE_FOREIGN,     /* not a 64-bit program for this processor */
    RL_NOTICE_PRIVILEGED,  /* set-user-ID, or has capabilities */
    RL_NOTICE_UNREADABLE,  /* may be executed, not read */
    RL_NOTICE_CUT_OFF,     /* its user, namespace or limits keep it from the session */
    RL_NOTICE_UNSUPPORTED, /* ran on natively from an instruction that cannot be translated */
    RL_NOTICE_EXHAUSTED,   /* ran on natively once a table was full */
    RL_NOTICE_CONFINED,    /* ran on natively once it filtered its system calls, or was traced */
    RL_NOTICE_COUNT
} RlNoticeKind;

/* A program that ran outside the measurement. */
typedef struct {
    _Atomic uint32_t kind, runs;
    char program[248];
} RlNotice;

typedef struct {
    uint64_t slot_bytes, first_slot_offset;
    uint32_t slot_count;
    int32_t collector_pid;
    uint64_t start_ns; /* on CLOCK_MONOTONIC */
    char runtime_path[RL_PATH_BYTES];
    RlHierarchy hierarchy;
    bool hooks_everywhere; /* any file may hold a function whose calls are regions */

    _Atomic RlSchedule schedule;
    _Atomic uint32_t closed;      /* the collector has finished: what still runs goes on natively */
    _Atomic uint32_t doorbell;    /* a futex that wakes the collector */
    _Atomic uint32_t wants_trace; /* ticks that found busy arithmetic which was never traced */
    _Atomic uint32_t next_thread;
    _Atomic uint64_t heartbeat_ns; /* when the collector last ran */

    /* Of the last cache level, in this window: lines put in empty places, and over other lines. */
    _Atomic uint64_t first_lines, replaced_lines;
    _Atomic uint32_t newest_window;
    _Atomic uint64_t traced_accesses; /* that have gone to the model, in this window */

    _Atomic uint32_t notice_count;
    RlNotice notices[RL_MAX_NOTICES];
    RlNotice unlisted; /* all that found no room */

    _Atomic uint32_t slots_used; /* none at or above this was ever claimed */
    _Atomic uint8_t slot_states[RL_MAX_SLOTS];

    RlRegionTable regions;
} RlSession;

/* ---- Images ---- */

typedef enum {
    RL_IMAGE_RUNNING,
    RL_IMAGE_SETTLED, /* its counts are whole, but it goes on if its exec fails */
    RL_IMAGE_ENDED,
} RlImageState;

typedef enum {
    RL_HOOK_NONE,
    RL_HOOK_RETURN,   /* hooked calls may have ended here */
    RL_HOOK_LANDING,  /* the same, where an exception or longjmp comes down */
    RL_HOOK_CATCHER,  /* a function that returns to such a place */
    RL_HOOK_RESOLVER, /* returns the address of a function whose calls are regions */
    RL_HOOK_FUNCTION, /* each call is a region */
    RL_HOOK_PART,     /* the same, unless it only continues that function */
    RL_HOOK_BEGIN,    /* a marker function, with the region's name as its first argument */
    RL_HOOK_END,
} RlHookKind;

typedef struct {
    uint64_t address;
    uint16_t name, kind;
} RlHook;

enum { RL_MAX_HOOKS_PER_MAPPING = RL_MAX_REGION_NAMES };
/* A process's part in an MPI job. */
typedef struct {
    RlJobPlace place;
    uint32_t launches; /* it is mpirun or the like */
    char host[64];
} RlMember;

typedef struct {
    _Atomic uint32_t state;
    RlMember member;
    int32_t pid;
    _Atomic uint32_t has_collectors_numbers; /* it is in the same PID namespace */
    int32_t forked_from;          /* the slot of the image whose translations it inherits, or -1 */
    uint64_t inherited_log_bytes; /* of that image's own log */
    _Atomic uint64_t resident_bytes; /* at its peak, without ours */
    /* It asks for the hooks of the mapping that it logged last, and waits for the answer. */
    _Atomic uint32_t hooks_asked, hooks_answered;
    uint32_t hook_count;
    RlHook hooks[RL_MAX_HOOKS_PER_MAPPING];

    _Atomic uint64_t log_bytes;
    uint64_t log[]; /* records, each a multiple of 8 bytes */
} RlImage;

typedef enum { RL_RECORD_MAPPING = 1, RL_RECORD_FRAGMENT } RlRecordKind;

typedef struct {
    uint32_t kind, bytes;
} RlRecord;

/* Executable memory. Mappings, blocks and counters are numbered in the order of their records. */
typedef struct {
    RlRecord record;
    uint64_t start, end, file_offset, inode;
    uint64_t first_address; /* that ran in it */
    char path[];            /* as /proc/self/maps has it; empty for anonymous memory */
} RlMappingRecord;

typedef enum {
    RL_TIER_COLD,   /* one block with its own counter */
    RL_TIER_HOT,    /* many blocks, with counters only where flow cannot be deduced */
    RL_TIER_TRACED, /* one block with its own counter, whose addresses go to the cache model */
} RlTier;

/* Counter 0 stands for none. */
typedef struct {
    uint64_t address;
    uint32_t counter;
    uint16_t length;
    uint16_t step; /* if a register counts it, by how much that moves each time; else 0 */
} RlBlockRecord;

enum { RL_OUTSIDE = 0xffff };

typedef struct {
    uint16_t from, to; /* blocks of the fragment, or RL_OUTSIDE */
    uint32_t counter : 31;
    uint32_t falls : 1; /* to the next instruction */
} RlEdgeRecord;

typedef enum {
    RL_EXTRA_UNITS,  /* the counter sums the instruction's RlUnits */
    RL_EXTRA_ACCESS, /* the counter names the instruction in an RlTraceRow */
} RlExtraKind;

typedef struct {
    uint16_t block, offset;
    uint32_t counter : 31;
    uint32_t kind : 1;
} RlExtraRecord;

/* Followed by its blocks, edges and extras, then the original bytes of each block. */
typedef struct {
    RlRecord record;
    uint32_t mapping;
    uint32_t counters;
    uint16_t tier, blocks, edges, extras;
} RlFragmentRecord;

/* ---- Sheets ---- */

#define RL_NO_BLOCK UINT32_MAX

/* A stretch of one thread's time, credited to the instruction where a tick found it. What the
 * parts leave of `wall_ns`, the thread was ready to run while the processor ran something else. */
typedef struct {
    uint32_t block, offset;
    uint64_t start_ns, wall_ns;
    uint64_t user_ns, system_ns, waiting_ns, overhead_ns;
    uint64_t new_pages; /* that the thread touched for the first time */
} RlSample;

/* The thread left a block before the instruction at `offset`, for a signal or another sheet. */
typedef struct {
    uint32_t block;
    uint16_t offset;
    uint16_t counted; /* the block's counter includes this execution */
} RlStop;

/* Where an indirect call or jump was seen to go. */
typedef struct {
    uint32_t block;
    uint32_t starts_thread; /* it is the first of a new thread */
    uint64_t target;
} RlTarget;

typedef struct {
    uint32_t fills, write_backs;
} RlLines;

/* What one instruction's sampled accesses did at one cache level. The model starts each window
 * empty, so a line's first use may have been a hit in truth. */
typedef struct {
    RlLines certain, first;
    RlLines certain_before_last_first;
    uint32_t seen_before_last_first;
} RlLevelRow;

typedef struct {
    uint32_t counter;
    uint32_t seen; /* accesses that start in a sampled set */
    RlLevelRow levels[RL_CACHE_LEVELS];
    /* In short bursts that simulate every set of the first level: */
    uint32_t scouted, scouted_misses;
    uint64_t scouted_sets; /* one bit for each set in which those fell */
} RlTraceRow;

enum {
    RL_SHEET_SAMPLES = 512,
    RL_SHEET_STOPS = 4096,
    RL_SHEET_TARGETS = 16384,
    RL_SHEET_ROWS = 32768,
};

typedef struct {
    uint64_t scratch[64]; /* the translated code's own */
    uint32_t image;       /* its slot */
    uint32_t thread;      /* unique in the session */
    uint32_t context;     /* in the session's table; 0 outside all regions */
    RlSchedule schedule;
    /* How often its last region began, and the thread's time in this context without ours. */
    uint64_t region_entries;
    int64_t region_cycles;
    uint64_t first_cycle, last_cycle;
    uint32_t sample_count, stop_count, target_count, row_count;

    RlSample samples[RL_SHEET_SAMPLES];
    RlStop stops[RL_SHEET_STOPS];
    RlTarget targets[RL_SHEET_TARGETS];
    RlTraceRow rows[RL_SHEET_ROWS];
    /* When every access is traced, at a line's offset in here: the last byte of the newest line of
     * its first-level set, then the same again if that line is dirty. Such accesses change nothing.
     */
    uint64_t newest_lines[RL_NEWEST_LINES_BYTES / sizeof(uint64_t)];
    uint64_t counters[];
} RlSheet;
