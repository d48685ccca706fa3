/* Marked for PAPI's high-level interface or, with LIKWID_PERFMON, for LIKWID. */
#include "work.h"

#ifdef LIKWID_PERFMON
#include <likwid-marker.h>
#define BEGIN LIKWID_MARKER_START
#define END LIKWID_MARKER_STOP
#else
#include <papi.h>
#define BEGIN PAPI_hl_region_begin
#define END PAPI_hl_region_end
#define LIKWID_MARKER_INIT
#define LIKWID_MARKER_CLOSE
#endif

int main(void)
{
    LIKWID_MARKER_INIT;
    BEGIN("outer");
    flops(7);
    for (int round = 0; round < 5; round++) {
        BEGIN("inner");
        flops(1000);
        END("inner");
    }
    END("outer");
    flops(50);
    LIKWID_MARKER_CLOSE;
    return 0;
}
