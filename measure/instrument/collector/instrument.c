#include "measure/instrument/instrument.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "measure/instrument/collector/gaps.h"
#include "measure/instrument/collector/symbol_regions.h"
#include "measure/instrument/runtime/exec_plan.h"
#include "model/prefix.h"
#include "requirements.h"

enum { LONGEST_PAUSE_NS = 100000000, GRACE_NS = 100000000, GRACE_STEP_MICROSECONDS = 1000 };

static const double usual_clock_ghz = 3;

struct RlInstrument {
    RlCollection collection;
    double clock_ghz;
    char *runtime_path;
    GThread *thread;
    GMutex collecting; /* held while that thread changes the collection */
    _Atomic bool finishing;
};

static char *find_runtime(GError **error)
{
    g_autofree char *path = rl_prefix_path("libexec/roofline/roofline-runtime");
    const char *lacking = rl_processor_lacks();

    if (lacking) {
        rl_fail(error, RL_ERROR_UNSUPPORTED,
                "the instrument engine needs %s\n  fix: use '--engine counters' if 'roofline "
                "doctor' finds any",
                lacking);
        return NULL;
    }
    if (access(path, X_OK) != 0 || strlen(path) >= RL_PATH_BYTES) {
        rl_fail(error, RL_ERROR_UNSUPPORTED, "cannot run '%s': %s\n  fix: install roofline again",
                path, g_strerror(errno));
        return NULL;
    }
    return g_steal_pointer(&path);
}

RlInstrument *rl_instrument_new(const RlInstrumentOptions *options, GError **error)
{
    g_autoptr(RlInstrument) instrument = g_new0(RlInstrument, 1);
    RlCollection *collection = &instrument->collection;

    instrument->clock_ghz = options->clock_ghz > 0 ? options->clock_ghz : usual_clock_ghz;
    instrument->runtime_path = find_runtime(error);
    if (!instrument->runtime_path || !rl_collection_open(collection, options, error))
        return NULL;
    g_strlcpy(collection->segment.session->runtime_path, instrument->runtime_path, RL_PATH_BYTES);
    collection->segment.session->hooks_everywhere = options->region_symbols != NULL;
    g_strlcpy(collection->segment.session->regions.listener, options->listener ?: "",
              sizeof collection->segment.session->regions.listener);
    return g_steal_pointer(&instrument);
}

bool rl_instrument_available(GError **error)
{
    g_autoptr(RlInstrument) instrument = rl_instrument_new(&(RlInstrumentOptions){0}, error);

    return instrument != NULL;
}

static void stop_thread(RlInstrument *instrument)
{
    _Atomic uint32_t *doorbell = &instrument->collection.segment.session->doorbell;

    if (!instrument->thread)
        return;
    instrument->finishing = true;
    ++*doorbell;
    syscall(SYS_futex, doorbell, FUTEX_WAKE, 1);
    g_thread_join(g_steal_pointer(&instrument->thread));
}

void rl_instrument_free(RlInstrument *instrument)
{
    if (!instrument)
        return;
    RlCollection *collection = &instrument->collection;

    if (collection->segment.session)
        stop_thread(instrument);
    rl_collection_close(collection);
    g_free(instrument->runtime_path);
    g_free(instrument);
}

