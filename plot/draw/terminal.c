#include <math.h>
#include <string.h>

#include "plot/draw/draw.h"
#include "plot/names.h"

enum { ROWS = 16, MOST_COLUMNS = 72, GUTTER = 8 };

static const char symbols[] = "123456789abcdefghijklmnopqrstuvwxyz";

/* A letter, or else a Braille pattern of 2 x 4 dots. */
typedef struct {
    char letter;
    unsigned char dots;
    RlInk ink;
} Cell;

typedef struct {
    const RlChart *chart;
    int columns;
    Cell cells[ROWS][MOST_COLUMNS];
} Grid;

static const char *sgr_of(RlInk ink)
{
    static const char *const series[] = {"33", "32", "34", "35", "36", "31"};

    if (ink >= RL_INK_SERIES)
        return series[(ink - RL_INK_SERIES) % G_N_ELEMENTS(series)];
    return ink == RL_INK_ALERT ? "31" : NULL;
}

static int step_of(double share, int steps)
{
    return CLAMP((int)(share * steps), 0, steps - 1);
}

/* The cell at these shares of the axes. */
static Cell *cell_at(Grid *grid, RlXy share)
{
    return &grid->cells[step_of(1 - share.y, ROWS)][step_of(share.x, grid->columns)];
}

static RlXy shares_of(const Grid *grid, RlXy value)
{
    return (RlXy){rl_axis_share(&grid->chart->x, value.x), rl_axis_share(&grid->chart->y, value.y)};
}

static void draw_curve(Grid *grid, const RlCurve *curve)
{
    static const unsigned char bits[4][2] = {
        {0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};

    /* Minor curves would only blur so coarse a picture. */
    for (guint i = 1; !curve->minor && i < curve->points->len; i++) {
        RlXy from = shares_of(grid, g_array_index(curve->points, RlXy, i - 1));
        RlXy to = shares_of(grid, g_array_index(curve->points, RlXy, i));
        int steps =
            1 + (int)fmax(fabs(to.x - from.x) * 2 * grid->columns, fabs(to.y - from.y) * 4 * ROWS);

        for (int step = 0; step <= steps; step += curve->dashed ? 4 : 1) {
            RlXy share =
                rl_xy_step(from, (RlXy){to.x - from.x, to.y - from.y}, (double)step / steps);
            Cell *cell = cell_at(grid, share);

            cell->dots |=
                bits[step_of(1 - share.y, 4 * ROWS) % 4][step_of(share.x, 2 * grid->columns) % 2];
            cell->ink = curve->ink;
        }
    }
}

static void append_rows(const Grid *grid, RlTerminal terminal, GString *out)
{
    g_autoptr(GArray) ticks = rl_axis_ticks(&grid->chart->y, ROWS / 3.0);
    const char *labels[ROWS] = {NULL};

    for (guint i = 0; i < ticks->len; i++) {
        const RlTick *tick = &g_array_index(ticks, RlTick, i);

        if (*tick->label)
            labels[step_of(1 - rl_axis_share(&grid->chart->y, tick->value), ROWS)] = tick->label;
    }
    for (int row = 0; row < ROWS; row++) {
        const char *label = labels[row] ? labels[row] : "";
        int used = grid->columns;

        while (used > 0 && !grid->cells[row][used - 1].letter && !grid->cells[row][used - 1].dots)
            used--;
        g_string_append_printf(out, "%*s%s %s", MAX(0, GUTTER - 2 - rl_name_columns(label)), "",
                               label, *label ? "┤" : "│");
        for (const Cell *cell = grid->cells[row]; cell < &grid->cells[row][used]; cell++) {
            char text[8] = {cell->letter ? cell->letter : ' '};

            if (!cell->letter && cell->dots)
                g_unichar_to_utf8(0x2800 + cell->dots, text);
            rl_terminal_append(out, terminal, cell->letter ? "1;7" : sgr_of(cell->ink), text);
        }
        g_string_append_c(out, '\n');
    }
}

static void append_x_axis(const Grid *grid, GString *out)
{
    g_autoptr(GArray) ticks = rl_axis_ticks(&grid->chart->x, grid->columns / 9.0);
    g_autoptr(GString) labels = g_string_new(NULL);
    bool ticked[MOST_COLUMNS] = {false};

    for (guint i = 0; i < ticks->len; i++) {
        const RlTick *tick = &g_array_index(ticks, RlTick, i);
        int column = step_of(rl_axis_share(&grid->chart->x, tick->value), grid->columns);

        if (!*tick->label)
            continue;
        ticked[column] = true;
        g_string_append_printf(labels, "%*s%s",
                               MAX(1, GUTTER + column - rl_name_columns(tick->label) / 2 -
                                          rl_name_columns(labels->str)),
                               "", tick->label);
    }
    g_string_append_printf(out, "%*s└", GUTTER - 1, "");
    for (int column = 0; column < grid->columns; column++)
        g_string_append(out, ticked[column] ? "┬" : "─");
    g_string_append_printf(out, " %s\n%s\n", grid->chart->x.unit, labels->str);
}

/* Puts the subjects' symbols into the grid, and lists them. Those in one cell share a symbol. */
static void number_subjects(Grid *grid, RlTerminal terminal, GString *list)
{
    const GArray *subjects = grid->chart->subjects;
    const char *next = symbols;

    for (guint i = 0; i < subjects->len; i++) {
        const RlSubject *subject = &g_array_index(subjects, RlSubject, i);
        const RlMark *mark = &subject->marks[subject->main];
        Cell *cell = cell_at(grid, shares_of(grid, mark->at));

        if (subject->landmark)
            continue;
        if (!cell->letter)
            cell->letter = *next ? *next++ : '*';
        if (cell->letter == '*')
            continue;

        g_autofree char *line =
            g_strdup_printf("%-4s  %s%s%s", rl_level_labels[mark->shape], subject->name,
                            subject->detail ? ": " : "", subject->detail ? subject->detail : "");
        g_string_append_printf(list, "  %c  ", cell->letter);
        rl_terminal_wrap(list, terminal, 5, 5, line);
    }
}

void rl_draw_terminal(const RlChart *chart, RlTerminal terminal, GString *out)
{
    g_autofree Grid *grid = g_new0(Grid, 1);
    g_autoptr(GString) list = g_string_new(NULL);
    int column = 0;

    grid->chart = chart;
    grid->columns = MIN(MOST_COLUMNS, terminal.columns - GUTTER - 8);
    for (guint i = chart->curves->len; i-- > 0;)
        draw_curve(grid, &g_array_index(chart->curves, RlCurve, i));
    number_subjects(grid, terminal, list);

    g_string_append_printf(out, "%*s\n", GUTTER, chart->y.unit);
    append_rows(grid, terminal, out);
    append_x_axis(grid, out);
    for (guint i = 0; i < chart->curves->len; i++) {
        const RlCurve *curve = &g_array_index(chart->curves, RlCurve, i);

        if (!curve->label || curve->minor)
            continue;
        if (column > 0 && column + 2 + rl_name_columns(curve->label) > terminal.columns) {
            g_string_append_c(out, '\n');
            column = 0;
        }
        g_string_append(out, "  ");
        rl_terminal_append(out, terminal, sgr_of(curve->ink), curve->label);
        column += 2 + rl_name_columns(curve->label);
    }
    g_string_append_printf(out, "%s%s", column ? "\n" : "", list->str);
    for (guint i = 0; i < chart->notes->len; i++) {
        g_string_append(out, "  ");
        rl_terminal_wrap(out, terminal, 2, 2, chart->notes->pdata[i]);
    }
}
