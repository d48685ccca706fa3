/* A library that does ADDS additions a round. */
#ifndef ADDS
#define ADDS 1
#endif

long plugin(long rounds)
{
    volatile double sum = 0;

    for (long i = 0; i < rounds; i++) {
        sum += 1;
        if (ADDS == 2)
            sum += 1;
    }
    return (long)sum;
}
