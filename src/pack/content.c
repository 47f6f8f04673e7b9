#include "pack/content.h"

#include <errno.h>

#define LARGEST_CONTENT (UINT64_C(2) << 30)

stoker_status content_resize(content *content, uint64_t size, stoker_error *error) {
  content->bytes.size = 0;
  if (size > LARGEST_CONTENT)
    return FAIL(error, STOKER_ERROR_SOURCE, "it is larger than the limit of 2 GiB");
  if (content->admit)
    TRY(content->admit(content->context, size, error));
  TRY(buffer_reserve(&content->bytes, size, error));
  content->bytes.size = size;
  return STOKER_OK;
}

bool is_shortage(int failure) {
  return failure == ENOMEM || failure == EMFILE || failure == ENFILE;
}

stoker_status content_failure(int failure, stoker_error *error) {
  error_write(error, "it can't be read: %s", strerror(failure));
  if (!is_shortage(failure))
    return STOKER_ERROR_SOURCE;
  return failure == ENOMEM ? STOKER_ERROR_MEMORY : STOKER_ERROR_IO;
}
