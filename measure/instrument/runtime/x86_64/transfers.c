/* Branches, calls, returns and indirect jumps.
 *
 * The stack holds original return addresses, yet the processor's return predictor stays in use:
 * a call is a real call, whose pushed address is then replaced, and a return is a real return,
 * to the landing that the quick table gives for the original address. No flag is touched.
 *
 *     call thunk                       thunk:  lea  rsp, [rsp + 8]
 *   landing:                                   push [original return address]
 *     rcx = r11 - expected                     jmp  callee
 *     jrcxz ok                                 ...
 *     jmp  miss                        return: (spill rcx and r11)
 *   ok:                                        r11 = [rsp]
 *     (restore rcx and r11)                    [rsp] = quick[r11 % 65536]
 *                                              ret
 */
#include <cpuid.h>
#include <string.h>
#include <sys/mman.h>

#include "measure/instrument/runtime/back_end.h"
#include "measure/instrument/runtime/x86_64/assembler.h"

enum {
    LOOP = 0xe2,
    JRCXZ = 0xe3,
    SHORT_JUMP = 0xeb,
    JUMP = 0xe9,
    CALL = 0xe8,
    FS_PREFIX = 0x64,
    ADDRESS_SIZE_PREFIX = 0x67,
    /* Entry 0 does not exist, so its stub's place holds the two jumps that all code shares. */
    TO_RUNTIME = 0,
    TO_MISS = 8,
    /* Below where any executable is linked. */
    LOW_ADDRESS = 0x200000,
};

/* It is one operation on AMD's processors, and microcode on Intel's. */
static bool loop_is_fast;

/* In switch.S. */
void rl_cpu_missed(void);

uint64_t rl_back_end_miss_address(void)
{
    return (uint64_t)rl_cpu_missed;
}

static void put_jump(uint8_t *bytes, uint8_t opcode, uint32_t from, uint32_t to)
{
    uint32_t distance = to - (from + 5);

    bytes[0] = opcode;
    memcpy(bytes + 1, &distance, sizeof distance);
}

bool rl_back_end_start(void)
{
    /* Below 2 GB, one instruction can index the tables. */
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT | MAP_POPULATE;
    long tables = RL_SYSTEM(SYS_mmap, LOW_ADDRESS, 2 * sizeof *rl_code.quick,
                            PROT_READ | PROT_WRITE, flags, -1, 0);

    if (rl_failed(tables))
        return false;
    unsigned vendor[4];
    __cpuid(0, vendor[0], vendor[1], vendor[2], vendor[3]);
    loop_is_fast = vendor[1] == signature_AMD_ebx;

    rl_code.quick = (void *)tables;
    for (int i = 0; i < 2 * RL_QUICK_ENTRIES; i++)
        ((uint64_t *)tables)[i] = rl_back_end_miss_address();

    rl_encode(rl_code.code + TO_RUNTIME, RL_UNARY, 32, RL_DO_JUMP, rl_in_sheet(RL_SCRATCH_ENTER));
    rl_encode(rl_code.code + TO_MISS, RL_UNARY, 32, RL_DO_JUMP, rl_in_sheet(RL_SCRATCH_MISS));
    return true;
}

void rl_back_end_write_stub(uint32_t code, uint32_t entry)
{
    uint32_t exit = entry << RL_EXIT_BITS | RL_EXIT_UNTRANSLATED;

    code += rl_encode(rl_code.code + code, RL_STORE_IMMEDIATE, 32, 0, rl_in_sheet(RL_SCRATCH_EXIT));
    memcpy(rl_code.code + code, &exit, sizeof exit);
    put_jump(rl_code.code + code + sizeof exit, JUMP, code + sizeof exit, TO_RUNTIME);
}

static void emit_fixed_jump(uint8_t opcode, uint32_t code)
{
    uint8_t bytes[5];

    put_jump(bytes, opcode, rl_emit_here(), code);
    rl_emit(bytes, sizeof bytes);
}

uint32_t rl_back_end_jump(void)
{
    return rl_assemble_jump(RL_ALWAYS);
}

static void enter_edge(RlPointKind kind)
{
    rl_emitter.state = (RlPoint){.block = rl_emitter.state.block,
                                 .spilled = rl_emitter.state.spilled,
                                 .kind = kind,
                                 .marks = rl_emitter.state.marks & RL_MARK_LOOP_OPEN};
}

