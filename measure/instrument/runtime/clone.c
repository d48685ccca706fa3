/* New threads and processes. Each starts inside the runtime, never in the program's own code. */
#include <errno.h>
#include <linux/sched.h>
#include <string.h>

#include "measure/instrument/runtime/dispatch.h"
#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/process.h"
#include "measure/instrument/runtime/system_calls.h"

enum { CLONE3 = 435, STACK_BYTES_TO_CLAIM = 4096 };

/* Any of the four calls, with the child's stack taken out so that ours can go in. */
typedef struct {
    RlCall call;
    struct clone_args arguments; /* for clone3 */
    uint64_t flags, stack_pointer;
} Request;

static long read_clone3(Request *request)
{
    struct clone_args *arguments = &request->arguments;
    size_t bytes = request->call.arguments[1];

    if (bytes < CLONE_ARGS_SIZE_VER0 || bytes > sizeof *arguments)
        return -ENOSYS; /* callers then fall back on clone */
    if (!rl_cpu_copy(arguments, (const void *)request->call.arguments[0], bytes))
        return -EFAULT;
    if (!arguments->stack != !arguments->stack_size)
        return -EINVAL;
    request->flags = arguments->flags;
    request->stack_pointer = arguments->stack + arguments->stack_size;
    arguments->stack = arguments->stack_size = 0;
    arguments->flags &= ~CLONE_CLEAR_SIGHAND; /* it would clear ours */
    request->call.arguments[0] = (long)arguments;
    return 0;
}

static long read_request(const RlCall *call, Request *request)
{
    *request = (Request){.call = *call};
    if (call->number == CLONE3)
        return read_clone3(request);
#ifdef SYS_fork
    if (call->number != SYS_clone)
        request->call = (RlCall){
            SYS_clone, {SIGCHLD | (call->number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0)}};
#endif
    request->flags = (uint32_t)request->call.arguments[0];
    request->stack_pointer = request->call.arguments[1];
    request->call.arguments[1] = 0;
    return 0;
}

static void set_child_registers(RlRegisters *registers, const Request *request)
{
    registers->pc += RL_SYSTEM_CALL_BYTES;
    rl_cpu_finish_call(registers, 0);
    if (request->stack_pointer)
        registers->general[RL_STACK_REGISTER] = request->stack_pointer;
}

static void begin_process(RlThread *thread, uint64_t flags)
{
    RlProcess *process = thread->process;

    process->pid = RL_SYSTEM(SYS_getpid);
    process->live_threads = 1;
    process->stopping = process->actions_lock = 0;
    if (flags & CLONE_CLEAR_SIGHAND)
        rl_signals_clear_handlers(process);
}

/* ---- With memory of its own ---- */

static void become_forked_child(RlThread *thread, RlImage *image, const Request *request)
{
    for (RlThread *other = rl_threads; other; other = other->next) {
        if (other != thread)
            other->activity = RL_THREAD_UNUSED;
    }
    begin_process(thread, request->flags);
    set_child_registers(&thread->registers, request);
    thread->sheet = NULL;
    thread->signals.tick_held = false;
    thread->sampler.has_timer = false;
    thread->process->owns_image = image != NULL;
    if (!image)
        rl_process_go_native(thread, RL_NOTICE_EXHAUSTED);
    rl_image = image;
    rl_image_claim(rl_image);
    rl_thread_begin(thread);
    rl_dispatch_continue(thread);
}

static long fork_process(RlThread *thread, Request *request)
{
    const long *arguments = request->call.arguments;

    /* With the lock held, the child gets the code cache in one piece. */
    rl_lock(&rl_code.lock);
    RlImage *image = rl_image_new(true);
    uint64_t start = rl_cycles();
    long result = RL_SYSTEM(request->call.number, arguments[0], arguments[1], arguments[2],
                            arguments[3], arguments[4]);
    rl_unlock(&rl_code.lock);
    if (result == 0)
        become_forked_child(thread, image, request);

    uint64_t cycles = rl_cycles() - start;
    thread->sampler.call_cycles += cycles;
    thread->sampler.entered_cycles += cycles;
    if (rl_failed(result) && image)
        image->state = RL_IMAGE_ENDED;
    return result;
}

/* ---- In our memory ---- */

void rl_clone_begin(void)
{
    RlThread *thread = rl_thread_current();

    if (!(thread->clone_flags & CLONE_THREAD))
        begin_process(thread, thread->clone_flags);
    rl_thread_begin(thread);
    rl_dispatch_continue(thread);
}

static RlThread *prepare_child(RlThread *thread, Request *request)
{
    RlProcess *process = thread->process;

    if (!(request->flags & CLONE_THREAD)) {
        if (!(process = rl_reserve(sizeof *process)))
            return NULL;
        memcpy(process->actions, thread->process->actions, sizeof process->actions);
    }
    RlThread *child = rl_thread_new(process);
    if (!child)
        return NULL;
    process->live_threads++;
    child->clone_flags = request->flags;
    child->registers = thread->registers;
    set_child_registers(&child->registers, request);
    child->signals.mask = thread->signals.mask;
    if (request->flags & CLONE_VFORK)
        child->signals.alternate_stack = thread->signals.alternate_stack;

    request->call.arguments[1] =
        request->call.number == CLONE3 ? request->call.arguments[1] : (long)child->stack_top - 16;
    request->arguments.stack = child->stack_top - 16 - STACK_BYTES_TO_CLAIM;
    request->arguments.stack_size = STACK_BYTES_TO_CLAIM;
    return child;
}

static void free_child(RlThread *thread, RlThread *child)
{
    RlProcess *process = child->process;

    if (child->exec_memory)
        RL_SYSTEM(SYS_munmap, child->exec_memory, child->exec_memory_bytes);
    child->exec_memory = NULL;
    child->process = thread->process;
    child->activity = RL_THREAD_UNUSED;
    if (process == thread->process)
        process->live_threads--;
    else
        RL_SYSTEM(SYS_munmap, process, sizeof *process);
}

static long share_memory(RlThread *thread, Request *request)
{
    RlThread *child = prepare_child(thread, request);

    if (!child)
        return -ENOMEM;
    /* The child of a vfork counts in our image, which must not end under it. */
    (request->flags & CLONE_VFORK ? rl_system_calls_leave_active : rl_system_calls_leave)(thread);
    long result = rl_cpu_clone(&request->call);
    if (rl_failed(result) || (request->flags & (CLONE_VFORK | CLONE_THREAD)) == CLONE_VFORK)
        free_child(thread, child);
    rl_system_calls_come_back(thread);
    return result;
}

long rl_clone(RlThread *thread, RlCall *call)
{
    Request request;
    long result = read_request(call, &request);

    if (result != 0)
        return result;
    /* The child must have its own signal stack before it takes a signal. */
    rl_signals_block_all();
    if (thread->signals.pending)
        return RL_RESTART;
    rl_tracer_drain(thread);
    result =
        request.flags & CLONE_VM ? share_memory(thread, &request) : fork_process(thread, &request);
    rl_signals_apply_mask(thread);
    return result;
}
