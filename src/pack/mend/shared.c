#include "pack/mend/shared.h"

#include "io/io.h"
#include "io/url.h"
#include "pack/lineage.h"

static stoker_status copy_fields(const schema *own, schema *copy, stoker_error *error) {
  for (size_t i = 0; i < own->field_count; i++)
    if (own->fields[i].type == FIELD_OTHER)
      return FAIL(error, STOKER_ERROR_UNSUPPORTED,
                  "the field \"%s\" has a type that this Stoker doesn't know. Upgrade Stoker.",
                  own->fields[i].name);
  byte_buffer text = {0};
  stoker_status status = schema_describe(own, &text, error);
  if (status == STOKER_OK)
    status = schema_from_description((byte_span){text.data, text.size}, copy, error);
  buffer_free(&text);
  return status;
}

static stoker_status compare_field(const schema_field *common, const schema_field *own,
                                   stoker_error *error) {
  schema_field alike = *common;
  if (common->type == FIELD_MASK)
    alike.view.dtype = own->view.dtype;
  if (schema_fields_match(&alike, own))
    return STOKER_OK;
  stoker_error expected, found;
  schema_field_form(common, expected.message, sizeof expected.message);
  schema_field_form(own, found.message, sizeof found.message);
  return FAIL(error, STOKER_ERROR_SOURCE, "it has \"%s\" (%s) in place of \"%s\" (%s)", own->name,
              found.message, common->name, expected.message);
}

stoker_status fields_join(schema *common, const schema *own, stoker_error *error) {
  if (common->field_count == 0)
    return copy_fields(own, common, error);
  if (own->field_count != common->field_count)
    return FAIL(error, STOKER_ERROR_SOURCE, "the number of its fields is %zu, not %zu",
                own->field_count, common->field_count);
  for (size_t i = 0; i < own->field_count; i++)
    TRY(compare_field(&common->fields[i], &own->fields[i], error));
  for (size_t i = 0; i < own->field_count; i++)
    if (own->fields[i].view.dtype == STOKER_DTYPE_UINT16)
      common->fields[i].view.dtype = STOKER_DTYPE_UINT16;
  return STOKER_OK;
}

static bool url_lies_within(const char *inner, const char *outer) {
  text_span folder = span_without_slashes(url_split(outer).path), path = url_split(inner).path;
  return url_same_origin(inner, outer) && strncmp(path.text, folder.text, folder.size) == 0 &&
         (path.size == folder.size || path.text[folder.size] == '/');
}

stoker_status refuse_output_within(const char *input, const char *out, stoker_error *error) {
  bool is_within = url_is_s3(out) && url_lies_within(out, input);
  struct stat directory;
  if (!path_is_url(input) && !path_is_url(out) && stat(input, &directory) == 0) {
    lineage around = {0};
    stoker_status status = lineage_trace(&around, out, error);
    is_within = lineage_has(&around, &directory);
    lineage_free(&around);
    TRY(status);
  }
  return is_within ? REFUSE(error, "writing to %s would change %s. Choose a directory outside it.",
                            out, input)
                   : STOKER_OK;
}
