#include "plot/chart/geometry.h"

#include <math.h>

double rl_xy_distance(RlXy from, RlXy to)
{
    return hypot(to.x - from.x, to.y - from.y);
}

RlXy rl_xy_direction(RlXy from, RlXy to)
{
    double length = rl_xy_distance(from, to);

    return length > 0 ? (RlXy){(to.x - from.x) / length, (to.y - from.y) / length} : (RlXy){1, 0};
}

RlBox rl_box_upright(RlXy centre, double width, double height)
{
    return (RlBox){centre, {1, 0}, width / 2, height / 2};
}

RlBox rl_box_of_segment(RlXy from, RlXy to, double thickness)
{
    return (RlBox){{(from.x + to.x) / 2, (from.y + to.y) / 2},
                   rl_xy_direction(from, to),
                   rl_xy_distance(from, to) / 2,
                   thickness / 2};
}

void rl_box_corners(const RlBox *box, RlXy corners[4])
{
    static const RlXy signs[4] = {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}};

    for (int i = 0; i < 4; i++)
        corners[i] = rl_xy_step(rl_xy_step(box->centre, box->along, signs[i].x * box->half_width),
                                rl_xy_across(box->along), signs[i].y * box->half_height);
}

static double dot(RlXy one, RlXy other)
{
    return one.x * other.x + one.y * other.y;
}

/* Half the length of the box's shadow on a line in this direction. */
static double reach(const RlBox *box, RlXy direction)
{
    return box->half_width * fabs(dot(box->along, direction)) +
           box->half_height * fabs(dot(rl_xy_across(box->along), direction));
}

/* Two convex shapes are apart exactly if their shadows are, on the normal of one of their sides. */
bool rl_box_overlaps(const RlBox *one, const RlBox *other)
{
    RlXy between = {other->centre.x - one->centre.x, other->centre.y - one->centre.y};
    RlXy normals[] = {rl_xy_across(one->along), one->along, rl_xy_across(other->along),
                      other->along};

    for (int i = 0; i < 4; i++)
        if (fabs(dot(between, normals[i])) >= reach(one, normals[i]) + reach(other, normals[i]))
            return false;
    return true;
}

RlRectangle rl_box_bounds(const RlBox *box)
{
    double x = reach(box, (RlXy){1, 0});
    double y = reach(box, (RlXy){0, 1});

    return (RlRectangle){box->centre.x - x, box->centre.y - y, box->centre.x + x,
                         box->centre.y + y};
}

bool rl_box_inside(const RlBox *box, const RlRectangle *area)
{
    RlRectangle bounds = rl_box_bounds(box);

    return bounds.left >= area->left && bounds.right <= area->right && bounds.top >= area->top &&
           bounds.bottom <= area->bottom;
}
