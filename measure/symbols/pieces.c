/* Decides which function an address belongs to. A symbol with a size settles it. Otherwise the
 * unwinding tables bound the code, or failing those its own control flow does, and it takes a name
 * only from a symbol at its very start: a neighbour's name would be a wrong answer. */
#include <inttypes.h>

#include "measure/isa/instruction.h"
#include "measure/symbols/code_patterns.h"
#include "measure/symbols/module_parts.h"

enum {
    LONGEST_INNER_JUMP = 64 << 10, /* a longer one is a call in tail position */
    FARTHEST_USER = 1 << 20,       /* of an outlined body, which comes from the same object file */
};

/* What compilers append to a function's name for code that they take out of it. */
static const char *const outlining_marks[] = {"._omp_fn.", "._omp_cpyfn.", "._loopfn.",
                                              ".omp_outlined"};

/* Overlapping pieces compare as equal, so a look-up finds the piece that holds an address. */
static int compare_pieces(const void *left, const void *right, void *unused)
{
    const RlPiece *a = left, *b = right;

    (void)unused;
    return (a->start >= b->end) - (a->end <= b->start);
}

GTree *rl_pieces_new(void)
{
    return g_tree_new_full(compare_pieces, NULL, g_free, NULL);
}

static RlPiece *add_piece(RlModule *module, RlSpan span)
{
    RlPiece *piece = g_new(RlPiece, 1);

    *piece = (RlPiece){span.start, span.end};
    g_tree_insert(module->pieces, piece, piece);
    return piece;
}

static RlPiece *known_piece(const RlModule *module, RlSpan span)
{
    return g_tree_lookup(module->pieces, &(RlPiece){span.start, span.end});
}

/* Shrinks `bounds` to what the known pieces leave free around `address`. */
static void avoid_known_pieces(const RlModule *module, uint64_t address, RlSpan *bounds)
{
    GTreeNode *after = g_tree_upper_bound(module->pieces, &(RlPiece){address, address + 1});
    GTreeNode *before = NULL;

    if (after) {
        bounds->end = MIN(bounds->end, ((RlPiece *)g_tree_node_key(after))->start);
        before = g_tree_node_previous(after);
    } else {
        before = g_tree_node_last(module->pieces);
    }
    if (before)
        bounds->start = MAX(bounds->start, ((RlPiece *)g_tree_node_key(before))->end);
}

static RlFunction *function_new(RlModule *module, const char *name, uint64_t entry)
{
    RlFunction *function = g_new(RlFunction, 1);

    *function = (RlFunction){g_string_chunk_insert(module->strings, name), entry};
    g_ptr_array_add(module->functions, function);
    return function;
}

static const RlFunction *function_shared(RlModule *module, const char *name, uint64_t entry)
{
    RlFunction *function = g_hash_table_lookup(module->named_owners, name);

    if (!function) {
        function = function_new(module, name, entry);
        g_hash_table_insert(module->named_owners, (char *)function->name, function);
    }
    return function;
}

void rl_module_add_function(RlModule *module, RlSpan span, const char *name)
{
    if (!known_piece(module, span))
        add_piece(module, span)->function = function_new(module, name, span.start);
}

/* NULL while that piece is itself waiting for its function. */
static const RlFunction *function_at(RlModule *module, uint64_t address)
{
    return rl_module_piece(module, address)->function;
}

/* Older versions of clang do not say where an outlined body came from, but its source function is
 * the one that takes its address. That one lies before it, unless it was inlined. */
static const RlFunction *find_user(RlModule *module, const RlPiece *piece)
{
    for (uint64_t distance = 1; distance < FARTHEST_USER; distance++) {
        const uint64_t places[] = {piece->start - distance, piece->end + distance - 1};

        for (int i = 0; i < 2; i++) {
            size_t available;
            const uint8_t *code = rl_module_bytes(module, places[i], &available);

            if (code && rl_code_refers_to(code, available, places[i], piece->start) &&
                rl_spans_find(module->code_sections, places[i], NULL))
                return function_at(module, places[i]);
        }
    }
    return NULL;
}

/* Sets the piece's kind, and returns how much of `name` is that of its function. */
static size_t read_marks(const char *name, RlPiece *piece)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < G_N_ELEMENTS(outlining_marks); i++) {
        const char *mark = g_strstr_len(name, length, outlining_marks[i]);

        if (mark) {
            piece->kind = RL_PIECE_OUTLINED;
            length = mark - name;
        }
    }
    if (g_str_has_prefix(name, ".omp")) {
        piece->kind = RL_PIECE_OUTLINED;
        length = 0;
    }

    const char *cold = g_strrstr(name, ".cold");
    if (cold && cold[5 + strspn(cold + 5, ".0123456789")] == '\0') {
        piece->kind = RL_PIECE_COLD;
        length = MIN(length, (size_t)(cold - name));
    }
    return length;
}

