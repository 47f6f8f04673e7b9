/* Most changes to the bytes of JSON only break its syntax, which is Jansson's to check. So half of
 * the time, this replaces, removes or repeats one of its values. */
#include <jansson.h>

#include "base/bytes.h"
#include "base/random.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

static const char *const ODD_VALUES[] = {"null",
                                         "true",
                                         "\"\"",
                                         "\"..\"",
                                         "[]",
                                         "{}",
                                         "1.5",
                                         "-1",
                                         "0",
                                         "1",
                                         "2",
                                         "1024",
                                         "2147483647",
                                         "2147483648",
                                         "4294967296",
                                         "4611686018427387903",
                                         "9223372036854775807",
                                         "-9223372036854775808"};

/* A member of an object or of an array. */
typedef struct {
  json_t *parent, *value;
  const char *name;
  size_t index;
} member;

/* Each member below `parent` is as likely as any other to be left in `picked`. */
/* NOLINTNEXTLINE(misc-no-recursion): Jansson limits the depth */
static void pick(json_t *parent, random_stream *random, uint64_t *seen, member *picked) {
  void *next = json_object_iter(parent);
  for (size_t i = 0; next || i < json_array_size(parent); i++) {
    json_t *value = next ? json_object_iter_value(next) : json_array_get(parent, i);
    if (random_below(random, ++*seen) == 0)
      *picked = (member){parent, value, json_object_iter_key(next), i};
    pick(value, random, seen, picked);
    next = json_object_iter_next(parent, next);
  }
}

static member pick_member(json_t *root, random_stream *random) {
  member picked = {0};
  pick(root, random, &(uint64_t){0}, &picked);
  return picked;
}

static json_t *draw_value(json_t *root, const json_t *old, random_stream *random) {
  if (json_is_integer(old) && random_below(random, 2))
    return json_integer(json_integer_value(old) ^ (json_int_t)1 << random_below(random, 8));
  if (random_below(random, 2))
    return json_deep_copy(pick_member(root, random).value);
  return json_loads(ODD_VALUES[random_below(random, COUNT_OF(ODD_VALUES))], JSON_DECODE_ANY, NULL);
}

static void change(json_t *root, member changed, random_stream *random) {
  uint64_t way = random_below(random, 8);
  if (way == 0 && changed.name)
    json_object_del(changed.parent, changed.name);
  else if (way == 0)
    json_array_remove(changed.parent, changed.index);
  else if (changed.name)
    json_object_set_new(changed.parent, changed.name, draw_value(root, changed.value, random));
  else if (way == 1)
    json_array_append_new(changed.parent, json_deep_copy(changed.value));
  else
    json_array_set_new(changed.parent, changed.index, draw_value(root, changed.value, random));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  random_stream random = {seed};
  json_t *root = seed % 2 ? json_loadb((const char *)data, size, 0, NULL) : NULL;
  member changed = pick_member(root, &random);
  if (changed.value) {
    change(root, changed, &random);
    size = MIN(json_dumpb(root, (char *)data, room, JSON_COMPACT), room);
  }
  json_decref(root);
  return changed.value ? size : LLVMFuzzerMutate(data, size, room);
}