RlLaunch *rl_instrument_hold(RlInstrument *instrument, const char *path, char *const *argv,
                             bool *runs_natively, GError **error)
{
    RlHandover handover = {.session = instrument->collection.segment.identifier,
                           .previous_slot = -1};
    RlExecPlan plan;
    RlLaunch *launch = NULL;

    rl_exec_plan(&plan, AT_FDCWD, path, 0, argv, environ, handover);
    if (plan.error == ENOEXEC) {
        /* As shells and execvp do with a script that has no #! line. */
        g_autoptr(GPtrArray) words = g_ptr_array_new();

        g_ptr_array_add(words, "/bin/sh");
        g_ptr_array_add(words, (char *)path);
        while (*argv)
            g_ptr_array_add(words, *++argv);
        rl_exec_plan(&plan, AT_FDCWD, "/bin/sh", 0, (char **)words->pdata, environ, handover);
    }
    *runs_natively = plan.notice != RL_NOTICE_NONE && plan.notice != RL_NOTICE_FOREIGN;
    if (plan.error)
        rl_launch_explain(path, plan.error, error);
    else if (plan.notice)
        rl_gaps_refuse(path, plan.notice, error);
    else
        launch = rl_launch_hold(instrument->runtime_path, plan.argv, plan.environment, error);
    if (plan.program_file >= 0)
        close(plan.program_file);
    rl_exec_plan_free(&plan);
    return launch;
}

static void *collect_while_running(void *data)
{
    RlInstrument *instrument = data;
    RlCollection *collection = &instrument->collection;
    RlSession *session = collection->segment.session;

    for (uint32_t rung = session->doorbell; !instrument->finishing; rung = session->doorbell) {
        g_mutex_lock(&instrument->collecting);
        rl_collect(collection, false);
        uint64_t now_ns = rl_now_ns();
        session->heartbeat_ns = now_ns;
        uint64_t next_ns =
            rl_scheduler_step(&collection->scheduler, now_ns, collection->resident_bytes_now);
        struct timespec pause = {.tv_nsec = MIN(next_ns - now_ns, LONGEST_PAUSE_NS)};

        g_mutex_unlock(&instrument->collecting);
        syscall(SYS_futex, &session->doorbell, FUTEX_WAIT, rung, &pause);
    }
    return NULL;
}

void rl_instrument_start(RlInstrument *instrument)
{
    RlSegment *segment = &instrument->collection.segment;

    segment->session->heartbeat_ns = segment->session->start_ns = segment->start_ns = rl_now_ns();
    segment->start_cycle = rl_cycles();
    rl_scheduler_start(&instrument->collection.scheduler, segment);
    instrument->thread = g_thread_new("collector", collect_while_running, instrument);
}

pid_t rl_instrument_fork(RlInstrument *instrument)
{
    g_mutex_lock(&instrument->collecting);
    pid_t child = fork();
    g_mutex_unlock(&instrument->collecting);
    return child;
}

void rl_instrument_fill_so_far(RlInstrument *instrument, RlRun *run)
{
    rl_collect_sleepers(&instrument->collection);
    rl_results_fill(&instrument->collection, instrument->clock_ghz, run);
    rl_gaps_report(&instrument->collection, 0, &(RlOutcome){0}, run);
}

void rl_instrument_finish(RlInstrument *instrument, const RlOutcome *outcome, RlRun *run)
{
    RlCollection *collection = &instrument->collection;

    /* Helpers often end just after the program that started them. */
    stop_thread(instrument);
    for (uint64_t end_ns = rl_now_ns() + GRACE_NS;
         rl_running_images(collection) && rl_now_ns() < end_ns;)
        g_usleep(GRACE_STEP_MICROSECONDS);
    int still_running = rl_running_images(collection);
    rl_collect(collection, true);
    collection->segment.session->closed = true;

    rl_results_fill(collection, instrument->clock_ghz, run);
    rl_gaps_report(collection, still_running, outcome, run);
    rl_symbol_regions_report(collection, run);
    if (collection->resident_bytes > 0)
        run->resident_bytes = (RlCount){RL_ORIGIN_SAMPLED, (int64_t)collection->resident_bytes};
    if (collection->segment.exact)
        rl_run_say(run->notes,
                   "every access went through a model of the caches, so times are not known");
    else if (collection->scheduler.outcomes->len)
        rl_run_say(run->notes,
                   "bytes below L1 come from a model of 1 in %u cache sets, for %.0f%% of the run",
                   1U << collection->segment.hierarchy.sampling_shift,
                   ceil(100 * rl_scheduler_traced_share(&collection->scheduler)));
}
