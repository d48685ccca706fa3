/* Built into the seed of elf_fuzz.c: nested and inlined loops, a cold part and a call by a stub. */
void give_up(void) __attribute__((cold, noreturn));

static double dot(const double *left, const double *right, int count)
{
    double sum = 0;

    for (int i = 0; i < count; i++)
        sum += left[i] * right[i];
    return sum;
}

void multiply(double *result, const double *matrix, const double *vector, int count)
{
    if (count < 0)
        give_up();
    for (int row = 0; row < count; row++)
        result[row] = dot(matrix + row * count, vector, count);
}