/* The function that the compiler took this piece out of; NULL if it stands for itself. */
static const RlFunction *find_owner(RlModule *module, const RlSymbol *symbol, RlPiece *piece)
{
    size_t length = read_marks(symbol->name, piece);

    if (piece->kind == RL_PIECE_BODY)
        return NULL;
    if (length == 0)
        return find_user(module, piece);

    g_autofree char *name = g_strndup(symbol->name, length);
    const RlSymbol *owner = rl_module_symbol_named(module, name, symbol);
    if (owner)
        return function_at(module, owner->span.start);
    if (g_str_has_prefix(symbol->name + length, ".cold"))
        return NULL;
    g_autofree char *inlined_owner = rl_symbol_readable(name);
    return function_shared(module, inlined_owner, piece->start);
}

static void name_after_symbol(RlModule *module, const RlSymbol *symbol, RlPiece *piece)
{
    piece->function = find_owner(module, symbol, piece);
    if (piece->function)
        return;

    g_autofree char *readable = rl_symbol_readable(symbol->name);
    g_autofree char *name =
        g_strconcat(readable, symbol->type == STT_GNU_IFUNC ? " (resolver)" : "", NULL);
    piece->kind = RL_PIECE_BODY;
    piece->function = function_new(module, name, piece->start);
}

static void add_code(RlModule *module, RlSpan span)
{
    const RlSymbol *symbol = rl_spans_before(rl_module_symbols(module), span.start);
    RlPiece *piece = add_piece(module, span);

    if (symbol && (symbol->span.start == span.start || span.start < symbol->span.end)) {
        name_after_symbol(module, symbol, piece);
    } else {
        g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, module->short_name, span.start);

        piece->function = function_new(module, name, span.start);
    }
}

/* Where the function at the start of `bounds` ends, padding included: at the first instruction
 * that neither the one before it nor any branch so far can reach. */
static uint64_t follow_flow(const RlModule *module, RlSpan bounds)
{
    size_t available;
    const uint8_t *code = rl_module_bytes(module, bounds.start, &available);
    uint64_t size = MIN(available, bounds.end - bounds.start), at = 0, reached = 0;
    RlInstruction is;

    for (; at < size; at += is.length) {
        if (!rl_instruction_decode(code + at, size - at, at, &is) ||
            (at > reached && !rl_code_is_padding(code + at, size - at)))
            break;
        if (at > reached)
            continue;
        bool jumps_inside = is.flow == RL_FLOW_JUMP && is.target < at + LONGEST_INNER_JUMP;
        if ((is.flow == RL_FLOW_BRANCH || jumps_inside) && is.target < size)
            reached = MAX(reached, is.target);
        if (rl_flow_continues(is.flow))
            reached = MAX(reached, at + is.length);
    }
    return at ? bounds.start + at : bounds.end;
}

static void add_stub(RlModule *module, const RlCodeSection *section, uint64_t address,
                     RlSpan bounds)
{
    g_autofree char *callee = rl_module_stub(module, section, address, &bounds);
    g_autofree char *name = g_strconcat(callee ? callee : module->short_name, "@plt", NULL);

    avoid_known_pieces(module, address, &bounds);
    RlPiece *piece = add_piece(module, bounds);
    piece->function = callee ? function_new(module, name, bounds.start)
                             : function_shared(module, name, bounds.start);
}

/* Adds the piece that holds `address`, or where only control flow can tell, one before it. */
static void add_piece_towards(RlModule *module, uint64_t address)
{
    RlSpan bounds = {0, UINT64_MAX};

    avoid_known_pieces(module, address, &bounds);
    if (!module->elf) {
        add_piece(module, bounds)->function = function_shared(module, module->path, 0);
        return;
    }

    rl_spans_find(module->segments, address, &bounds);
    const RlCodeSection *section = rl_spans_find(module->code_sections, address, &bounds);
    if (section && section->holds_stubs)
        add_stub(module, section, address, bounds);
    else if (rl_spans_find(rl_module_symbols(module), address, &bounds) ||
             rl_spans_find(rl_module_frames(module), address, &bounds))
        add_code(module, bounds);
    else
        add_code(module, (RlSpan){bounds.start, follow_flow(module, bounds)});
}

const RlPiece *rl_module_piece(RlModule *module, uint64_t address)
{
    const RlPiece *piece;

    address = MIN(address, UINT64_MAX - 1);
    while (!(piece = known_piece(module, (RlSpan){address, address + 1})))
        add_piece_towards(module, address);
    return piece;
}
