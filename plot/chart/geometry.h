/* geometry.h: points, and boxes that may be turned. On a page, y grows downwards. */
#pragma once

#include <stdbool.h>

typedef struct {
    double x, y;
} RlXy;

typedef struct {
    double left, top, right, bottom;
} RlRectangle;

typedef struct {
    RlXy centre;
    RlXy along; /* unit vector in the direction of the width */
    double half_width, half_height;
} RlBox;

static inline RlXy rl_xy_step(RlXy from, RlXy direction, double distance)
{
    return (RlXy){from.x + direction.x * distance, from.y + direction.y * distance};
}

/* A quarter turn clockwise on the page: from the direction of a text to that of its next line. */
static inline RlXy rl_xy_across(RlXy along)
{
    return (RlXy){-along.y, along.x};
}

double rl_xy_distance(RlXy from, RlXy to);
/* The unit vector; to the right if the points are the same. */
RlXy rl_xy_direction(RlXy from, RlXy to);

RlBox rl_box_upright(RlXy centre, double width, double height);
RlBox rl_box_of_segment(RlXy from, RlXy to, double thickness);
void rl_box_corners(const RlBox *box, RlXy corners[4]);
/* The smallest upright rectangle that holds it. */
RlRectangle rl_box_bounds(const RlBox *box);
bool rl_box_overlaps(const RlBox *one, const RlBox *other);
bool rl_box_inside(const RlBox *box, const RlRectangle *area);
