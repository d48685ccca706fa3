#include "plot/chart/labels.h"

#include <math.h>
#include <string.h>

enum {
    MOST_LABELS = 24,
    INSISTENT_LABELS = 8, /* these are shown even where they hide markers */
    MOST_DETAILED = 6,    /* with more scopes than this, labels have one line */
};

/* Costs, in pixels of distance. */
enum {
    THIN_LINE_COST = 30,
    THICK_LINE_COST = 60,
    COVERING_COST = 240,
    AMBIGUITY_COST = 30,
    LANDMARK_BUDGET = 20,
    MINOR_BUDGET = 58, /* for labels that do not insist */
};

static const RlFont curve_font = {10.5};
static const RlFont name_font = {11};
static const RlFont detail_font = {9.5};
static const double padding = 1.5;
static const double leader_weight = 0.12; /* a hairline hides little of what it crosses */

typedef struct {
    RlRectangle bounds; /* rules most obstacles out cheaply */
    RlBox box;
    double cost; /* of covering it; INFINITY for a label */
    const RlSubject *owner;
} Obstacle;

typedef struct {
    RlScene *scene;
    RlRectangle area;
    GArray *obstacles;
} Placer;

typedef struct {
    double cost;
    RlBox box;
    bool covers; /* something, so that it needs a backing */
    RlXy pin;
    RlAlign align;
    bool has_leader;
    RlXy leader[2];
} Candidate;

static void add_obstacle(Placer *placer, RlBox box, double cost, const RlSubject *owner)
{
    Obstacle obstacle = {rl_box_bounds(&box), box, cost, owner};

    /* Labels come first, since meeting one ends a search. */
    g_array_insert_val(placer->obstacles, isinf(cost) ? 0 : placer->obstacles->len, obstacle);
}

static double line_cost(double width)
{
    return width > 1 ? THICK_LINE_COST : THIN_LINE_COST;
}

static void collect_obstacles(Placer *placer)
{
    for (guint i = 0; i < placer->scene->items->len; i++) {
        const RlItem *item = &g_array_index(placer->scene->items, RlItem, i);

        if (item->role != RL_ROLE_DATA && item->role != RL_ROLE_PINNED)
            continue;
        if (item->kind == RL_ITEM_MARKER) {
            double side = 2 * rl_shape_reach(item->shape, item->radius);

            add_obstacle(placer, rl_box_upright(item->at, side, side),
                         item->subject->landmark ? THIN_LINE_COST : COVERING_COST, item->subject);
        } else if (item->stroke != RL_INK_NONE) {
            const RlXy *points = &g_array_index(item->points, RlXy, 0);

            for (guint k = 1; k < item->points->len; k++)
                add_obstacle(placer,
                             rl_box_of_segment(points[k - 1], points[k], item->stroke_width),
                             line_cost(item->stroke_width), item->subject);
        }
    }
}

static bool meets(const Obstacle *obstacle, const RlBox *box, const RlRectangle *bounds)
{
    return (bounds->left < obstacle->bounds.right) & (bounds->right > obstacle->bounds.left) &
               (bounds->top < obstacle->bounds.bottom) & (bounds->bottom > obstacle->bounds.top) &&
           rl_box_overlaps(box, &obstacle->box);
}

/* Gives up, with some larger result, once the cost reaches `limit`. */
static double covering_cost(const GArray *obstacles, const RlBox *box, double limit)
{
    RlRectangle bounds = rl_box_bounds(box);
    double cost = 0;

    for (guint i = 0; i < obstacles->len && cost < limit; i++) {
        const Obstacle *obstacle = &g_array_index(obstacles, Obstacle, i);

        if (meets(obstacle, box, &bounds))
            cost += obstacle->cost;
    }
    return cost;
}

/* Adds what the candidate covers to its cost. Returns whether it still beats `best`. */
static bool weigh(const Placer *placer, Candidate *candidate, const Candidate *best)
{
    if (candidate->cost >= best->cost || !rl_box_inside(&candidate->box, &placer->area))
        return false;

    double covering =
        covering_cost(placer->obstacles, &candidate->box, best->cost - candidate->cost);
    candidate->covers = covering > 0;
    candidate->cost += covering;
    return candidate->cost < best->cost;
}

/* Claims the candidate's place, and draws what goes under its text. */
static void occupy(Placer *placer, const Candidate *place, RlItem style)
{
    add_obstacle(placer, place->box, INFINITY, NULL);
    if (place->covers) {
        RlItem backing = style;
        RlXy corners[4];

        backing.fill = RL_INK_PAPER;
        backing.fill_opacity = 0.88;
        rl_box_corners(&place->box, corners);
        rl_scene_add_path(placer->scene, backing, corners, 4);
    }
    if (place->has_leader) {
        style.stroke = RL_INK_MUTED;
        style.stroke_width = 0.6;
        rl_scene_add_line(placer->scene, style, place->leader[0], place->leader[1]);
        add_obstacle(placer, rl_box_of_segment(place->leader[0], place->leader[1], 1),
                     COVERING_COST, NULL);
    }
}

