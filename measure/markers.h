/* markers.h: the limits of regions, and the messages by which markers reach the counters engine.
 *
 * RL_MARKERS_VARIABLE names an abstract Unix socket for sequenced packets. A marker connects, sends
 * an RlMarkerHeader and the name in one packet, waits for an RlMarkerAnswer in one byte, and
 * closes. The files under include/ are compiled into users' programs, so this must never change.
 * Free of GLib. */
#pragma once

#include <stdint.h>

#define RL_MARKERS_VARIABLE "ROOFLINE_MARKERS"

enum {
    RL_MAX_REGION_NAMES = 4096,
    RL_MAX_REGION_NAME_BYTES = 4095,
    RL_MAX_OPEN_REGIONS = 64,
    RL_MAX_REENTRIES = 1024, /* of open regions under others; deeper ones blur `self` */
    RL_MAX_CONTEXTS = 16384, /* ways to nest them */
};

typedef enum { RL_MARKER_BEGINS = 1, RL_MARKER_ENDS } RlMarkerKind;
typedef enum { RL_MARKER_TAKEN = 1, RL_MARKER_DECLINED } RlMarkerAnswer;

typedef struct {
    int32_t kind, thread;
} RlMarkerHeader;