uint32_t rl_back_end_branch(const RlOperation *branch)
{
    uint8_t bytes[RL_MAX_INSTRUCTION_BYTES];
    size_t length = branch->does.length;

    switch (branch->encoding.branch_kind) {
    case RL_BRANCH_TRANSACTION:
        /* Counters would not survive an abort, so every transaction aborts at once. */
        rl_assemble_constant(RL_RAX, 0);
        enter_edge(RL_POINT_TAKEN);
        return rl_back_end_jump();
    case RL_BRANCH_COUNTING:
        /* LOOP and JRCXZ have only a short form: they skip a jump that skips a long one. */
        memcpy(bytes, branch->encoding.bytes, length);
        bytes[length - 1] = 2;
        rl_emit(bytes, length);
        enter_edge(RL_POINT_FALL);
        rl_emit((uint8_t[]){SHORT_JUMP, 0}, 2);
        uint32_t skipped = rl_emit_here();
        enter_edge(RL_POINT_TAKEN);
        uint32_t site = rl_back_end_jump();
        rl_code.code[skipped - 1] = rl_emit_here() - skipped;
        return site;
    default:
        return rl_assemble_jump(branch->encoding.branch_kind);
    }
}

void rl_back_end_branch_back(const RlOperation *branch, uint32_t code)
{
    int64_t distance = (int64_t)code - (rl_emit_here() + 2);
    uint8_t bytes[6] = {0x0f};

    if (branch->encoding.branch_kind >= RL_BRANCH_COUNTING) {
        rl_back_end_patch(rl_back_end_branch(branch), code);
    } else if (distance >= INT8_MIN) {
        rl_emit((uint8_t[]){0x70 | branch->encoding.branch_kind, (uint8_t)distance}, 2);
    } else {
        put_jump(bytes + 1, 0x80 | branch->encoding.branch_kind, rl_emit_here() + 1, code);
        rl_emit(bytes, sizeof bytes);
    }
}

static void mark_stack_moved(uint16_t bytes)
{
    rl_emit_mark(RL_MARK_STACK_MOVED, bytes != 0);
    rl_emitter.state.extra = bytes;
}

/* Calls into the side stream and leaves the original return address on the stack. Until the callee
 * is reached, a signal finds the program still before its call. */
static RlEmitter begin_call(const RlOperation *call)
{
    uint64_t return_address = rl_operation_end(call);
    bool small = rl_fits_32(return_address);
    RlEmitter before = rl_emit_aside();
    uint32_t literal = rl_emit_here();

    if (!small)
        rl_emit(&return_address, sizeof return_address);
    uint32_t thunk = rl_emit_here();
    rl_emitter = before;
    emit_fixed_jump(CALL, thunk);

    before = rl_emit_aside();
    mark_stack_moved(8);
    if (small) {
        rl_assemble_immediate(RL_STORE_IMMEDIATE, 64, 0, rl_in_memory(RL_RSP, 0), return_address);
        return before;
    }
    rl_assemble(RL_LEA, 64, RL_RSP, rl_in_memory(RL_RSP, 8));
    mark_stack_moved(0);
    uint8_t push[6] = {RL_UNARY};
    put_jump(push + 1, RL_DO_PUSH << 3 | 5, rl_emit_here() + 1, literal);
    rl_emit(push, sizeof push);
    mark_stack_moved(8);
    return before;
}

uint32_t rl_back_end_call(const RlOperation *call)
{
    RlEmitter before = begin_call(call);
    uint32_t site = rl_back_end_jump();

    rl_emitter = before;
    return site;
}

/* Turns the operand of an indirect call or jump into a load of R11. */
static void load_target(const RlOperation *operation)
{
    const RlEncoding *encoding = &operation->encoding;
    uint8_t bytes[RL_MAX_INSTRUCTION_BYTES + 2], *at = bytes;
    size_t operand_bytes = operation->does.length - encoding->modrm_at;

    rl_spill(RL_RCX);
    rl_spill(RL_R11);
    if (encoding->in_thread_segment)
        *at++ = FS_PREFIX;
    if (encoding->narrow_addresses)
        *at++ = ADDRESS_SIZE_PREFIX;
    *at++ = 0x4c | encoding->extensions;
    *at++ = RL_LOAD;
    memcpy(at, encoding->bytes + encoding->modrm_at, operand_bytes);
    *at = (*at & 0xc7) | (RL_R11 & 7) << 3;

    size_t length = at - bytes + operand_bytes;
    int64_t distance =
        encoding->relative_target - (uint64_t)(rl_code.code + rl_emit_here() + length);
    if (encoding->relative && !rl_fits_32(distance)) {
        rl_assemble_constant(RL_R11, encoding->relative_target);
        rl_assemble(RL_LOAD, 64, RL_R11, rl_in_memory(RL_R11, 0));
        return;
    }
    if (encoding->relative)
        memcpy(at + 1, &distance, 4);
    rl_emit(bytes, length);
}