/* `depth` is that of the baseline below the top of the place. */
static void write_line(Placer *placer, const Candidate *place, RlItem style, double depth,
                       const char *text)
{
    const RlBox *box = &place->box;
    RlXy at =
        rl_xy_step(box->centre, box->along, ((int)place->align - 1) * (box->half_width - padding));

    style.align = place->align;
    style.along = box->along;
    rl_scene_add_text(placer->scene, style,
                      rl_xy_step(at, rl_xy_across(box->along), padding + depth - box->half_height),
                      text);
}

static bool label_curve(Placer *placer, const RlCurve *curve, const char *label)
{
    /* Above the line, below it, or on it. */
    static const struct {
        double side, cost;
    } sides[] = {{-1, 0}, {1, 26}, {0, 14}};
    enum { STEPS = 40 };
    RlXy from = rl_scene_place(placer->scene, g_array_index(curve->points, RlXy, 0));
    RlXy to = rl_scene_place(placer->scene, g_array_index(curve->points, RlXy, 1));
    RlExtent extent = rl_font_measure(curve_font, label);
    RlBox box = {.along = rl_xy_direction(from, to),
                 .half_width = extent.width / 2 + padding,
                 .half_height = (extent.ascent + extent.descent) / 2 + padding};
    double slack = rl_xy_distance(from, to) - 2 * box.half_width - 8;
    Candidate best = {.cost = COVERING_COST};

    for (size_t side = 0; side < G_N_ELEMENTS(sides) && slack >= 0; side++) {
        for (int step = 0; step <= STEPS; step++) {
            double share = (double)step / STEPS;
            Candidate candidate = {
                .cost = sides[side].cost + 20 * fabs(share - curve->label_at),
                .pin = rl_xy_step(from, box.along, 4 + box.half_width + share * slack),
                .align = RL_ALIGN_MIDDLE};

            box.centre = rl_xy_step(candidate.pin, rl_xy_across(box.along),
                                    sides[side].side * (box.half_height + curve->width / 2 +
                                                        (curve->minor ? 0.1 : 1.6)));
            candidate.box = box;
            /* Its own line, which it is about to be charged for, is no obstacle. */
            if (sides[side].side == 0 && !curve->minor && box.along.y != 0)
                candidate.cost -= line_cost(curve->width);
            if (weigh(placer, &candidate, &best))
                best = candidate;
        }
    }
    if (best.cost >= COVERING_COST)
        return false;

    RlItem style = {.role = RL_ROLE_PINNED, .pin = best.pin, .layer = curve->layer};
    occupy(placer, &best, style);
    style.font = curve_font;
    style.fill = curve->ink == RL_INK_AXIS ? RL_INK_MUTED : curve->ink;
    write_line(placer, &best, style, extent.ascent, label);
    return true;
}

static void label_curves(Placer *placer, bool minor, GPtrArray *homeless)
{
    const GArray *curves = placer->scene->chart->curves;

    for (guint i = 0; i < curves->len; i++) {
        const RlCurve *curve = &g_array_index(curves, RlCurve, i);

        if (curve->minor != minor || !curve->label || label_curve(placer, curve, curve->label))
            continue;

        /* Its first word is enough to find it in the note. */
        g_autofree char *word = g_strndup(curve->label, strcspn(curve->label, " "));
        label_curve(placer, curve, word);
        g_ptr_array_add(homeless, curve->label);
    }
}

/* Whether a label without a leader could be taken for another subject's. */
static bool is_ambiguous(const Placer *placer, const RlSubject *subject, RlBox box)
{
    box.half_width += 5;
    box.half_height += 5;

    RlRectangle bounds = rl_box_bounds(&box);
    for (guint i = 0; i < placer->obstacles->len; i++) {
        const Obstacle *obstacle = &g_array_index(placer->obstacles, Obstacle, i);

        if (obstacle->owner && obstacle->owner != subject && !obstacle->owner->landmark &&
            meets(obstacle, &box, &bounds))
            return true;
    }
    return false;
}

/* A label of this size, whose nearest side or corner is `gap` from the mark in `direction`. */
static Candidate beside(RlXy mark, double reach, RlXy direction, double gap, RlXy size)
{
    RlXy touch = rl_xy_step(mark, direction, reach + gap);
    double horizontal = fabs(direction.x) < 0.1 ? 0 : copysign(1, direction.x);
    double vertical = fabs(direction.y) < 0.5 ? 0 : copysign(1, direction.y);
    RlXy centre = {touch.x + horizontal * size.x / 2, touch.y + vertical * size.y / 2};

    return (Candidate){
        .cost = gap + (horizontal && vertical ? 5 : 0) + (vertical ? 2 : 0) - horizontal + 1,
        .box = rl_box_upright(centre, size.x, size.y),
        .pin = mark,
        .align = (RlAlign)(1 - horizontal),
        .has_leader = gap > 8,
        .leader = {rl_xy_step(mark, direction, reach + 1), rl_xy_step(touch, direction, -0.8)}};
}

