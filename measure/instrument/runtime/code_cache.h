/* code_cache.h: the translated code of one address space, and the tables that describe it.
 *
 * Nothing here moves or is reused, so a thread may run or look up old code while another, holding
 * the lock, adds more. Code is named by its offset in the cache; 0 is none. */
#pragma once

#include "measure/instrument/runtime/system.h"
#include "measure/instrument/session.h"

/* An original address that control can reach, in counting or in tracing mode. */
typedef struct {
    uint64_t address;
    _Atomic uint32_t code;   /* where its links lead: hot code, cold code or its stub */
    uint32_t landing;        /* where indirect transfers to it arrive */
    uint32_t linked_landing; /* one that reaches `code` by a link, and so is never out of date */
    uint32_t block, hot_block;
    uint32_t first_link;
    bool traced;
} RlEntry;

/* A direct jump in translated code that follows an entry's `code`. */
typedef struct {
    uint32_t site, next;
    uint32_t from_block; /* RL_NO_BLOCK for calls, and for landings of their own */
} RlLink;

/* One way out of a block or, for a hot one, into it from outside its fragment. */
typedef struct {
    uint32_t counter;  /* 0 if it has none */
    uint32_t to_block; /* in the same fragment, or RL_NO_BLOCK */
} RlPassage;

typedef struct {
    uint64_t address;
    /* From its end to the target of its direct branch, jump or call, or to the fixed place from
     * which its indirect jump reads one. */
    int32_t branch_distance;
    uint32_t entry, code, counter;
    uint32_t after_hook; /* where its code goes on, if it starts with one */
    uint32_t exit_code;  /* where it leaves for a system call or marker */
    uint32_t next_entry; /* after a system call or marker */
    RlPassage fall, taken;
    uint32_t enter_counter;
    uint16_t length;
    uint8_t tier, flow;
    uint8_t marker;
    int8_t marker_register;
    uint8_t promotions; /* cold blocks: how often it has been made hot */
    uint8_t detours;    /* hot blocks: ticks that found the thread on a way that was thought rare */
    bool computes;      /* it has floating-point arithmetic */
    bool checked;       /* it compares its original bytes before each run */
    /* Hot blocks: the extent of their fragment, and the register that counts their loop. */
    uint16_t fragment_index, fragment_blocks;
    int8_t loop_register;
    uint8_t loop_bits;
    bool loop_descends;
    uint32_t loop_counter;
    uint32_t past_weight; /* cold blocks: its executions in the profiles of earlier promotions */
} RlBlock;

typedef enum {
    RL_POINT_INSIDE,   /* before the instruction at `offset` */
    RL_POINT_FALL,     /* on the way to the next instruction */
    RL_POINT_TAKEN,    /* on the way to the block's direct target */
    RL_POINT_ENTER,    /* on the way into a hot block */
    RL_POINT_TRANSFER, /* on the way to the address in RL_TARGET_REGISTER */
} RlPointKind;

enum {
    RL_MARK_LINEAR = 1,       /* copied instructions: `offset` grows with the code */
    RL_MARK_COUNTED = 2,      /* the block's or the passage's counter has been raised */
    RL_MARK_FLAGS_SAVED = 4,  /* the program's flags are in the scratch */
    RL_MARK_LOOP_OPEN = 8,    /* the loop's register has steps that its counter lacks */
    RL_MARK_UNITS_ADDED = 16, /* counter `extra` has the units of an instruction yet to run */
    RL_MARK_REPEATING = 32,   /* counter `extra` lacks the rounds done so far */
    RL_MARK_STACK_MOVED = 64, /* the program's stack pointer is `extra` higher */
    RL_MARK_APPENDING = 128,  /* the trace buffer is being written */
};

/* The program's state at every translated address from `code` to the next point's. */
typedef struct {
    uint32_t code, block;
    uint16_t offset;
    uint16_t spilled; /* registers whose true values are in the scratch */
    uint8_t kind, marks;
    uint16_t extra; /* a counter is given from the first of the fragment's extras */
} RlPoint;

/* Watches where an indirect call or jump goes. */
typedef struct {
    uint32_t block, looks;
} RlObserver;

/* Hot paths go in the main stream, and all that would interrupt them in the side stream. */
typedef enum { RL_STREAM_MAIN, RL_STREAM_SIDE, RL_STREAM_COUNT } RlStreamKind;

typedef struct {
    uint32_t start, cursor, end;
    RlPoint *points;
    _Atomic uint32_t point_count;
} RlStream;

enum { RL_QUICK_ENTRIES = 65536, RL_STUB_BYTES = 20 };

typedef struct {
    RlLock lock;
    uint8_t *code;
    RlStream streams[RL_STREAM_COUNT];
    /* By mode, then by an address's low 16 bits: a landing, which checks the whole address. */
    _Atomic uint64_t (*quick)[RL_QUICK_ENTRIES];

    RlEntry *entries;
    RlLink *links;
    RlBlock *blocks;
    RlObserver *observers;  /* by counter */
    uint32_t *first_extras; /* by block */
    uint32_t entry_count, link_count, block_count, counter_count;
} RlCodeCache;

extern RlCodeCache rl_code;

/* Sizes every table in proportion to a slot. */
bool rl_code_start(uint64_t slot_bytes);
/* Whether the largest fragment still fits. */
bool rl_code_has_room(void);

/* The rest that change anything need the lock. */

/* 0 if there is none and `create` is false. */
uint32_t rl_code_entry(uint64_t address, bool traced, bool create);
bool rl_code_is_translated(const RlEntry *entry);
void rl_code_link(uint32_t site, uint32_t entry, uint32_t from_block);
void rl_code_redirect(uint32_t entry, uint32_t code);
/* Makes `landing` the entry's, and the first that a transfer to its address tries. */
void rl_code_set_landing(uint32_t entry, uint32_t landing);

/* Sends all that enters this hot block's fragment to the cold code again. */
void rl_code_demote(uint32_t hot_block);
void rl_code_discard_entry(uint32_t entry);
/* Discards every translation of bytes in [start, end). */
void rl_code_discard(uint64_t start, uint64_t end);

bool rl_code_contains(uint64_t address);
/* The state at a translated address, with a linear point's offset worked out. */
RlPoint rl_code_point(uint64_t address);

static inline uint64_t rl_block_end(const RlBlock *block)
{
    return block->address + block->length;
}
