#include "plot/chart/theme.h"

const char *const rl_ink_names[RL_INK_COUNT] = {
    "none", "paper", "text", "muted", "axis",    "grid",    "shade",   "alert",
    "l1",   "l2",    "l3",   "dram",  "series5", "series6", "series7", "series8"};

static const struct {
    uint32_t light, dark;
} inks[RL_INK_COUNT] = {
    [RL_INK_PAPER] = {0xffffff, 0x14171c},
    [RL_INK_TEXT] = {0x1c2128, 0xe8ebf0},
    [RL_INK_MUTED] = {0x5b6572, 0xa0aab8},
    [RL_INK_AXIS] = {0x8b95a1, 0x6b7685},
    [RL_INK_GRID] = {0xe6e9ee, 0x282e37},
    [RL_INK_SHADE] = {0x41618f, 0x9db8e0},
    [RL_INK_ALERT] = {0xc9281e, 0xff7b70},
    [RL_INK_SERIES] = {0xb06e00, 0xf2b84b},
    {0x00836a, 0x3fcfa9},
    {0x1c68c0, 0x6fb0ff},
    {0x92215f, 0xf08ac0},
    {0x5b46b0, 0xb3a2ff},
    {0xc4500a, 0xff9a5c},
    {0x0f7f99, 0x5fd0e8},
    {0x667016, 0xc2cf5a},
};

uint32_t rl_ink_rgb(RlInk ink, bool dark)
{
    return dark ? inks[ink].dark : inks[ink].light;
}

/* Each has the area of the unit circle. */
static const struct {
    int count;
    double reach;
    RlXy corners[4];
} shapes[] = {
    [RL_SHAPE_TRIANGLE] = {3, 1.555, {{0, -1.555}, {1.347, 0.778}, {-1.347, 0.778}}},
    [RL_SHAPE_DIAMOND] = {4, 1.253, {{0, -1.253}, {1.253, 0}, {0, 1.253}, {-1.253, 0}}},
    [RL_SHAPE_SQUARE] = {4,
                         1,
                         {{-0.886, -0.886}, {0.886, -0.886}, {0.886, 0.886}, {-0.886, 0.886}}},
    [RL_SHAPE_CIRCLE] = {0, 1},
};

int rl_shape_corners(RlShape shape, double radius, RlXy corners[4])
{
    for (int i = 0; i < shapes[shape].count; i++)
        corners[i] = rl_xy_step((RlXy){0, 0}, shapes[shape].corners[i], radius);
    return shapes[shape].count;
}

double rl_shape_reach(RlShape shape, double radius)
{
    return shapes[shape].reach * radius;
}
