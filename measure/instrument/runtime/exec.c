/* Exec: the next program gets a runtime of its own, or runs natively with a notice. */
#include <errno.h>
#include <fcntl.h>

#include "measure/instrument/runtime/exec_plan.h"
#include "measure/instrument/runtime/image.h"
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

static bool is_readable(const void *address)
{
    char byte;

    return rl_cpu_copy(&byte, address, 1);
}

/* Makes the counts whole, then makes the call as the program would. Returns only if it fails. */
static long replace_program(RlThread *thread, const RlCall *call)
{
    const RlProcess *process = thread->process;

    rl_process_stop_others(thread);
    rl_sampler_stop_timer(thread);
    /* After vfork nothing else will hand the sheet in, since the parent's image goes on. */
    if (process->owns_image)
        rl_image->state = RL_IMAGE_SETTLED;
    else
        rl_thread_seal(thread);

    RlCall mask = {SYS_rt_sigprocmask,
                   {SIG_SETMASK, (long)&thread->signals.mask, 0, sizeof(uint64_t)}};
    rl_cpu_call_system(&mask, &thread->signals.pending);
    long result = rl_cpu_call_system(call, &thread->signals.pending);

    rl_signals_apply_mask(thread);
    if (process->owns_image)
        rl_image->state = RL_IMAGE_RUNNING;
    rl_process_release_others(thread);
    if (!thread->sheet)
        rl_sheets_open(thread);
    rl_sampler_start_timer(thread);
    return result;
}

static long exec_natively(RlThread *thread, const Request *request, RlNoticeKind why)
{
    RlCall call = {SYS_execveat,
                   {request->directory, (long)request->path, (long)request->argv,
                    (long)request->environment, request->flags}};
    RlNotice *notice = rl_session_notify(why, request->path);
    long result = replace_program(thread, &call);

    if (notice)
        notice->kind = RL_NOTICE_NONE;
    return result;
}

long rl_exec(RlThread *thread, RlCall *call)
{
    Request request = read_request(call);
    RlHandover handover = {.session = rl_session_identifier(),
                           .previous_slot =
                               thread->process->owns_image ? rl_slot_of(rl_image) : -1};
    RlExecPlan plan;

    if (!is_readable(request.path) || (request.argv && !is_readable(request.argv)) ||
        (request.environment && !is_readable(request.environment)))
        return -EFAULT;
    const char *path = rl_system_calls_real_path(request.path);
    handover.name = path == request.path ? NULL : request.path;
    request.path = path;
    rl_exec_plan(&plan, request.directory, path, request.flags, request.argv, request.environment,
                 handover);
    /* The kernel may know other formats, or have another error to give. */
    if (plan.error && plan.error != ENOEXEC && plan.error != ELIBBAD)
        return -plan.error;

    long result;
    thread->exec_memory = plan.memory;
    thread->exec_memory_bytes = plan.memory_bytes;
    if (plan.error || plan.notice || !rl_session_is_reachable()) {
        if (plan.program_file >= 0)
            RL_SYSTEM(SYS_close, plan.program_file);
        result = exec_natively(thread, &request,
                               plan.error    ? RL_NOTICE_FOREIGN
                               : plan.notice ? plan.notice
                                             : RL_NOTICE_CUT_OFF);
    } else {
        RlCall runtime = {
            SYS_execve, {(long)rl_session->runtime_path, (long)plan.argv, (long)plan.environment}};

        result = replace_program(thread, &runtime);
        RL_SYSTEM(SYS_close, plan.program_file);
    }
    thread->exec_memory = NULL;
    rl_exec_plan_free(&plan);
    return result;
}
