#include "pack/containers/tf_example.h"

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5, WIRE_BITS = 3 };

/* Example.features, Features.feature, a map entry's key and a list's values all have number 1. */
enum { FIRST_FIELD = 1, ENTRY_VALUE = 2 };

typedef struct {
  uint64_t number;
  int wire;
  byte_span payload; /* without the length of WIRE_BYTES */
} wire_field;

static bool take_varint(byte_span *rest, uint64_t *value) {
  *value = 0;
  for (int shift = 0; shift < 64 && rest->size; shift += 7) {
    uint8_t byte = *rest->data++;
    rest->size--;
    *value |= (uint64_t)(byte & 0x7F) << shift;
    if (byte < 0x80)
      return true;
  }
  return false;
}

static bool measure_payload(byte_span *rest, int wire, uint64_t *size) {
  byte_span after = *rest;
  switch (wire) {
  case WIRE_VARINT:
    if (!take_varint(&after, size))
      return false;
    *size = rest->size - after.size;
    return true;
  case WIRE_BYTES:
    return take_varint(rest, size);
  default:
    *size = wire == WIRE_FIXED32 ? sizeof(uint32_t) : sizeof(uint64_t);
    return wire == WIRE_FIXED32 || wire == WIRE_FIXED64;
  }
}

static bool take_field(byte_span *rest, wire_field *field) {
  uint64_t tag, size;
  if (!take_varint(rest, &tag))
    return false;
  field->number = tag >> WIRE_BITS;
  field->wire = tag & ((1 << WIRE_BITS) - 1);
  if (!field->number || !measure_payload(rest, field->wire, &size) || size > rest->size)
    return false;
  field->payload = (byte_span){rest->data, size};
  *rest = (byte_span){rest->data + size, rest->size - size};
  return true;
}

/* A number stands alone, or packed with others. Its bytes are the same either way. */
static bool add_values(tf_feature *feature, const wire_field *field, uint8_t *numbers) {
  byte_span rest = field->payload;
  if (feature->kind == FEATURE_BYTES) {
    if (!feature->count++)
      feature->bytes = rest;
    return field->wire == WIRE_BYTES;
  }
  if (feature->kind == FEATURE_FLOAT) {
    if (rest.size % sizeof(float))
      return false;
    if (numbers)
      memcpy(numbers + feature->count * sizeof(float), rest.data, rest.size);
    feature->count += rest.size / sizeof(float);
    return field->wire == WIRE_BYTES || field->wire == WIRE_FIXED32;
  }
  for (uint64_t value; rest.size; feature->count++) {
    if (!take_varint(&rest, &value))
      return false;
    if (!feature->count)
      feature->number = (int64_t)value;
    if (numbers)
      store_u64(numbers + feature->count * sizeof value, value);
  }
  return field->wire == WIRE_BYTES || field->wire == WIRE_VARINT;
}

static bool read_list(tf_feature *feature, uint8_t *numbers) {
  wire_field field;
  for (byte_span rest = feature->list; rest.size;)
    if (!take_field(&rest, &field) ||
        (field.number == FIRST_FIELD && !add_values(feature, &field, numbers)))
      return false;
  return true;
}

static bool find_list(byte_span rest, tf_feature *feature) {
  for (wire_field field; rest.size;) {
    if (!take_field(&rest, &field) || field.wire != WIRE_BYTES || field.number > FEATURE_INT64)
      return false;
    feature->kind = (feature_kind)field.number;
    feature->list = field.payload;
  }
  return true;
}

static bool read_entry(byte_span rest, tf_feature *feature) {
  *feature = (tf_feature){.name.data = rest.data};
  for (wire_field field; rest.size;) {
    if (!take_field(&rest, &field) || field.wire != WIRE_BYTES)
      return false;
    if (field.number == FIRST_FIELD)
      feature->name = field.payload;
    else if (field.number != ENTRY_VALUE || !find_list(field.payload, feature))
      return false;
  }
  return read_list(feature, NULL);
}

static bool take_message(byte_span *rest, byte_span *message) {
  wire_field field;
  if (!take_field(rest, &field))
    return false;
  *message = field.payload;
  return field.number == FIRST_FIELD && field.wire == WIRE_BYTES;
}

bool tf_example_visit(byte_span example, void (*visit)(void *context, const tf_feature *feature),
                      void *context) {
  for (byte_span features, entry; example.size;) {
    if (!take_message(&example, &features))
      return false;
    for (tf_feature feature; features.size; visit(context, &feature))
      if (!take_message(&features, &entry) || !read_entry(entry, &feature))
        return false;
  }
  return true;
}

void tf_feature_numbers(const tf_feature *feature, void *to) {
  read_list(&(tf_feature){.kind = feature->kind, .list = feature->list}, to);
}
