/* The runtime: the executable that the kernel really starts. It loads the measured program into
 * its own address space and runs it from a code cache. docs/architecture.md has the whole picture.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>

#include "measure/instrument/runtime/back_end.h"
#include "measure/instrument/runtime/dispatch.h"
#include "measure/instrument/runtime/exec_plan.h"
#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/limits.h"
#include "measure/instrument/runtime/loader.h"
#include "measure/instrument/runtime/member.h"
#include "measure/instrument/runtime/process.h"

static const Elf64_auxv_t *vector_after(char **environment)
{
    while (*environment)
        environment++;
    /* With differing real and effective users, the dynamic linker has closed up some variables. */
    while (!*environment)
        environment++;
    return (const Elf64_auxv_t *)environment;
}

static void take_program_name(const RlHandover *handover)
{
    char link[32] = "/proc/self/fd/";
    const char *base = handover->name;

    rl_put_number(link + strlen(link), handover->program_file, 10);
    if (rl_failed(RL_SYSTEM(SYS_readlinkat, AT_FDCWD, link, rl_program_path, RL_PATH_BYTES - 1)))
        memcpy(rl_program_path, base, RL_MIN(strlen(base) + 1, RL_PATH_BYTES - 1));
    for (const char *at = base; *at; at++)
        base = *at == '/' ? at + 1 : base;
    RL_SYSTEM(SYS_prctl, PR_SET_NAME, base);
}

static bool join_session(const RlHandover *handover)
{
    if (!rl_session_attach(handover->session))
        return false;
    /* First the new image, so that the collector never sees the process without one. */
    rl_image = rl_image_new(false);
    if (handover->previous_slot >= 0)
        ((RlImage *)rl_slot_memory(handover->previous_slot))->state = RL_IMAGE_ENDED;
    if (rl_image)
        rl_image_claim(rl_image);
    return rl_image != NULL;
}

/* Leaves the program all the memory that its limits allow. */
static _Noreturn void run_alone(const RlHandover *handover, char **argv, char **environment,
                                uint64_t mask)
{
    if (rl_session)
        rl_session_notify(RL_NOTICE_CUT_OFF, rl_program_path);
    if (rl_image)
        rl_image->state = RL_IMAGE_ENDED;
    rl_limits_remove_padding(true);
    RL_SYSTEM(SYS_fcntl, handover->program_file, F_SETFD, FD_CLOEXEC);
    RL_SYSTEM(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    RL_SYSTEM(SYS_execve, rl_program_path, argv, environment);
    RL_SYSTEM(SYS_execveat, handover->program_file, "", argv, environment, AT_EMPTY_PATH);
    rl_die("cannot start the program\n  fix: check that it runs without roofline");
}

int main(int argc, char **argv, char **environment)
{
    static RlProcess process = {.live_threads = 1};
    const Elf64_auxv_t *kernel_vector = vector_after(environment);
    uint64_t mask = rl_signals_block_all();
    RlHandover handover;

    (void)argc;
    if (!rl_exec_take_handover(environment, &handover))
        rl_die("this program is a part of roofline\n  fix: use 'roofline run -- PROGRAM'");
    take_program_name(&handover);
    rl_cpu_start(kernel_vector);
    process.pid = RL_SYSTEM(SYS_getpid);
    process.owns_image = true;
    rl_limits_inherit(&handover);

    /* The code cache before the program, so that it lies within reach; the quick tables after,
     * so that they keep clear of a program that is linked at a fixed address. */
    RlThread *thread = NULL;
    if (!join_session(&handover) || !rl_probes_start(rl_limits_table_scale()) ||
        !(thread = rl_thread_new(&process)) || !rl_code_start(rl_limits_table_scale()) ||
        !rl_limits_start())
        run_alone(&handover, argv, environment, mask);
    RlStart start =
        rl_load_program(handover.program_file, handover.name, argv, environment, kernel_vector);
    bool ready = rl_back_end_start();

    thread->signals.mask = mask;
    rl_signals_start(&process);
    rl_cpu_start_program(&thread->registers, start.entry, start.stack_pointer);
    if (!ready)
        rl_process_go_native(thread, RL_NOTICE_CUT_OFF);
    rl_member_describe(&rl_image->member, environment);
    rl_thread_begin(thread);
    /* It needs attention, so this moves to the thread's own stack and dispatches. */
    rl_cpu_resume(thread);
}
