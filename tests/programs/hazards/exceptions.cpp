// Exceptions unwind through translated frames, in several threads.
#include <cstdio>
#include <stdexcept>
#include <thread>

struct Adder {
    volatile double &sum;
    ~Adder()
    {
        sum = sum + 1;
    }
};

__attribute__((noinline)) static void descend(int depth, volatile double &sum)
{
    Adder adder{sum};

    if (depth == 1)
        throw std::runtime_error("bottom");
    if (depth > 1)
        descend(depth - 1, sum);
}

static void throw_many()
{
    volatile double sum = 0;

    for (int round = 0; round < 500; round++) {
        try {
            descend(10, sum);
        } catch (const std::runtime_error &) {
            sum = sum + 1;
        }
    }
    std::printf("%ld\n", static_cast<long>(sum));
}

int main()
{
    std::thread other(throw_many);

    throw_many();
    other.join();
}
