/* Usage: steady_work [STATUS]
 * Does 1000 additions in a region, says so, and ends with STATUS once its input does. */
#include <roofline.h>
#include <stdio.h>
#include <stdlib.h>

static volatile double sum;

__attribute__((noinline)) void add(void)
{
    for (int i = 0; i < 1000; i++)
        sum += 1;
}

int main(int argc, char **argv)
{
    roofline_begin("adding");
    add();
    roofline_end("adding");
    puts("added");
    fflush(stdout);
    while (getchar() != EOF)
        ;
    return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
