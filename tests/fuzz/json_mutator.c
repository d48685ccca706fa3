#include <jansson.h>

#include "tests/fuzz/fuzzing.h"

static const char *const odd_values[] = {
    "null",
    "true",
    "0",
    "-1",
    "1",
    "2",
    "0.5",
    "1e-9",
    "1e-300",
    "5e-324",
    "1e9",
    "1e15",
    "1e300",
    "1.7e308",
    "2147483647",
    "4294967296",
    "9223372036854775807",
    "[]",
    "{}",
    "\"\"",
    "\"\\u001b[2J</script>\\n%s\\u202e\"",
    "\"a<b<(c)\\u0301>::~[\"",
};

/* A value, and the list or object that holds it. */
typedef struct {
    json_t *holder, *value;
    const char *key;
    size_t index;
} Place;

static void list_places(json_t *holder, GArray *places)
{
    Place place = {holder};

    json_object_foreach(holder, place.key, place.value)
    {
        g_array_append_val(places, place);
        list_places(place.value, places);
    }
    json_array_foreach(holder, place.index, place.value)
    {
        g_array_append_val(places, place);
        list_places(place.value, places);
    }
}

static void change_one(json_t *root, GRand *random)
{
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(Place));

    list_places(root, places);
    if (!places->len)
        return;
    Place place = g_array_index(places, Place, g_rand_int(random) % places->len);
    Place other = g_array_index(places, Place, g_rand_int(random) % places->len);
    guint32 way = g_rand_int(random) % 8;
    json_t *value = way < 2 ? json_deep_copy(other.value)
                            : json_loads(odd_values[g_rand_int(random) % G_N_ELEMENTS(odd_values)],
                                         JSON_DECODE_ANY, NULL);

    if (place.key) {
        json_object_set_new(place.holder, way == 0 && other.key ? other.key : place.key, value);
    } else if (way < 4) {
        json_array_set_new(place.holder, place.index, value);
    } else {
        json_decref(value);
        if (way < 6)
            json_array_remove(place.holder, place.index);
        else
            json_array_append_new(place.holder, json_deep_copy(place.value));
    }
}

size_t fuzz_mutate_json(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    json_auto_t *root = seed % 4 ? json_loadb((const char *)data, size, 0, NULL) : NULL;

    if (!root)
        return LLVMFuzzerMutate(data, size, most);

    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    change_one(root, random);
    size_t needed = json_dumpb(root, (char *)data, most, JSON_COMPACT);
    return MIN(needed, most);
}
