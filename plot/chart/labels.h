/* labels.h: finds each curve and subject of a scene a place for its label.
 *
 * Labels are placed one at a time, each at the cheapest of a few hundred candidates. Covering
 * another label or leaving the axes is forbidden. Covering a marker is dear, crossing a line less
 * so, and distance from the thing named costs a little. */
#pragma once

#include "plot/chart/scene.h"

/* The scene holds its paths and markers already. Appends to `homeless` the labels of the curves
 * that found no place; they are borrowed from the chart. */
void rl_labels_place(RlScene *scene, GPtrArray *homeless);