static void search_around(const Placer *placer, const RlSubject *subject, int mark, double gap,
                          RlXy size, Candidate *best)
{
    RlXy at = rl_scene_place(placer->scene, subject->marks[mark].at);
    double reach =
        rl_shape_reach(subject->marks[mark].shape, rl_scene_radius(placer->scene, subject)) +
        (subject->flagged ? 4 : 0);
    int directions = gap > 8 ? 16 : 8;

    for (int i = 0; i < directions; i++) {
        double angle = 2 * G_PI * i / directions;
        RlXy direction = {cos(angle), sin(angle)};
        /* A marker's corners lie farther out than its sides. */
        double clearance = reach / fmax(fabs(direction.x), fabs(direction.y));
        Candidate candidate = beside(at, gap > 8 ? reach : clearance, direction, gap, size);

        /* A label reads best at an end of its subject's row. Landmarks stand side by side, so only
         * a place straight above or below one is clear. */
        if (subject->landmark)
            candidate.cost += direction.y < -0.99 ? 0 : direction.y > 0.99 ? 8 : INFINITY;
        else if (mark != subject->main)
            candidate.cost += mark == 0 || mark == subject->mark_count - 1 ? 2 : 10;
        if (!weigh(placer, &candidate, best))
            continue;
        if (candidate.has_leader) {
            RlBox line = rl_box_of_segment(rl_xy_step(at, direction, clearance + 1.5),
                                           candidate.leader[1], 1);

            candidate.cost +=
                leader_weight * covering_cost(placer->obstacles, &line,
                                              (best->cost - candidate.cost) / leader_weight);
        } else if (is_ambiguous(placer, subject, candidate.box)) {
            candidate.cost += AMBIGUITY_COST;
        }
        if (candidate.cost < best->cost)
            *best = candidate;
    }
}

static bool label_subject(Placer *placer, const RlSubject *subject, const char *detail,
                          double budget)
{
    static const double gaps[] = {2, 12, 22, 36, 54, 78, 110};
    double most_width = (placer->area.right - placer->area.left) * 0.6;
    RlFont font = subject->landmark ? detail_font : name_font;
    g_autofree char *name = rl_font_fit(font, subject->name, most_width);
    RlExtent first = rl_font_measure(font, name);
    RlExtent second = detail ? rl_font_measure(detail_font, detail) : (RlExtent){0};
    double first_height = first.ascent + first.descent + (detail ? 1 : 0);
    RlXy size = {fmax(first.width, second.width) + 2 * padding + (subject->landmark ? 5 : 0),
                 first_height + second.ascent + second.descent + 2 * padding};
    Candidate best = {.cost = budget};

    for (size_t i = 0; i < G_N_ELEMENTS(gaps) && gaps[i] < best.cost; i++)
        for (int mark = 0; mark < subject->mark_count; mark++)
            search_around(placer, subject, mark, gaps[i], size, &best);
    if (best.cost >= budget)
        return false;

    RlItem style = {.role = RL_ROLE_PINNED, .pin = best.pin, .subject = subject};
    if (subject->landmark)
        style.layer = subject->marks[0].layer;
    occupy(placer, &best, style);
    style.font = font;
    style.fill = subject->landmark ? RL_INK_MUTED : RL_INK_TEXT;
    write_line(placer, &best, style, first.ascent, name);
    if (detail) {
        style.font = detail_font;
        style.fill = subject->flagged ? RL_INK_ALERT : RL_INK_MUTED;
        write_line(placer, &best, style, first_height + second.ascent, detail);
    }
    return true;
}

static void label_subjects(Placer *placer)
{
    const GArray *subjects = placer->scene->chart->subjects;
    double room =
        (placer->area.right - placer->area.left) * (placer->area.bottom - placer->area.top);
    int scopes = 0;
    int tried = 0;

    for (guint i = 0; i < subjects->len; i++)
        scopes += !g_array_index(subjects, RlSubject, i).landmark;

    bool detailed = scopes <= MOST_DETAILED && room > scopes * 20000.0;
    for (guint i = 0; i < subjects->len; i++) {
        const RlSubject *subject = &g_array_index(subjects, RlSubject, i);

        if (!subject->name)
            continue;
        if (subject->landmark) {
            label_subject(placer, subject, NULL, LANDMARK_BUDGET);
        } else if (tried++ < MOST_LABELS) {
            if (detailed && subject->detail &&
                label_subject(placer, subject, subject->detail, 2 * MINOR_BUDGET))
                continue;
            label_subject(placer, subject, NULL,
                          tried <= INSISTENT_LABELS ? INFINITY : MINOR_BUDGET);
        }
    }
}

void rl_labels_place(RlScene *scene, GPtrArray *homeless)
{
    g_autoptr(GArray) obstacles = g_array_new(FALSE, FALSE, sizeof(Obstacle));
    const RlRectangle *plot = &scene->plot;
    Placer placer = {scene, {plot->left + 2, plot->top, plot->right, plot->bottom - 2}, obstacles};

    collect_obstacles(&placer);
    label_curves(&placer, false, homeless);
    label_subjects(&placer);
    label_curves(&placer, true, homeless);
}
