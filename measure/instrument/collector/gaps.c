#include "measure/instrument/collector/gaps.h"

#include <signal.h>

static const double least_crowded_share = 0.25, least_crowding_ns = 100e6;

static const struct {
    const char *cause, *fix;
} notices[RL_NOTICE_COUNT] = {
    [RL_NOTICE_FOREIGN] = {"it is a 32-bit program, or one for another processor",
                           "build it as a 64-bit program for this machine"},
    [RL_NOTICE_PRIVILEGED] = {"it gains privileges when it starts",
                              "measure a copy of it, which has none"},
    [RL_NOTICE_UNREADABLE] = {"it may be executed but not read",
                              "make it readable with 'chmod +r'"},
    [RL_NOTICE_CUT_OFF] = {"its user, namespace or limits kept it from roofline's shared memory",
                           "put 'roofline run' after the command that changes those"},
    [RL_NOTICE_UNSUPPORTED] = {"it went on natively from an instruction that cannot be translated"},
    [RL_NOTICE_EXHAUSTED] =
        {"it went on natively once it had more code, threads or processes than the limits allow"},
    [RL_NOTICE_CONFINED] =
        {"it went on natively once it restricted its own system calls or asked to be debugged"},
};

bool rl_gaps_refuse(const char *path, RlNoticeKind kind, GError **error)
{
    return rl_fail(error, RL_ERROR_CANNOT_EXECUTE, "cannot measure '%s': %s\n  fix: %s", path,
                   notices[kind].cause, notices[kind].fix);
}

/* Rates are per second of wall time, so they suffer when something else has the processors. */
static void report_crowding(const RlCollection *collection, RlRun *run)
{
    double ready_ns = 0, running_ns = 0;

    for (guint i = 0; i < collection->moments->len; i++) {
        const RlMoment *moment = &g_array_index(collection->moments, RlMoment, i);

        ready_ns += moment->wall_ns - moment->waiting_ns - moment->overhead_ns;
        running_ns += moment->user_ns + moment->system_ns;
    }
    double lost_ns = ready_ns - running_ns;
    bool fills_machine = run->program->thread_seconds.value >
                         0.8 * g_get_num_processors() * run->program->seconds.value;
    if (RL_KNOWN(run->program->seconds) && !fills_machine && lost_ns > least_crowding_ns &&
        lost_ns > least_crowded_share * ready_ns)
        rl_run_say(
            run->warnings,
            "its threads were stopped or waited for a processor %.0f%% of the time, so its rates "
            "are lower than "
            "the code allows\n"
            "  fix: stop other work on this machine, or give each thread a processor of its own",
            100 * lost_ns / ready_ns);
}

static bool is_limited(int resource)
{
    struct rlimit limit;

    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

void rl_gaps_report(const RlCollection *collection, int still_running, const RlOutcome *outcome,
                    RlRun *run)
{
    const RlSession *session = collection->segment.session;

    for (const RlNotice *notice = session->notices; notice < session->notices + RL_MAX_NOTICES;
         notice++) {
        uint32_t kind = notice->kind;

        if (notice->runs && kind != RL_NOTICE_NONE && kind < RL_NOTICE_COUNT) {
            rl_run_say(run->unmeasured, "%.*s: %s", (int)sizeof notice->program, notice->program,
                       notices[kind].cause);
            run->partial |= !notices[kind].fix;
        }
    }
    if (session->unlisted.runs) {
        rl_run_say(run->unmeasured, "%u more runs of other programs", session->unlisted.runs);
        run->partial = true;
    }
    if (outcome->signal == SIGKILL)
        rl_run_say(run->warnings,
                   "the program was killed, so up to 2 ms of each thread's last work is missing");
    else if (collection->killed)
        rl_run_say(run->warnings,
                   "%d of its processes were killed, so up to 2 ms of their threads' last work is "
                   "missing",
                   collection->killed);
    if (still_running)
        rl_run_say(run->warnings,
                   "%d of its processes were killed or still ran when the command ended, so their "
                   "last work is missing"
                   "\n  fix: make the command wait for them",
                   still_running);

    report_crowding(collection, run);
    if (outcome->exit_status && (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)))
        rl_run_say(run->warnings,
                   "roofline took up to half of the memory that 'ulimit -v' or '-d' allows\n"
                   "  fix: if the command ran out, set the limit inside it, as in "
                   "\"roofline run -- sh -c 'ulimit -v N; ./app'\"");

    /* Counts that were cut short need not add up. */
    bool cut_short = still_running || collection->killed;
    if (collection->damaged || (collection->inconsistent && !cut_short))
        rl_run_say(run->warnings,
                   "some counts were overwritten, so the figures cannot be trusted\n"
                   "  fix: look for stray writes in the program with a memory checker");
    run->partial |= cut_short || collection->damaged || collection->inconsistent;
}
