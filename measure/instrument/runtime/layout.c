/* Writes a plan's code. Blocks keep their original order, and instructions their original bytes.
 * A hot loop with a stepping register, entered from the block before it, comes out as
 *
 *     mov  gs:[loop start], rax        on the edge in
 *   loop:
 *     (the original body and branch)
 *     counter += rax - gs:[loop start] on the edge out
 */
#include "measure/instrument/runtime/back_end.h"
#include "measure/instrument/runtime/emitter.h"
#include "measure/instrument/runtime/hooks.h"
#include "measure/instrument/runtime/image.h"
#include "measure/instrument/runtime/plan.h"

typedef struct {
    uint32_t enter, landing;
} Ways;

typedef struct {
    uint32_t site;
    int block;
} ForwardJump;

static RlPlan *plan;
static Ways ways[RL_MAX_FRAGMENT_BLOCKS];
static ForwardJump forward_jumps[3 * RL_MAX_FRAGMENT_BLOCKS];
static int forward_jump_count;

/* Landings after calls that return to another fragment. */
static struct {
    uint32_t entry, landing;
} outer_landings[RL_MAX_FRAGMENT_BLOCKS];
static int outer_landing_count;

static uint32_t id_of(int index)
{
    return index == RL_NOWHERE ? RL_NO_BLOCK : plan->first_block + index;
}

static RlBlock *kept(int index)
{
    return &rl_code.blocks[id_of(index)];
}

static uint32_t entry_at(uint64_t address)
{
    return rl_code_entry(address, rl_emitter.traced, true);
}

static void keep_block(int index)
{
    const RlPlannedBlock *block = &plan->blocks[index];
    const RlOperation *last = rl_planned_last(block);
    const RlMemoryUse *read = &last->uses[0];
    bool through_slot = last->does.flow == RL_FLOW_JUMP_INDIRECT && last->use_count &&
                        read->base == RL_NO_REGISTER && read->index == RL_NO_REGISTER;
    uint64_t target = through_slot ? (uint64_t)read->displacement : last->does.target;

    *kept(index) = (RlBlock){
        .address = block->operations[0].address,
        .branch_distance = target ? target - rl_operation_end(last) : 0,
        .entry = block->entry,
        .counter = block->counter,
        .fall = {block->fall.counter, id_of(block->fall.to)},
        .taken = {block->taken.counter, id_of(block->taken.to)},
        .enter_counter = block->enter.counter,
        .length = rl_planned_bytes(block),
        .tier = plan->tier,
        .flow = last->does.flow,
        .marker = last->marker,
        .marker_register = last->marker_register,
        .checked = plan->mapping->changeable,
        .fragment_index = index,
        .fragment_blocks = plan->block_count,
    };
    for (const RlOperation *at = block->operations; at <= last; at++)
        kept(index)->computes |=
            at->does.arithmetic[0].flops.each || at->does.arithmetic[0].flops.per_unit;
    rl_code.first_extras[id_of(index)] = rl_emitter.first_extra;
}

static void keep_loop_register(const RlPlannedBlock *stepping)
{
    const RlOperation *step = &stepping->operations[stepping->step_at];

    for (int index = stepping->loop;
         index < plan->block_count && plan->blocks[index].loop == stepping->loop; index++) {
        kept(index)->loop_register = step->stepped_register;
        kept(index)->loop_bits = step->step_bits;
        kept(index)->loop_descends = step->step < 0;
        kept(index)->loop_counter = stepping->counter;
    }
}

static int loop_of(int index)
{
    return index == RL_NOWHERE ? RL_NOWHERE : plan->blocks[index].loop;
}

static void set_state(int index, RlPointKind kind)
{
    bool in_loop = kind != RL_POINT_ENTER && loop_of(index) != RL_NOWHERE;

    rl_emitter.state = (RlPoint){.block = id_of(index),
                                 .spilled = rl_emitter.state.spilled,
                                 .kind = kind,
                                 .marks = in_loop ? RL_MARK_LOOP_OPEN : 0};
}

/* ---- Edges ---- */

static uint32_t parked_at(int index)
{
    return index == RL_NOWHERE ? 0 : plan->blocks[index].parked;
}

static void park(uint32_t registers)
{
    rl_back_end_restore(~registers);
    rl_back_end_spill(registers);
}

static bool edge_has_work(int from, const RlPlannedEdge *edge)
{
    return edge->counter || loop_of(from) != loop_of(edge->to) ||
           rl_emitter.state.spilled != parked_at(edge->to);
}

