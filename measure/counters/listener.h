/* listener.h: the socket that markers write to (see measure/markers.h), and the thread that
 * answers. A marker's thread stands still until it has its answer. Only this user's processes are
 * heard. */
#pragma once

#include <sys/types.h>

#include "measure/markers.h"
#include "model/error.h"

typedef struct RlListener RlListener;

typedef struct {
    RlMarkerKind kind;
    pid_t process, thread;
    const char *name; /* one byte over the limit if it was longer */
} RlMarker;

typedef RlMarkerAnswer RlMarkerHandler(const RlMarker *marker, void *data);

RlListener *rl_listener_new(GError **error);
/* For RL_MARKERS_VARIABLE. */
const char *rl_listener_address(const RlListener *listener);
/* `handle` is called from one thread of ours, until the listener is freed. */
void rl_listener_start(RlListener *listener, RlMarkerHandler *handle, void *data);
void rl_listener_free(RlListener *listener);
