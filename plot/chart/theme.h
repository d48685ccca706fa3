/* theme.h: the colours and marker shapes of every chart. Colour never carries a meaning alone:
 * each series also has a shape or a label, so a chart survives colour blindness and grey print. */
#pragma once

#include <stdint.h>

#include "plot/chart/geometry.h"

enum { RL_SERIES_COUNT = 8 };

typedef enum {
    RL_INK_NONE,
    RL_INK_PAPER,
    RL_INK_TEXT,
    RL_INK_MUTED,
    RL_INK_AXIS,
    RL_INK_GRID,
    RL_INK_SHADE,
    RL_INK_ALERT,
    RL_INK_SERIES, /* the first of RL_SERIES_COUNT; the first four are the memory levels' */
    RL_INK_COUNT = RL_INK_SERIES + RL_SERIES_COUNT
} RlInk;

extern const char *const rl_ink_names[RL_INK_COUNT];
uint32_t rl_ink_rgb(RlInk ink, bool dark);

/* In the order of the memory levels. */
typedef enum { RL_SHAPE_TRIANGLE, RL_SHAPE_DIAMOND, RL_SHAPE_SQUARE, RL_SHAPE_CIRCLE } RlShape;

/* The corners, around (0, 0), of the shape that has the area of a circle of this radius.
 * Returns how many there are: 0 for the circle itself. */
int rl_shape_corners(RlShape shape, double radius, RlXy corners[4]);
/* How far the shape extends from its centre. */
double rl_shape_reach(RlShape shape, double radius);
