/* obstacle.h: why something cannot be counted, in a user's terms, and what to do about it. */
#pragma once

#include "measure/counters/system.h"

/* Both are literals or interned. With a NULL `cause`, nothing is in the way. */
typedef struct {
    const char *cause, *fix;
} RlObstacle;

RlObstacle rl_obstacle(const char *fix, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The kernel refused `event` with this errno. */
RlObstacle rl_obstacle_of_event(int number, const char *event, bool socket_wide);

/* The kernel refused, with this errno, the one event that every core PMU has. */
RlObstacle rl_obstacle_of_core(int number, const GPtrArray *pmus);

/* That the NMI watchdog holds a counter, if it does. */
RlObstacle rl_obstacle_of_watchdog(void);

/* A formatted string that lasts as long as the process, as a figure's note must. */
const char *rl_interned(const char *format, ...) G_GNUC_PRINTF(1, 2);
