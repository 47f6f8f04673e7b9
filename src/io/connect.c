/* Chooses the table for a path or a URL. */
#include <stdlib.h>

#include "io/remote/bucket.h"
#include "io/remote/table.h"
#include "io/url.h"

stoker_status io_connect(const char *path, const stoker_dataset_options *options,
                         const io_table **io, char **name, stoker_error *error) {
  static const stoker_dataset_options no_options;
  bool is_url = path_is_url(path);
  *io = &io_posix;
  *name = is_url ? url_public_name(path) : strdup(path);
  if (!*name)
    return FAIL_MEMORY(error);
  stoker_status status =
      is_url ? remote_table_create(path, *name, options ? options : &no_options, io, error)
             : STOKER_OK;
  if (status != STOKER_OK) {
    error_prepend(error, "%s: ", *name);
    free(*name);
    *name = NULL;
  }
  return status;
}

stoker_status io_connect_output(const char *path, const io_table *local, const io_table **io,
                                stoker_error *error) {
  *io = local ? local : &io_posix;
  stoker_status status = path_is_url(path) ? bucket_table_create(path, io, error) : STOKER_OK;
  if (status != STOKER_OK) {
    char *name = url_public_name(path);
    error_prepend(error, "%s: ", name ? name : "a URL");
    free(name);
  }
  return status;
}