static void emit_edge_work(int from, const RlPlannedEdge *edge)
{
    bool changes_loop = loop_of(from) != loop_of(edge->to);

    if (changes_loop && loop_of(from) != RL_NOWHERE)
        rl_back_end_close_loop(kept(from), edge->flags_live);
    if (edge->counter)
        rl_back_end_count(edge->counter, edge->flags_live);
    park(parked_at(edge->to));
    if (changes_loop && loop_of(edge->to) != RL_NOWHERE)
        rl_back_end_open_loop(kept(edge->to)->loop_register);
}

static void aim(uint32_t site, int from, const RlPlannedEdge *edge)
{
    if (edge->to == RL_NOWHERE)
        rl_code_link(site, entry_at(edge->address), id_of(from));
    else
        forward_jumps[forward_jump_count++] = (ForwardJump){site, edge->to};
}

static void emit_edge(int from, const RlPlannedEdge *edge, RlPointKind kind, bool may_fall)
{
    set_state(from, kind);
    emit_edge_work(from, edge);
    if (!may_fall || edge->to != from + 1)
        aim(rl_back_end_jump(), from, edge);
}

static void emit_enter(int index)
{
    set_state(index, RL_POINT_ENTER);
    emit_edge_work(RL_NOWHERE, &plan->blocks[index].enter);
}

static uint32_t emit_landing(uint32_t block, uint64_t address)
{
    uint32_t landing = rl_emit_here();

    rl_emitter.state = (RlPoint){.block = block, .kind = RL_POINT_TRANSFER};
    rl_back_end_landing(address);
    return landing;
}

/* ---- The ends of blocks ---- */

static void emit_branch(int index)
{
    const RlPlannedBlock *block = &plan->blocks[index];
    const RlPlannedEdge *taken = &block->taken;

    if (taken->weight >= block->weight / 4)
        park(parked_at(taken->to));
    if (edge_has_work(index, taken)) {
        rl_back_end_patch(rl_back_end_branch(rl_planned_last(block)),
                          rl_code.streams[RL_STREAM_SIDE].cursor);
        RlEmitter before = rl_emit_aside();
        emit_edge(index, taken, RL_POINT_TAKEN, false);
        rl_emitter = before;
    } else if (taken->to != RL_NOWHERE && taken->to <= index) {
        rl_back_end_branch_back(rl_planned_last(block), kept(taken->to)->code);
    } else if (taken->to != RL_NOWHERE) {
        aim(rl_back_end_branch_ahead(rl_planned_last(block)), index, taken);
    } else {
        aim(rl_back_end_branch(rl_planned_last(block)), index, taken);
    }
}

/* The processor predicts that a call returns to the next instruction, so the landing goes there. */
static void emit_return_site(int index)
{
    uint64_t address = plan->blocks[index].fall.address;
    uint32_t landing = emit_landing(id_of(index), address);

    if (index + 1 < plan->block_count && kept(index + 1)->address == address) {
        ways[index + 1].landing = landing;
        return;
    }
    set_state(index, RL_POINT_FALL);
    park(0);
    rl_code_link(rl_back_end_jump(), entry_at(address), id_of(index));
    outer_landings[outer_landing_count].entry = entry_at(address);
    outer_landings[outer_landing_count++].landing = landing;
}

static uint32_t new_observer(void)
{
    if (plan->tier == RL_TIER_HOT)
        return 0;
    uint32_t observer = rl_plan_new_counter();
    rl_plan_new_counter(); /* the runtime counts its looks here */
    rl_code.observers[observer].block = rl_emitter.state.block;
    return observer;
}

