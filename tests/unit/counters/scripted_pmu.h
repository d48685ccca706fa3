/* scripted_pmu.h: a made-up kernel behind rl_system, for the PMUs that no test machine has. */
#pragma once

#include "measure/counters/check.h"
#include "measure/counters/counters.h"
#include "tests/unit/testing.h"

enum { SCRIPTED_CHILD = 4242, SCRIPTED_SECOND_NS = 1000000000, SCRIPTED_MOST_AMOUNTS = 8 };

typedef struct {
    int counters;           /* a larger group fails to open */
    int free_counters;      /* a larger group opens, and never runs */
    int refusal;            /* the errno of every open */
    int paranoid;           /* as the kernel's setting, which scripted_paranoid writes too */
    double running_share;   /* of the time, for core events of the child */
    double efficient_share; /* of the time, on cpu_atom */
    uint64_t idle_per_ms;   /* what each socket-wide event counts by itself */
    bool reads_fail;
} Script;

extern Script script;

/* For cmocka_unit_test_setup_teardown. The machine starts with no PMU. */
int scripted_begin(void **state);
int scripted_end(void **state);
#define scripted_test(test) cmocka_unit_test_setup_teardown(test, scripted_begin, scripted_end)

/* Returns the whole path, which lasts until the end of the test. */
const char *scripted_file(const char *path, const char *text);
void scripted_paranoid(int level);
/* Also makes the core PMU. */
void scripted_x86(const char *vendor, int family, int model);
void scripted_arm(int implementer, int part, int sve_bytes);
enum { SCRIPTED_ATOM_TYPE = 10 };
void scripted_hybrid(void);
/* `files` are pairs of a path below the PMU's folder and its text, then NULL. */
void scripted_pmu(const char *name, int type, const char *const *files);

/* How often an event happens, on each instance of its PMU. */
typedef struct {
    uint32_t type;
    uint64_t config, count;
} Amount;

typedef struct {
    uint64_t ns;
    Amount amounts[SCRIPTED_MOST_AMOUNTS];
} Work;

/* Time passes for every event that is enabled. */
void scripted_do(const Work *work);

/* How many events of this type are open to count. */
int scripted_open_count(uint32_t type);

/* These write to the first CPU's ring. The sample is of the event with this type and config. */
void scripted_map_self(void);
void scripted_sample(uint32_t type, uint64_t config, const void *address, uint64_t period,
                     uint32_t thread, uint64_t time_ns);
void scripted_record(uint32_t type, const uint64_t *body, size_t words);

/* Counters for which every quantity that opens has passed its check. */
RlCounters *scripted_trusted_counters(char *const *event_names);
/* Stops attached counters, and makes a run of them. */
RlRun *scripted_finish(RlCounters *counters, double seconds);
/* Attaches without sampling, does the work, and finishes. */
RlRun *scripted_run(const Work *work);

/* Such as "flops.fp64.128 2*4c7;", for a plan of raw events in user mode. */
char *describe_formulas(const RlPmuPlan *plan);

void assert_said(const GPtrArray *lines, const char *part);
