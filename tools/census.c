#include "census.h"

#include <stdlib.h>

#include "format/image_info.h"
#include "meter.h"

enum { FIRST_TRANSPOSED_ORIENTATION = 5, METER_STEP = 4096 };

const schema_field *first_field(const schema *schema, field_type type) {
  for (size_t i = 0; i < schema->field_count; i++)
    if (schema->fields[i].type == type)
      return &schema->fields[i];
  return NULL;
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
}

stoker_status census_take(store *store, census *census, stoker_error *error) {
  memset(census, 0, sizeof *census);
  const schema_field *image = first_field(store_schema(store), FIELD_IMAGE);
  census->label = first_field(store_schema(store), FIELD_CLASS);
  census->class_count = census->label ? census->label->class_count : 0;
  if (!(census->class_records = calloc(census->class_count + 1, sizeof *census->class_records)))
    return FAIL_MEMORY(error);

  store_row row;
  for (uint64_t record = 0; record < store_size(store); record++) {
    TRY(store_find(store, record, &row, error));
    int64_t label = census->label ? (int64_t)load_u64(row.columns + census->label->column_at) : -1;
    if (label < 0)
      census->unlabelled++;
    else
      census->class_records[label]++;
    if (image)
      count_image(census, image_info_load(row.columns + image->column_at));
    if (record % METER_STEP == METER_STEP - 1)
      meter_update((int64_t)record, (int64_t)store_size(store));
  }
  return STOKER_OK;
}
