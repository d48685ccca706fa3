#include "plot/chart/font.h"

#include <math.h>
#include <pango/pangocairo.h>
#include <string.h>

/* No chart is wide enough for more, and shaping takes time. */
enum { MOST_CHARACTERS = 1000 };

static GMutex lock;

#ifdef __SANITIZE_ADDRESS__
/* Fontconfig keeps offsets where the leak checker looks for pointers. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libfontconfig";
}
#endif

static PangoLayout *new_layout(void)
{
    g_autoptr(PangoFontMap) fonts = pango_cairo_font_map_new();
    PangoContext *context = pango_font_map_create_context(fonts);
    cairo_font_options_t *options = cairo_font_options_create();

    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    pango_cairo_context_set_font_options(context, options);
    cairo_font_options_destroy(options);
    pango_context_set_round_glyph_positions(context, FALSE);
    /* The locale's language would change the choice of fonts. */
    pango_context_set_language(context, pango_language_from_string("en"));

    PangoLayout *layout = pango_layout_new(context);
    g_object_unref(context);
    pango_layout_set_auto_dir(layout, FALSE);
    pango_layout_set_single_paragraph_mode(layout, TRUE);
    pango_layout_set_wrap(layout, PANGO_WRAP_WORD_CHAR);
    return layout;
}

/* The one layout, set to this text. The caller holds the lock. */
static PangoLayout *shaped(RlFont font, const char *text)
{
    static PangoLayout *layout;
    g_autoptr(PangoFontDescription) description = pango_font_description_new();
    const char *end = g_utf8_offset_to_pointer(text, MIN(g_utf8_strlen(text, -1), MOST_CHARACTERS));

    if (!layout)
        layout = new_layout();
    pango_font_description_set_family_static(description, RL_FONT_FAMILY ",sans-serif");
    pango_font_description_set_absolute_size(description, font.size * PANGO_SCALE);
    pango_font_description_set_weight(description,
                                      font.bold ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL);
    pango_layout_set_font_description(layout, description);
    pango_layout_set_width(layout, -1);
    pango_layout_set_text(layout, text, (int)(end - text));
    return layout;
}

RlExtent rl_font_measure(RlFont font, const char *text)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    PangoRectangle ink, logical;

    pango_layout_line_get_extents(pango_layout_get_line_readonly(shaped(font, text), 0), &ink,
                                  &logical);
    return (RlExtent){pango_units_to_double(logical.width),
                      fmax(0.82 * font.size, pango_units_to_double(-ink.y)),
                      fmax(0.26 * font.size, pango_units_to_double(ink.y + ink.height))};
}

char *rl_font_fit(RlFont font, const char *text, double width)
{
    char *fitted = g_strdup(text);
    glong kept = MIN(g_utf8_strlen(text, -1), MOST_CHARACTERS);
    double actual;

    while (kept > 0 && (actual = rl_font_measure(font, fitted).width) > width) {
        kept = MIN(kept - 1, (glong)(kept * fmax(0, width) / actual));
        g_free(fitted);
        fitted = g_strdup_printf("%.*s…", (int)(g_utf8_offset_to_pointer(text, kept) - text), text);
    }
    return fitted;
}

static int first_line_bytes(RlFont font, const char *text, double width)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    PangoLayout *layout = shaped(font, text);

    pango_layout_set_width(layout, pango_units_from_double(width));
    return pango_layout_get_line_readonly(layout, 0)->length;
}

void rl_font_wrap(RlFont font, const char *text, double width, int most_lines, GPtrArray *lines)
{
    for (; *text && most_lines > 0; most_lines--) {
        size_t bytes = most_lines > 1 ? (size_t)first_line_bytes(font, text, width) : strlen(text);
        g_autofree char *line = g_strchomp(g_strndup(text, bytes));

        g_ptr_array_add(lines, rl_font_fit(font, line, width));
        text += bytes;
    }
}

void rl_font_draw(RlFont font, const char *text, cairo_t *cairo)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);

    pango_cairo_show_layout_line(cairo, pango_layout_get_line_readonly(shaped(font, text), 0));
}
