/* chart.h: what a log-log chart shows, in the units of its axes and before any layout.
 * A chart owns its strings, which are printable UTF-8. Everything in it lies within its axes. */
#pragma once

#include "model/scope.h"
#include "plot/chart/axis.h"
#include "plot/chart/theme.h"

/* Sizes are in CSS pixels, 96 to the inch. */
enum {
    RL_CHART_WIDTH = 800,
    RL_CHART_HEIGHT = 540,
    RL_CHART_MIN_WIDTH = 320,
    RL_CHART_MIN_HEIGHT = 240,
    RL_CHART_MAX_SIDE = 4000,
};

typedef struct {
    GArray *points; /* RlXy */
    RlInk ink;
    double width;
    bool dashed;
    bool minor;        /* labelled after the subjects */
    bool shaded;       /* the area below it and to its right */
    char *label;       /* written along a straight curve; may be NULL */
    double label_at;   /* where the label would like to be: 0 at the start, 1 at the end */
    const char *layer; /* what a page can hide it with; a literal, or NULL */
} RlCurve;

typedef struct {
    RlXy at;
    RlShape shape;
    RlInk ink;
    bool hollow;
    const char *layer;
} RlMark;

/* One labelled thing: a scope with a mark for each memory level, or a ridge point. */
typedef struct {
    char *name;           /* may be NULL for a landmark */
    char *detail;         /* a second line, shown where there is room; may be NULL */
    const RlScope *scope; /* borrowed; may be NULL */
    bool landmark;        /* such as a ridge point: small, and labelled only where there is room */
    double share;         /* of the time: the area of its marks. NAN if unknown */
    RlMark marks[RL_LEVEL_COUNT];
    int mark_count;
    int main;       /* the mark that stands for it */
    bool arrow;     /* from the first mark to the second; otherwise a line joins them all */
    double ceiling; /* a height to mark above the main mark, or NAN */
    bool flagged;   /* its figures are in doubt */
} RlSubject;

typedef enum { RL_KEY_MARK, RL_KEY_LINE, RL_KEY_CEILING, RL_KEY_ARROW, RL_KEY_TEXT } RlKeyKind;

/* One entry of the legend. */
typedef struct {
    RlKeyKind kind;
    RlMark mark;
    char *text;
} RlKey;

typedef struct {
    double width, height; /* of the layout */
    double scale;         /* of a picture file, against the layout */
    bool dark;
    char *title, *subtitle; /* either may be NULL */
    RlAxis x, y;
    GArray *curves;   /* RlCurve; the first get the best places for their labels */
    GArray *subjects; /* RlSubject; likewise */
    GArray *keys;     /* RlKey */
    GPtrArray *notes; /* strings, set below the chart */
} RlChart;

RlChart *rl_chart_new(void);
void rl_chart_free(RlChart *chart);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RlChart, rl_chart_free)

/* Takes the curve's label, and copies the points. */
void rl_chart_add_curve(RlChart *chart, RlCurve curve, const RlXy *points, guint count);
void rl_chart_add_key(RlChart *chart, RlKeyKind kind, RlMark mark, const char *text);
void rl_chart_add_note(RlChart *chart, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The mark of a memory level. */
RlMark rl_mark_of_level(RlLevel level, RlXy at);
