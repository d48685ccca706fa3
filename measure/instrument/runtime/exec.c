/* Exec: the next program gets a runtime of its own, or runs natively with a notice. */
#include <errno.h>
#include <fcntl.h>

#include "measure/instrument/runtime/exec_plan.h"
#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/limits.h"
#include "measure/instrument/runtime/process.h"
#include "measure/instrument/runtime/system_calls.h"

typedef struct {
    int directory, flags;
    const char *path;
    char *const *argv, *const *environment;
} Request;

static Request read_request(const RlCall *call)
{
    const long *arguments = call->arguments + (call->number == SYS_execveat);
    Request request = {AT_FDCWD, 0, (const char *)arguments[0], (char *const *)arguments[1],
                       (char *const *)arguments[2]};

    if (call->number == SYS_execveat) {
        request.directory = call->arguments[0];
        request.flags = call->arguments[4];
    }
    return request;
}

static bool is_readable(const char *text)
{
    char byte;

    return rl_cpu_copy(&byte, text, 1);
}

static bool are_readable(char *const *words)
{
    for (char *word; words; words++) {
        if (!rl_cpu_copy(&word, words, sizeof word) || (word && !is_readable(word)))
            return false;
        if (!word)
            break;
    }
    return true;
}

/* Makes the counts whole, then makes the call as the program would. Returns only if it fails.
 * Meanwhile the image is in `state`. */
static long replace_program(RlThread *thread, const RlCall *call, RlImageState state)
{
    const RlProcess *process = thread->process;

    rl_process_stop_others(thread);
    rl_sampler_stop_timer(thread);
    /* After vfork nothing else will hand the sheet in, since the parent's image goes on. */
    if (process->owns_image)
        rl_image->state = state;
    else
        rl_thread_seal(thread);

    rl_signals_before_exec(thread);
    long result = rl_signals_call(thread, call);
    rl_signals_after_exec(thread);

    if (process->owns_image)
        rl_image->state = RL_IMAGE_RUNNING;
    rl_process_release_others(thread);
    if (!thread->sheet)
        rl_sheets_open(thread);
    rl_sampler_start_timer(thread);
    return result;
}

static long exec_natively(RlThread *thread, const Request *request, RlNoticeKind why, bool may_fail)
{
    RlCall call = {SYS_execveat,
                   {request->directory, (long)request->path, (long)request->argv,
                    (long)request->environment, request->flags}};
    RlNotice *notice = rl_session_notify(why, request->path);

    /* Emulators may know only the older call. */
    if (request->directory == AT_FDCWD && !request->flags)
        call = (RlCall){SYS_execve, {call.arguments[1], call.arguments[2], call.arguments[3]}};
    rl_limits_remove_padding(!may_fail);
    long result = replace_program(thread, &call, RL_IMAGE_SETTLED);
    rl_limits_restore_padding(!may_fail);
    notice->runs--;
    return result;
}

/* The runtime's dynamic linker needs a descriptor besides the program's. */
static bool has_spare_descriptor(int file)
{
    long spare = RL_SYSTEM(SYS_fcntl, file, F_DUPFD_CLOEXEC, 0);

    return !rl_failed(spare) && RL_SYSTEM(SYS_close, spare) == 0;
}

/* Returns only if it fails. The new runtime ends an image once it has its own, so that the
 * collector never finds the process without one; the child of a vfork takes an empty one. */
static long exec_runtime(RlThread *thread, RlExecPlan *plan)
{
    RlCall call = {SYS_execve,
                   {(long)rl_session->runtime_path, (long)plan->argv, (long)plan->environment}};
    bool owns_image = thread->process->owns_image;

    if (!rl_session_is_reachable() || !rl_limits_leave_room() ||
        !has_spare_descriptor(plan->program_file))
        return -EACCES;
    RlImage *image = owns_image ? rl_image : rl_image_new(false);
    if (!image)
        return -ENOMEM;
    rl_image_claim(image);
    rl_exec_plan_set_previous_slot(plan, rl_slot_of(image));
    long result = replace_program(thread, &call, RL_IMAGE_RUNNING);
    if (!owns_image)
        image->state = RL_IMAGE_ENDED;
    return result;
}

static void plan_exec(Request *request, RlExecPlan *plan)
{
    const uint64_t tick = RL_SIGNAL_BIT(RL_TICK_SIGNAL);
    const char *path = rl_system_calls_real_path(request->path);
    RlHandover handover = {.session = rl_session_identifier(),
                           .name = path == request->path ? NULL : request->path};

    rl_limits_padding(handover.limit_padding);
    request->path = path;
    RL_SYSTEM(SYS_rt_sigprocmask, SIG_BLOCK, &tick, NULL, sizeof tick);
    rl_exec_plan(plan, request->directory, path, request->flags, request->argv,
                 request->environment, handover);
    RL_SYSTEM(SYS_rt_sigprocmask, SIG_UNBLOCK, &tick, NULL, sizeof tick);
}

long rl_exec(RlThread *thread, RlCall *call)
{
    Request request = read_request(call);
    RlExecPlan plan;

    if (!is_readable(request.path) || !are_readable(request.argv) ||
        !are_readable(request.environment))
        return -EFAULT;
    plan_exec(&request, &plan);
    if (thread->signals.pending && plan.error == EINTR)
        return RL_RESTART;
    /* Otherwise the kernel may know other formats, or have another error to give. */
    if (plan.error && plan.error != ENOEXEC && plan.error != ELIBBAD &&
        request.directory == AT_FDCWD)
        return -plan.error;

    long result = 0;
    thread->exec_memory = plan.memory;
    thread->exec_memory_bytes = plan.memory_bytes;
    if (!plan.error && !plan.notice)
        result = exec_runtime(thread, &plan);
    if (plan.program_file >= 0)
        RL_SYSTEM(SYS_close, plan.program_file);
    if (result != RL_RESTART) {
        RlNoticeKind why = plan.error ? RL_NOTICE_FOREIGN : plan.notice;

        result = exec_natively(thread, &request, why ? why : RL_NOTICE_CUT_OFF,
                               plan.error || result == -E2BIG);
    }
    thread->exec_memory = NULL;
    rl_exec_plan_free(&plan);
    return result;
}
