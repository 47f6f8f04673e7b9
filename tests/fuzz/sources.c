/* Whatever the packer reads. The first byte chooses among image files, tables and containers. */
#include "sources.h"

#include "base/hash.h"
#include "pack/inputs.h"
#include "scratch.h"

/* An archive can hold a great many items in a few bytes. */
enum { MOST_ITEMS = 64 };

static const struct {
  int ways;
  void (*try)(int way, uint8_t *file, size_t size);
  void (*add_seeds)(uint8_t first);
} PARTS[] = {{IMAGE_WAYS, try_image, add_image_seeds},
             {TABLE_WAYS, try_table, add_table_seeds},
             {CONTAINER_WAYS, try_container, add_container_seeds}};

static void take_warning(void *context, const char *message) {
  (void)context;
  CHECK(strlen(message) > 0);
}

static stoker_status read_items(source *source, reporter *reporter) {
  source_item item = {0};
  stoker_status status = source->get ? STOKER_OK : source->rewind(source, &last_error);
  int64_t count = source->get ? MIN(source->count, MOST_ITEMS) : MOST_ITEMS;
  for (int64_t i = 0; i < count && (status == STOKER_OK || status == STOKER_ERROR_SOURCE); i++) {
    assert_ok(item_clear(&item, source->fields, source->field_count, &(content){0}, &last_error));
    status = source->get ? source->get(source, i, &item, &last_error)
                         : source->next(source, &item, &last_error);
    CHECK(memchr(item.key, 0, sizeof item.key));
    for (size_t field = 0; status == STOKER_OK && field < source->field_count; field++)
      if (item.values[field].data) /* for ASan to see that all of it is there */
        hash_bytes(item.values[field].data, item.values[field].size, 0);
  }
  item_free(&item, source->field_count);
  if (status == STOKER_END && source->conclude)
    source->conclude(source, reporter);
  return status;
}

void read_source(const char *path, stoker_pack_options options) {
  options.warn = take_warning;
  short_path out = scratch_path("out");
  reporter reporter = {.options = &options, .source = path};
  source_request request = {
      .path = path, .out = out.text, .options = &options, .reporter = &reporter};
  inputs inputs = {0};
  stoker_status status = inputs_open(&inputs, &request, &last_error);
  CHECK(status != STOKER_ERROR_MEMORY);
  for (size_t i = 0; status == STOKER_OK && i < inputs.sources.count; i++)
    CHECK(read_items(inputs.sources.splits[i].source, &reporter) != STOKER_ERROR_MEMORY);
  inputs_close(&inputs);
}

void fuzz_input(uint8_t *input, size_t size) {
  int way = input[0];
  for (size_t i = 0; i < COUNT_OF(PARTS) && way >= 0; way -= PARTS[i++].ways)
    if (way < PARTS[i].ways)
      PARTS[i].try(way, input + 1, size - 1);
}

void fuzz_make_seeds(void) {
  for (size_t i = 0, first = 0; i < COUNT_OF(PARTS); first += PARTS[i++].ways)
    PARTS[i].add_seeds(first);
}