static void emit_ending(int index)
{
    const RlPlannedBlock *block = &plan->blocks[index];
    const RlOperation *last = rl_planned_last(block);

    RlFlow flow = last->does.flow;
    bool keeps_parked = flow != RL_FLOW_CALL && flow != RL_FLOW_SYSTEM_CALL;

    rl_back_end_restore(keeps_parked ? last->registers_used | ~RL_TRANSFER_REGISTERS : UINT32_MAX);
    switch (flow) {
    case RL_FLOW_BRANCH:
        emit_branch(index);
        emit_edge(index, &block->fall, RL_POINT_FALL, true);
        break;
    case RL_FLOW_NEXT:
    case RL_FLOW_TRAP:
        emit_edge(index, &block->fall, RL_POINT_FALL, true);
        break;
    case RL_FLOW_JUMP:
        emit_edge(index, &block->taken, RL_POINT_TAKEN, true);
        break;
    case RL_FLOW_CALL:
        rl_code_link(rl_back_end_call(last), entry_at(last->does.target), RL_NO_BLOCK);
        emit_return_site(index);
        break;
    case RL_FLOW_CALL_INDIRECT:
        rl_back_end_call_indirect(last, new_observer());
        emit_return_site(index);
        break;
    case RL_FLOW_JUMP_INDIRECT:
        rl_back_end_jump_indirect(last, new_observer());
        break;
    case RL_FLOW_RETURN:
        rl_back_end_return(last);
        break;
    case RL_FLOW_SYSTEM_CALL:
        kept(index)->next_entry = entry_at(rl_operation_end(last));
        kept(index)->exit_code = rl_emit_here();
        rl_back_end_exit(last->marker ? RL_EXIT_MARKER : RL_EXIT_SYSTEM_CALL, id_of(index));
        break;
    }
}

/* ---- Their bodies ---- */

static uint32_t new_extra(int index, const RlOperation *operation, RlExtraKind kind)
{
    uint32_t counter = rl_plan_new_counter();

    plan->extras[plan->extra_count++] = (RlExtraRecord){
        .block = index,
        .offset = operation->address - kept(index)->address,
        .counter = counter,
        .kind = kind,
    };
    return counter;
}

static int place_probes(int index, RlPlacedProbe *probes)
{
    const RlPlannedBlock *block = &plan->blocks[index];
    uint32_t counters[RL_MAX_BLOCK_OPERATIONS];

    if (plan->tier != RL_TIER_TRACED)
        return 0;
    for (int at = 0; at < block->count; at++) {
        const RlOperation *operation = &block->operations[at];

        counters[at] = operation->use_count ? new_extra(index, operation, RL_EXTRA_ACCESS) : 0;
    }
    return rl_probes_place(block->operations, block->count, counters, &rl_session->hierarchy,
                           probes);
}

static uint8_t live_before(const RlPlannedBlock *block, int at)
{
    return at < block->count ? block->operations[at].flags_live : block->flags_live_out;
}

static void emit_count(const RlPlannedBlock *block, const RlOperation *before)
{
    RlFlow flow = rl_planned_last(block)->does.flow;

    /* The counter can use a register that the block's transfer will spill in any case. */
    if (!rl_back_end_counts_cheaply(before->flags_live) &&
        (flow == RL_FLOW_RETURN || flow == RL_FLOW_JUMP_INDIRECT || flow == RL_FLOW_CALL_INDIRECT))
        rl_back_end_spill(RL_TRANSFER_REGISTERS & ~rl_planned_registers(block));
    rl_back_end_count(block->counter, before->flags_live);
}

static void emit_body(int index)
{
    const RlPlannedBlock *block = &plan->blocks[index];
    RlPlacedProbe probes[2 * RL_MAX_BLOCK_OPERATIONS];
    int probe_count = place_probes(index, probes), next_probe = 0;
    int count_at = block->counter && block->step_at == RL_NOWHERE
                       ? RL_MAX(0, rl_planned_cheap_place(block))
                       : RL_NOWHERE;

    set_state(index, RL_POINT_INSIDE);
    if (rl_hooks_have(kept(index)->address)) {
        rl_back_end_exit(RL_EXIT_HOOK, id_of(index));
        kept(index)->after_hook = rl_emit_here();
    }
    if (plan->mapping->changeable)
        rl_back_end_check(block->operations, block->count, id_of(index), live_before(block, 0));
    for (int at = 0; at <= block->count; at++) {
        const RlOperation *operation = &block->operations[at];
        int first_probe = next_probe;

        if (at == count_at)
            emit_count(block, operation);
        while (next_probe < probe_count && probes[next_probe].before == at)
            next_probe++;
        if (next_probe > first_probe)
            rl_back_end_probes(&probes[first_probe], next_probe - first_probe, operation,
                               block->count - at, live_before(block, at));
        if (at == block->count ||
            (operation->does.flow != RL_FLOW_NEXT && operation->does.flow != RL_FLOW_TRAP))
            break;
        rl_back_end_operation(
            operation, operation->does.units ? new_extra(index, operation, RL_EXTRA_UNITS) : 0,
            live_before(block, at + 1));
        if (at == block->step_at)
            rl_emit_mark(RL_MARK_COUNTED, true);
    }
}

