// A loop that a template, a lambda and iterators were all inlined into.
#include <vector>

namespace physics
{
template <typename Step>
inline __attribute__((always_inline)) void for_all(std::vector<double> &values, Step step)
{
    for (double &value : values) // loop: values
        step(value);
}

__attribute__((noinline)) void damp(std::vector<double> &values, double factor)
{
    for_all(values, [factor](double &value) { value = value * factor + 1; });
}
} // namespace physics

int main(int argc, char **)
{
    std::vector<double> values(1000 + argc);

    physics::damp(values, argc);
    return values[0] != 1;
}
