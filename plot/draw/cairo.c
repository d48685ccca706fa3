#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <math.h>
#include <png.h>
#include <string.h>

#include "plot/draw/draw.h"
#include "plot/markup.h"

/* The units of each kind of surface that make a pixel of the layout. */
static double points_per_pixel(const RlScene *scene)
{
    return scene->chart->scale * 72 / 96;
}

static double dots_per_pixel(const RlScene *scene)
{
    return scene->chart->scale * 2;
}

static void use_ink(cairo_t *cairo, const RlScene *scene, RlInk ink, double opacity)
{
    uint32_t rgb = rl_ink_rgb(ink, scene->chart->dark);

    cairo_set_source_rgba(cairo, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0, (rgb & 255) / 255.0,
                          opacity);
}

static void trace(cairo_t *cairo, const RlItem *item)
{
    cairo_new_path(cairo);
    if (item->kind == RL_ITEM_MARKER) {
        RlXy corners[4];
        int count = rl_shape_corners(item->shape, item->radius, corners);

        if (count == 0)
            cairo_arc(cairo, item->at.x, item->at.y, item->radius, 0, 2 * G_PI);
        for (int i = 0; i < count; i++)
            cairo_line_to(cairo, item->at.x + corners[i].x, item->at.y + corners[i].y);
    } else {
        for (guint i = 0; i < item->points->len; i++) {
            RlXy point = g_array_index(item->points, RlXy, i);

            cairo_line_to(cairo, point.x, point.y);
        }
    }
    if (item->fill != RL_INK_NONE)
        cairo_close_path(cairo);
}

static void paint_shape(cairo_t *cairo, const RlScene *scene, const RlItem *item)
{
    trace(cairo, item);
    if (item->fill != RL_INK_NONE) {
        use_ink(cairo, scene, item->fill, item->fill_opacity);
        cairo_fill_preserve(cairo);
    }
    if (item->stroke != RL_INK_NONE) {
        use_ink(cairo, scene, item->stroke, 1);
        cairo_set_line_width(cairo, item->stroke_width);
        cairo_set_dash(cairo, (double[]){RL_DASH_LENGTH, RL_DASH_GAP}, item->dashed ? 2 : 0, 0);
        cairo_stroke(cairo);
    }
}

static void paint_text(cairo_t *cairo, const RlScene *scene, const RlItem *item)
{
    RlXy start = rl_item_text_start(item);

    cairo_save(cairo);
    cairo_transform(cairo, &(cairo_matrix_t){item->along.x, item->along.y, -item->along.y,
                                             item->along.x, start.x, start.y});
    cairo_new_path(cairo);
    cairo_move_to(cairo, 0, 0);
    use_ink(cairo, scene, item->fill, 1);
    rl_font_draw(item->font, item->text, cairo);
    cairo_restore(cairo);
}

/* Finishes with the surface, whose units are `scale` to a pixel. */
static bool paint(const RlScene *scene, cairo_surface_t *surface, double scale, GError **error)
{
    cairo_t *cairo = cairo_create(surface);

    cairo_scale(cairo, scale, scale);
    cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
    use_ink(cairo, scene, RL_INK_PAPER, 1);
    cairo_paint(cairo);
    for (guint i = 0; i < scene->items->len; i++) {
        const RlItem *item = &g_array_index(scene->items, RlItem, i);

        (item->kind == RL_ITEM_TEXT ? paint_text : paint_shape)(cairo, scene, item);
    }

    cairo_status_t status = cairo_status(cairo);
    cairo_destroy(cairo);
    cairo_surface_finish(surface);
    if (status == CAIRO_STATUS_SUCCESS)
        status = cairo_surface_status(surface);
    cairo_surface_destroy(surface);
    return status == CAIRO_STATUS_SUCCESS ||
           rl_fail(error, RL_ERROR_SYSTEM, "cannot draw the chart: %s",
                   cairo_status_to_string(status));
}

static cairo_status_t append_bytes(void *out, const unsigned char *data, unsigned length)
{
    g_string_append_len(out, (const char *)data, length);
    return CAIRO_STATUS_SUCCESS;
}

static void append_words(const RlScene *scene, GString *out)
{
    g_string_append_printf(out,
                           "<g transform=\"scale(%g)\" font-family=\"" RL_FONT_FAMILY
                           ",sans-serif\" fill-opacity=\"0\">\n",
                           points_per_pixel(scene));
    for (guint i = 0; i < scene->items->len; i++) {
        const RlItem *item = &g_array_index(scene->items, RlItem, i);

        if (item->kind != RL_ITEM_TEXT)
            continue;
        g_string_append(out, "<text");
        rl_draw_text_attributes(item, out);
        rl_markup_append(out, ">%s</text>\n", item->text);
    }
    g_string_append(out, "</g>\n");
}

bool rl_draw_svg(const RlScene *scene, GString *out, GError **error)
{
    const RlChart *chart = scene->chart;
    g_autoptr(GString) drawn = g_string_new(NULL);
    cairo_surface_t *surface = cairo_svg_surface_create_for_stream(
        append_bytes, drawn, chart->width * points_per_pixel(scene),
        chart->height * points_per_pixel(scene));

    cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PT);
    if (!paint(scene, surface, points_per_pixel(scene), error))
        return false;

    /* Cairo numbers its surfaces through the life of the process, and writes the number out. */
    g_autoptr(GRegex) serial = g_regex_new(" id=\"surface[0-9]+\"(?=>)", G_REGEX_RAW, 0, NULL);
    g_autofree char *body = g_regex_replace_literal(
        serial, drawn->str, g_strrstr(drawn->str, "</svg>") - drawn->str, 0, "", 0, NULL);

    g_string_append(out, body);
    append_words(scene, out);
    g_string_append(out, "</svg>\n");
    return true;
}

bool rl_draw_pdf(const RlScene *scene, GString *out, GError **error)
{
    const RlChart *chart = scene->chart;
    cairo_surface_t *surface = cairo_pdf_surface_create_for_stream(
        append_bytes, out, chart->width * points_per_pixel(scene),
        chart->height * points_per_pixel(scene));

    /* The latest version that pdfLaTeX includes without a warning. */
    cairo_pdf_surface_restrict_to_version(surface, CAIRO_PDF_VERSION_1_5);
    return paint(scene, surface, points_per_pixel(scene), error);
}

/* Cairo's own PNG writer takes longer than all the rest of a chart, and has no setting for speed.
 */
bool rl_draw_png(const RlScene *scene, GString *out, GError **error)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)round(scene->chart->width * dots_per_pixel(scene)),
                       .height = (png_uint_32)round(scene->chart->height * dots_per_pixel(scene)),
                       .format =
                           G_BYTE_ORDER == G_LITTLE_ENDIAN ? PNG_FORMAT_BGRA : PNG_FORMAT_ARGB,
                       .flags = PNG_IMAGE_FLAG_FAST};
    g_autofree unsigned char *pixels = g_malloc0(PNG_IMAGE_SIZE(image));
    png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
    size_t start = out->len;

    if (!paint(scene,
               cairo_image_surface_create_for_data(pixels, CAIRO_FORMAT_ARGB32, (int)image.width,
                                                   (int)image.height,
                                                   (int)PNG_IMAGE_ROW_STRIDE(image)),
               dots_per_pixel(scene), error))
        return false;
    g_string_set_size(out, start + bytes);
    if (!png_image_write_to_memory(&image, out->str + start, &bytes, 0, pixels, 0, NULL))
        return rl_fail(error, RL_ERROR_SYSTEM, "cannot encode the chart: %s", image.message);
    g_string_truncate(out, start + bytes);
    return true;
}
