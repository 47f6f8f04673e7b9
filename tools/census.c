#include "census.h"

#include <stdlib.h>

#include "field_value.h"
#include "format/image_info.h"
#include "meter.h"

enum { FIRST_TRANSPOSED_ORIENTATION = 5, METER_STEP = 4096 };

static const schema_field *find_label(const schema *schema) {
  int named = schema_find(schema, "label");
  if (named >= 0 && schema->fields[named].class_numbers)
    return &schema->fields[named];
  const schema_field *single = schema_first(schema, FIELD_CLASS);
  return single ? single : schema_first(schema, FIELD_CLASSES);
}

static void widen(spread *spread, uint64_t value, bool is_first) {
  spread->least = is_first ? value : MIN(spread->least, value);
  spread->most = MAX(spread->most, value);
  spread->sum += (double)value;
}

static void count_image(census *census, image_info info) {
  if (info.codec == CODEC_NONE)
    return;
  bool is_transposed = info.orientation >= FIRST_TRANSPOSED_ORIENTATION;
  widen(&census->width, is_transposed ? info.height : info.width, census->images == 0);
  widen(&census->height, is_transposed ? info.width : info.height, census->images == 0);
  census->images++;
  census->turned += info.orientation > 1;
  census->by_codec[info.codec]++;
  census->by_kept[info.kept]++;
  census->by_source[info.source + 1]++;
  census->deep += info.bits == 16;
}

typedef struct {
  record_reader reader;
  byte_buffer places;
} scratch;

/* Its messages give the cause alone. */
static stoker_status count_classes(store *store, census *census, const store_row *row,
                                   scratch *scratch, stoker_error *error) {
  TRY(record_open(&scratch->reader, &row->place, error));
  bool has_value;
  TRY(field_value_read(store, row, &scratch->reader, census->label - store_schema(store)->fields,
                       &scratch->places, &has_value, error));
  size_t count = has_value ? scratch->places.size / sizeof(uint32_t) : 0;
  for (size_t i = 0; i < count; i++)
    census->class_records[((const uint32_t *)scratch->places.data)[i]]++;
  census->unlabelled += count == 0;
  return STOKER_OK;
}

static stoker_status count_label(store *store, census *census, const store_row *row,
                                 scratch *scratch, stoker_error *error) {
  if (census->label && census->label->type == FIELD_CLASSES) {
    stoker_status status = count_classes(store, census, row, scratch, error);
    return status == STOKER_OK ? status : store_blame(store, row->record, status, error);
  }
  int64_t label = census->label ? (int64_t)load_u64(row->columns + census->label->column_at) : -1;
  if (label < 0)
    census->unlabelled++;
  else
    census->class_records[label]++;
  return STOKER_OK;
}

static stoker_status count_records(store *store, census *census, scratch *scratch,
                                   stoker_error *error) {
  const schema_field *image = schema_first(store_schema(store), FIELD_IMAGE);
  const schema_field *mask = schema_first(store_schema(store), FIELD_MASK);
  store_row row;
  for (uint64_t record = 0; record < store_size(store); record++) {
    TRY(store_find(store, record, &row, error));
    TRY(count_label(store, census, &row, scratch, error));
    if (image)
      count_image(census, image_info_load(row.columns + image->column_at));
    census->masks += mask && image_info_load(row.columns + mask->column_at).codec != CODEC_NONE;
    if (record % METER_STEP == METER_STEP - 1)
      meter_update((int64_t)record, (int64_t)store_size(store));
  }
  return STOKER_OK;
}

stoker_status census_take(store *store, census *census, stoker_error *error) {
  memset(census, 0, sizeof *census);
  census->label = find_label(store_schema(store));
  census->class_count = census->label ? census->label->class_count : 0;
  if (!(census->class_records = calloc(census->class_count + 1, sizeof *census->class_records)))
    return FAIL_MEMORY(error);
  scratch scratch = {0};
  stoker_status status = count_records(store, census, &scratch, error);
  record_reader_free(&scratch.reader);
  buffer_free(&scratch.places);
  return status;
}
