#include "pack/content.h"

#include "io/io.h"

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

bool is_fault_of_file(int failure) {
  static const int faults[] = {EACCES, EPERM,  ENOENT, ENOTDIR,     EISDIR,
                               ELOOP,  ESPIPE, ENXIO,  ENAMETOOLONG};
  for (size_t i = 0; i < COUNT_OF(faults); i++)
    if (failure == faults[i])
      return true;
  return false;
}

stoker_status content_failure(int failure, stoker_error *error) {
  error_write(error, "it can't be read: %s",
              failure == IO_EXPLAINED ? io_explanation() : strerror(failure));
  if (is_fault_of_file(failure))
    return STOKER_ERROR_SOURCE;
  return failure == ENOMEM ? STOKER_ERROR_MEMORY : STOKER_ERROR_IO;
}
