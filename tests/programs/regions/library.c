/* A shared library with one function, called NAME. */
#include "work.h"

#ifndef NAME
#define NAME in_library
#endif

void NAME(long count)
{
    flops(count);
}
