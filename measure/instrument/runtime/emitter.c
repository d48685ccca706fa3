#include "measure/instrument/runtime/emitter.h"

#include <string.h>

RlEmitter rl_emitter;

static bool continues(const RlPoint *last, const RlPoint *next)
{
    uint32_t advance = last->marks & RL_MARK_LINEAR ? next->code - last->code : 0;

    return last->block == next->block && last->offset + advance == next->offset &&
           last->spilled == next->spilled && last->kind == next->kind &&
           last->marks == next->marks && last->extra == next->extra;
}

void rl_emit(const void *bytes, size_t length)
{
    RlStream *stream = rl_emitter.stream;
    uint32_t count = atomic_load_explicit(&stream->point_count, memory_order_relaxed);

    rl_emitter.state.code = stream->cursor;
    if (count == 0 || !continues(&stream->points[count - 1], &rl_emitter.state)) {
        stream->points[count] = rl_emitter.state;
        atomic_store_explicit(&stream->point_count, count + 1, memory_order_release);
    }
    memcpy(rl_code.code + stream->cursor, bytes, length);
    stream->cursor += length;
}

void rl_emit_copy(const void *bytes, size_t length)
{
    rl_emit_mark(RL_MARK_LINEAR, true);
    rl_emit(bytes, length);
    rl_emit_mark(RL_MARK_LINEAR, false);
    rl_emitter.state.offset += length;
}

RlEmitter rl_emit_aside(void)
{
    RlEmitter before = rl_emitter;

    rl_emitter.stream = &rl_code.streams[RL_STREAM_SIDE];
    return before;
}
