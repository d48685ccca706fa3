/* measurement.h: one command under the engines that were asked for.
 * In order: new, prepare, start, await, fill. */
#pragma once

#include <sys/types.h>

#include "measure/launch.h"
#include "measure/ranks/job.h"
#include "model/run.h"

typedef struct {
    char *machine, *engine;
    char **event_names, **region_symbols;
    gboolean exact_traffic;
} RlMeasurementOptions;

typedef struct RlMeasurement RlMeasurement;

/* Checks the options. Borrows its arguments. */
RlMeasurement *rl_measurement_new(const RlMeasurementOptions *options, const RlJob *job,
                                  char **command, GError **error);
void rl_measurement_free(RlMeasurement *measurement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlMeasurement, rl_measurement_free)

/* Finds the roofs, and forks and holds the program at `path`. No thread may have been started. */
bool rl_measurement_prepare(RlMeasurement *measurement, const char *path, GError **error);
void rl_measurement_start(RlMeasurement *measurement);
/* Lets the program run, and waits for its end. */
bool rl_measurement_await(RlMeasurement *measurement, GError **error);
/* The run stays the measurement's. */
RlRun *rl_measurement_fill(RlMeasurement *measurement);

/* Forks, between start and fill. The child gets a partial run in `so_far`; it must end with _exit.
 */
pid_t rl_measurement_fork(RlMeasurement *measurement, RlRun **so_far);
