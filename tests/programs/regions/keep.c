/* ROOFLINE_KEEP on each kind of value, in C89 and in C++. Each function does work that the compiler
 * would delete or hoist without it; the comments give the FLOPs for one of the 1,000 rounds. */
#include <roofline.h>

#define APART __attribute__((noinline))
#define ROUNDS for (i = 0; i < 1000; i++)

typedef double Pair __attribute__((vector_size(16)));
typedef struct {
    double x, y, z;
} Point;

/* 1 */
APART static void variable(double x)
{
    int i;
    ROUNDS
    {
        double square;
        ROOFLINE_KEEP(x);
        square = x * x;
        ROOFLINE_KEEP(square);
    }
}

/* 1 */
APART static void constant(float x)
{
    int i;
    ROUNDS
    {
        const float square = x * x;
        ROOFLINE_KEEP(square);
        ROOFLINE_KEEP(x);
    }
}

/* 2 */
APART static void expression(double x, double y)
{
    int i;
    ROUNDS
    {
        ROOFLINE_KEEP(x);
        ROOFLINE_KEEP(x / y + x);
    }
}

/* 1 */
APART static void integer(long n, double y)
{
    int i;
    ROUNDS
    {
        ROOFLINE_KEEP(n);
        ROOFLINE_KEEP((long)((double)n * y));
    }
}

/* 2 */
APART static void vector(double x)
{
    int i;
    Pair pair = {0, 1};
    pair[0] = x;
    ROUNDS
    {
        ROOFLINE_KEEP(pair);
        ROOFLINE_KEEP(pair * pair);
    }
}

/* 1 */
APART static void array(void)
{
    int i;
    double values[3] = {1, 2, 3};
    ROUNDS
    {
        ROOFLINE_KEEP(values);
        values[2] = values[0] * values[1];
    }
    ROOFLINE_KEEP(values);
}

/* 1 */
APART static void structure(void)
{
    int i;
    Point point = {1, 2, 3};
    ROUNDS
    {
        ROOFLINE_KEEP(point);
        point.z = point.x * point.y;
        ROOFLINE_KEEP(point);
    }
}

/* 1 */
APART static void member(double x)
{
    int i;
    Point point = {1, 2, 3};
    point.x = x;
    ROUNDS
    {
        ROOFLINE_KEEP(point.x);
        ROOFLINE_KEEP(point.x * point.x);
    }
}

/* 1 */
APART static void pointer(Point *point)
{
    int i;
    ROUNDS
    {
        point->z = point->x * point->y;
        ROOFLINE_KEEP(*point);
        ROOFLINE_KEEP(point);
    }
}

/* 1 */
APART static void extended(long double x)
{
    int i;
    ROUNDS
    {
        ROOFLINE_KEEP(x);
        ROOFLINE_KEEP(x * x);
    }
}

/* Must compile to a bare return. */
void nothing_added(long n, const int m, double x, const float y, Pair pair, const Point *point);
void nothing_added(long n, const int m, double x, const float y, Pair pair, const Point *point)
{
    static const double table[2] = {1, 2};

    ROOFLINE_KEEP(n);
    ROOFLINE_KEEP(m);
    ROOFLINE_KEEP(x);
    ROOFLINE_KEEP(y);
    ROOFLINE_KEEP(pair);
    ROOFLINE_KEEP(point);
    ROOFLINE_KEEP(*point);
    ROOFLINE_KEEP(table);
}

int main(int count, char **words)
{
    Point point = {1, 2, 3};
    int evaluations = 0;

    roofline_begin(words[0]);
    variable(count);
    constant((float)count);
    expression(count, count + 2);
    integer(count, count);
    vector(count);
    array();
    structure();
    member(count);
    pointer(&point);
    extended(count);
    ROOFLINE_KEEP(evaluations++);
    ROOFLINE_KEEP(1.5);
    roofline_end(words[0]);
    return evaluations - 1;
}
