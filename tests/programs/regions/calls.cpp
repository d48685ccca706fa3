// Functions for --region, entered and left in every way. The argument is a library to open.
#include <cmath>
#include <csetjmp>
#include <dlfcn.h>
#include <stdexcept>
#include <string>

#include "work.h"

#define APART __attribute__((noinline))

namespace physics
{
template <class T> struct Grid {
    APART void step(T count) const
    {
        flops(count);
    }
};
APART std::string label(int count)
{
    flops(count);
    return "label";
}
} // namespace physics

namespace
{
APART void hidden(long count, long /* unused, so that it is cloned */)
{
    flops(count);
}
} // namespace

extern "C" {
void in_library(long count);

APART void leaf(long count)
{
    flops(count);
}

APART void tail_caller(long count)
{
    flops(1);
    leaf(count);
}

APART void tree(int depth) // NOLINT(misc-no-recursion)
{
    if (depth > 0) {
        tree(depth - 1);
        tree(depth - 1);
    }
    flops(1);
}

APART void pong(int depth);
APART void ping(int depth) // NOLINT(misc-no-recursion)
{
    pong(depth);
    flops(1);
}

APART void pong(int depth) // NOLINT(misc-no-recursion)
{
    if (depth > 1)
        ping(depth - 1);
    flops(10);
}

APART void thrower(long count)
{
    flops(count);
    if (count)
        throw std::runtime_error("thrown");
}

static std::jmp_buf landing;

APART void jumper(long count)
{
    flops(count);
    if (count)
        std::longjmp(landing, 1); // NOLINT(cert-err52-cpp)
}
}

APART static void guarded(long count)
{
    ROOFLINE_SCOPE("guard");
    thrower(count);
}

static void open_and_call(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);

    reinterpret_cast<void (*)(long)>(dlsym(library, "in_plugin"))(300);
    dlclose(library);
    flops(1000);
}

int main(int count, char **words)
{
    const long one = count - 1;

    physics::Grid<int>().step(static_cast<int>(20 * one));
    physics::Grid<long>().step(30 * one);
    physics::label(static_cast<int>(40 * one));
    hidden(50 * one, 0);
    tail_caller(100 * one);
    flops(1000);
    leaf(7 * one);
    tree(static_cast<int>(16 * one));
    ping(static_cast<int>(100 * one));
    for (int round = 0; round < 3; round++) {
        try {
            (round ? thrower : guarded)(5 * one);
        } catch (const std::runtime_error &) {
            flops(1000);
        }
        in_library(200);
        open_and_call(words[1]);
    }
    if (!setjmp(landing)) // NOLINT(cert-err52-cpp)
        jumper(9 * one);
    for (int i = 0; i < 1000; i++) {
        double angle = i;

        ROOFLINE_KEEP(angle);
        ROOFLINE_KEEP(std::sin(angle));
        flops(1);
    }
    return 0;
}
