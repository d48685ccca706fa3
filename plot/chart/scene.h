/* scene.h: a chart after layout: paths, markers and texts at their places on the page, in the
 * order of painting. The back ends under plot/draw only copy these out. */
#pragma once

#include "plot/chart/chart.h"
#include "plot/chart/font.h"

typedef enum { RL_ITEM_PATH, RL_ITEM_MARKER, RL_ITEM_TEXT } RlItemKind;

/* What becomes of an item when the axes change, as in a zoom. */
typedef enum {
    RL_ROLE_SCALE,   /* grid, ticks and their labels: made anew */
    RL_ROLE_FRAME,   /* the axes and their titles: stay */
    RL_ROLE_CAPTION, /* title, legend and notes: stay */
    RL_ROLE_DATA,    /* stretches with the axes */
    RL_ROLE_PINNED,  /* keeps its size, and moves with its `pin` */
} RlRole;

typedef enum { RL_ALIGN_START, RL_ALIGN_MIDDLE, RL_ALIGN_END } RlAlign;

typedef struct {
    RlItemKind kind;
    RlRole role;
    RlXy pin;
    const char *layer;
    const RlSubject *subject; /* that it belongs to, or NULL */

    RlInk stroke, fill; /* a text has only a fill */
    double stroke_width;
    bool dashed;
    double fill_opacity;

    GArray *points; /* paths: RlXy; closed if it is filled */

    RlXy at; /* a marker's centre, or the point of a text's baseline that `align` names */
    RlShape shape;
    double radius;

    char *text;
    RlFont font;
    RlAlign align;
    RlXy along; /* the direction of writing, as a unit vector */
    RlExtent extent;
} RlItem;

enum { RL_DASH_LENGTH = 4, RL_DASH_GAP = 3 };

typedef struct {
    const RlChart *chart; /* borrowed */
    RlRectangle plot;     /* the area inside the axes */
    double full_radius;   /* of a mark whose share is 1; 0 if no share is known */
    GArray *x_ticks, *y_ticks;
    GArray *items; /* RlItem */
} RlScene;

/* Lays the chart out. No text lies over another or off the page: a label that has no place is
 * left out, and a curve's then becomes a note. */
RlScene *rl_scene_lay_out(const RlChart *chart);
void rl_scene_free(RlScene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlScene, rl_scene_free)

/* Between the units of the axes and the page. */
RlXy rl_scene_place(const RlScene *scene, RlXy value);
RlXy rl_scene_value(const RlScene *scene, RlXy place);

/* Of a subject's marks. Their area follows its share, down to a size that can still be seen. */
double rl_scene_radius(const RlScene *scene, const RlSubject *subject);

/* For the layout. `style` gives the fields that the other arguments do not. */
RlScene *rl_scene_new(const RlChart *chart);
void rl_scene_add_path(RlScene *scene, RlItem style, const RlXy *points, guint count);
void rl_scene_add_line(RlScene *scene, RlItem style, RlXy from, RlXy to);
void rl_scene_add_arrow(RlScene *scene, RlItem style, RlXy from, RlXy to);
/* A stem from `from` up to a short bar at `to`. */
void rl_scene_add_ceiling(RlScene *scene, RlItem style, RlXy from, RlXy to);
void rl_scene_add_mark(RlScene *scene, RlItem style, const RlMark *mark, RlXy at, double radius);
void rl_scene_add_text(RlScene *scene, RlItem style, RlXy at, const char *text);

/* Where a text item's baseline starts. */
RlXy rl_item_text_start(const RlItem *item);
