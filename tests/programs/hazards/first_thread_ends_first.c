#include "hazard.h"

static void *outlive(void *first)
{
    pthread_join(*(pthread_t *)first, NULL);
    work(LONG_ENOUGH_TO_GET_HOT);
    puts("still here");
    return NULL;
}

int main(void)
{
    static pthread_t self;

    self = pthread_self();
    work(1000);
    start(outlive, &self);
    pthread_exit(NULL);
}