static bool is_fallen_into(int index)
{
    const RlPlannedBlock *previous = &plan->blocks[RL_MAX(index - 1, 0)];

    return index > 0 && (previous->fall.exists ? previous->fall.to : previous->taken.to) == index;
}

/* Links and landings each get their own copy of the way into a hot block. */
static void emit_way_in(int index, bool landing)
{
    if (landing && !ways[index].landing)
        ways[index].landing = emit_landing(id_of(index), kept(index)->address);
    if (!landing) {
        rl_emitter.state.spilled = 0;
        ways[index].enter = rl_emit_here();
    }
    emit_enter(index);
}

static void emit_way_in_aside(int index, bool landing)
{
    RlEmitter before = rl_emit_aside();

    emit_way_in(index, landing);
    aim(rl_back_end_jump(), index, &plan->blocks[index].enter);
    rl_emitter = before;
}

static void emit_ways_in(int index)
{
    bool lands = plan->blocks[index].lands, fallen_into = is_fallen_into(index);

    plan->blocks[index].enter.to = index;
    if (lands && fallen_into)
        emit_way_in_aside(index, true);
    if (lands || fallen_into)
        emit_way_in_aside(index, false);
    if (!fallen_into)
        emit_way_in(index, lands);
}

static void emit_block(int index)
{
    const RlPlannedBlock *block = &plan->blocks[index];

    if (plan->tier == RL_TIER_HOT)
        emit_ways_in(index);
    if (block->loop_bytes)
        rl_back_end_align_loop(kept(index)->address, block->loop_bytes);
    kept(index)->code = rl_emit_here();
    emit_body(index);
    emit_ending(index);
}

static void open_for_business(void)
{
    for (int index = 0; index < plan->block_count; index++) {
        uint32_t entry = plan->blocks[index].entry;
        bool hot = plan->tier == RL_TIER_HOT;

        *(hot ? &rl_code.entries[entry].hot_block : &rl_code.entries[entry].block) = id_of(index);
        rl_code_redirect(entry, hot ? ways[index].enter : kept(index)->code);
        if (ways[index].landing)
            rl_code_set_landing(entry, ways[index].landing);
    }
    for (int i = 0; i < outer_landing_count; i++) {
        RlEntry *entry = &rl_code.entries[outer_landings[i].entry];

        if (entry->landing == entry->linked_landing)
            rl_code_set_landing(outer_landings[i].entry, outer_landings[i].landing);
        entry->linked_landing = outer_landings[i].landing;
    }
}

void rl_plan_lay_out(RlPlan *planned)
{
    uint32_t starts[RL_STREAM_COUNT];

    plan = planned;
    forward_jump_count = outer_landing_count = 0;
    rl_emitter = (RlEmitter){.stream = &rl_code.streams[RL_STREAM_MAIN],
                             .traced = plan->tier == RL_TIER_TRACED,
                             .first_extra = rl_code.counter_count};
    for (int kind = 0; kind < RL_STREAM_COUNT; kind++)
        starts[kind] = rl_code.streams[kind].cursor;

    rl_code.block_count += plan->block_count;
    for (int index = 0; index < plan->block_count; index++) {
        ways[index] = (Ways){0};
        keep_block(index);
    }
    for (int index = 0; index < plan->block_count; index++) {
        if (plan->blocks[index].step_at != RL_NOWHERE)
            keep_loop_register(&plan->blocks[index]);
    }
    for (int index = 0; index < plan->block_count; index++)
        emit_block(index);
    for (int i = 0; i < forward_jump_count; i++)
        rl_back_end_patch(forward_jumps[i].site, kept(forward_jumps[i].block)->code);

    for (int kind = 0; kind < RL_STREAM_COUNT; kind++)
        rl_back_end_publish(starts[kind], rl_code.streams[kind].cursor);
    rl_plan_describe(plan);
    open_for_business();
}

void rl_lay_out_landing(uint32_t index)
{
    RlEntry *entry = &rl_code.entries[index];

    rl_emitter = (RlEmitter){.stream = &rl_code.streams[RL_STREAM_SIDE], .traced = entry->traced};
    entry->linked_landing = emit_landing(entry->block, entry->address);
    rl_emitter.state.kind = RL_POINT_INSIDE;
    park(0);
    rl_code_link(rl_back_end_jump(), index, RL_NO_BLOCK);
    rl_back_end_publish(entry->linked_landing, rl_emit_here());
    rl_code_set_landing(index, entry->linked_landing);
}