/* The first few times, JRCXZ leads to a call of the runtime just after the transfer's last jump. */
static uint32_t begin_observing(uint32_t observer)
{
    if (!observer)
        return 0;
    rl_assemble(RL_LOAD, 64, RL_RCX, rl_in_counter(observer));
    rl_emit((uint8_t[]){JRCXZ, 0}, 2);
    return rl_emit_here();
}

static void emit_observer(uint32_t observer, uint32_t after_test)
{
    rl_code.code[after_test - 1] = rl_emit_here() - after_test;
    rl_assemble(RL_STORE, 64, RL_R11, rl_in_sheet(RL_SCRATCH_TARGET));
    rl_assemble_runtime_call(RL_EXIT_OBSERVE, observer, after_test);
}

static RlPlace find_landing(void)
{
    rl_assemble(RL_ZERO_EXTEND_WORD, 32, RL_RCX, rl_in_register(RL_R11));
    return (RlPlace){.base = RL_NO_REGISTER,
                     .index = RL_RCX,
                     .scale = 8,
                     .displacement = (int32_t)(uintptr_t)rl_code.quick[rl_emitter.traced]};
}

void rl_back_end_jump_indirect(const RlOperation *jump, uint32_t observer)
{
    load_target(jump);
    uint32_t after_test = begin_observing(observer);
    rl_assemble(RL_UNARY, 32, RL_DO_JUMP, find_landing());
    if (observer)
        emit_observer(observer, after_test);
}

void rl_back_end_call_indirect(const RlOperation *call, uint32_t observer)
{
    load_target(call);
    if (observer) {
        /* The landing must follow the call, so here the observer goes before it. */
        uint32_t after_test = begin_observing(observer);
        rl_emit((uint8_t[]){SHORT_JUMP, 0}, 2);
        emit_observer(observer, after_test);
        rl_code.code[after_test + 1] = rl_emit_here() - (after_test + 2);
    }
    RlEmitter before = begin_call(call);
    rl_assemble(RL_UNARY, 32, RL_DO_JUMP, find_landing());
    rl_emitter = before;
}

void rl_back_end_return(const RlOperation *operation)
{
    uint16_t released = operation->encoding.released_bytes;

    rl_spill(RL_RCX);
    rl_spill(RL_R11);
    rl_assemble(RL_LOAD, 64, RL_R11, rl_in_memory(RL_RSP, 0));
    rl_assemble(RL_LOAD, 64, RL_RCX, find_landing());
    rl_assemble(RL_STORE, 64, RL_RCX, rl_in_memory(RL_RSP, 0));
    rl_emitter.state.kind = RL_POINT_TRANSFER;
    mark_stack_moved(8 + released);
    if (released)
        rl_emit((uint8_t[]){0xc2, (uint8_t)released, released >> 8}, 3);
    else
        rl_emit((uint8_t[]){0xc3}, 1);
}

void rl_back_end_landing(uint64_t address)
{
    uint64_t negated = loop_is_fast - address;

    rl_emitter.state.spilled = RL_TRANSFER_REGISTERS;
    if (rl_fits_32(negated)) {
        rl_assemble(RL_LEA, 64, RL_RCX, rl_in_memory(RL_R11, (int32_t)negated));
    } else {
        rl_assemble_constant(RL_RCX, negated);
        rl_assemble(RL_LEA, 64, RL_RCX, (RlPlace){.base = RL_RCX, .index = RL_R11, .scale = 1});
    }
    if (loop_is_fast) {
        /* The match takes no branch: LOOP falls into a long NOP whose last five bytes are the jump.
         */
        rl_emit((uint8_t[]){LOOP, 3, 0x0f, 0x1f, 0x84}, 5);
    } else {
        rl_emit((uint8_t[]){JRCXZ, 5}, 2);
    }
    emit_fixed_jump(JUMP, TO_MISS);
}
