#include "codec/source_rows.h"
#include "fuzz.h"

bool is_small_file(byte_span file) {
  source_rows rows = {0};
  stoker_value value = value_of_file(file);
  bool is_small = source_rows_open(&rows, &value, false, NULL) != STOKER_OK ||
                  is_small_image(rows.image.format.width, rows.image.format.height);
  source_rows_free(&rows);
  return is_small;
}
