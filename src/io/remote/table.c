#include "io/remote/table.h"

#include <search.h>
#include <stdlib.h>

#include "io/cache/cache.h"
#include "io/remote/listing.h"
#include "io/remote/object.h"
#include "io/remote/settings.h"

typedef struct {
  const char *name; /* within the folder. It comes first, so that a name alone can be looked up */
  remote_object object;
  byte_buffer start; /* of one that is not expected */
  char name_room[];
} remote_file;

typedef struct {
  io_table io;
  site site;
  size_t name_size;
  void *expected; /* a tree of remote_file, by name */
  cache_folder *cache;
} remote_table;

/* The operations take a constant table, since most tables are. */
static remote_table *table_of(const io_table *io) {
  return (remote_table *)io;
}

site *remote_table_site(const io_table *io) {
  return &table_of(io)->site;
}

/* ---- Files ---- */

static const char *name_within(const remote_table *table, const char *path) {
  path += strnlen(path, table->name_size);
  return path + strspn(path, "/");
}

static int compare_names(const void *first, const void *second) {
  return strcmp(*(const char *const *)first, *(const char *const *)second);
}

static remote_file *find_expected(remote_table *table, const char *path) {
  const char *name = name_within(table, path);
  remote_file **found = (remote_file **)tfind((const void *)&name, &table->expected, compare_names);
  return found ? *found : NULL;
}

static void destroy_file(void *opened) {
  remote_file *file = opened;
  free(file->object.path);
  buffer_free(&file->start);
  free(file);
}

static remote_file *create_file(const remote_table *table, const char *path) {
  const char *name = name_within(table, path);
  size_t size = strlen(name) + 1;
  remote_file *file = calloc(1, sizeof *file + size);
  if (!file)
    return NULL;
  file->name = memcpy(file->name_room, name, size);
  if ((file->object.path = site_path(&table->site, name)))
    return file;
  destroy_file(file);
  return NULL;
}

static int remote_expect(const io_table *io, const char *path, io_identity identity) {
  remote_table *table = table_of(io);
  if (find_expected(table, path))
    return 0;
  remote_file *file = create_file(table, path);
  if (!file)
    return ENOMEM;
  file->object.is_expected = true;
  file->object.identity = identity;
  if (!tsearch(file, &table->expected, compare_names)) {
    destroy_file(file);
    return ENOMEM;
  }
  return table->cache ? cache_folder_expect(table->cache, identity) : 0;
}

static int probe(remote_table *table, remote_file *file) {
  connection *connection;
  int failure = connection_borrow(&table->site, &connection);
  if (failure)
    return failure;
  failure = object_probe(&table->site, connection, &file->object, &file->start);
  connection_return(connection);
  return failure;
}

static int remote_open(const io_table *io, const char *path, io_file *opened, uint64_t *size) {
  remote_table *table = table_of(io);
  remote_file *file = find_expected(table, path);
  if (!file) {
    if (!(file = create_file(table, path)))
      return ENOMEM;
    int failure = probe(table, file);
    if (failure) {
      destroy_file(file);
      return failure;
    }
  }
  opened->pointer = file;
  *size = file->object.identity.size;
  return 0;
}

static int remote_close(const io_table *io, io_file opened) {
  (void)io;
  remote_file *file = opened.pointer;
  if (!file->object.is_expected)
    destroy_file(file);
  return 0;
}

/* ---- Reading ---- */

typedef struct {
  site *site;
  remote_object *object;
  connection *connection;
} reading;

static int read_from_site(void *context, uint64_t offset, scatter to) {
  const reading *reading = context;
  int failure = object_read(reading->site, reading->connection, reading->object, offset, to);
  return failure == ENOENT ? IO_EXPLAINED : failure;
}

static int remote_read(const io_table *io, io_file opened, uint64_t offset, void *to, size_t size,
                       size_t *done) {
  remote_table *table = table_of(io);
  remote_file *file = opened.pointer;
  io_identity identity = file->object.identity;
  size = offset < identity.size ? MIN(size, identity.size - offset) : 0;
  *done = offset < file->start.size ? MIN(size, file->start.size - offset) : 0;
  if (*done)
    memcpy(to, file->start.data + offset, *done);
  if (*done == size)
    return 0;

  /* Borrowed for a hit too, since that is what bounds the cache's descriptors. */
  reading reading = {.site = &table->site, .object = &file->object};
  int failure = connection_borrow(&table->site, &reading.connection);
  if (failure)
    return failure;
  if (table->cache && file->object.is_expected)
    failure = cache_read(table->cache, identity, offset, to, size, read_from_site, &reading);
  else
    failure =
        read_from_site(&reading, offset + *done, scatter_of((uint8_t *)to + *done, size - *done));
  connection_return(reading.connection);
  *done = failure ? 0 : size;
  return failure;
}

static void remote_distrust(const io_table *io, const char *path) {
  remote_table *table = table_of(io);
  const remote_file *file = find_expected(table, path);
  if (file && table->cache)
    cache_folder_remove(table->cache, file->object.identity);
}

static int remote_list(const io_table *io, const char *directory,
                       int (*visit)(void *context, const char *name), void *context) {
  remote_table *table = table_of(io);
  return list_folder(&table->site, name_within(table, directory), visit, context);
}

static void remote_will_need(const io_table *io, io_file file, uint64_t offset, size_t size) {
  (void)io, (void)file, (void)offset, (void)size;
}

/* ---- The table ---- */

static int refuse_file(const io_table *io, const char *path, io_file *file) {
  (void)io, (void)path, (void)file;
  return EROFS;
}

static int refuse_path(const io_table *io, const char *path) {
  return refuse_file(io, path, NULL);
}

static int refuse_rename(const io_table *io, const char *from, const char *to) {
  (void)to;
  return refuse_path(io, from);
}

static void remote_release(const io_table *io) {
  remote_table *table = table_of(io);
  tdestroy(table->expected, destroy_file);
  cache_folder_close(table->cache);
  site_close(&table->site);
  free(table);
}

/* It has none of the operations that need a file from `create`. */
static const io_table operations = {.open = remote_open,
                                    .read = remote_read,
                                    .will_need = remote_will_need,
                                    .close = remote_close,
                                    .list = remote_list,
                                    .create = refuse_file,
                                    .rename = refuse_rename,
                                    .link = refuse_rename,
                                    .remove = refuse_path,
                                    .make_directory = refuse_path,
                                    .sync_directory = refuse_path,
                                    .lock = refuse_file,
                                    .is_remote = true,
                                    .expect = remote_expect,
                                    .distrust = remote_distrust,
                                    .release = remote_release};

static stoker_status open_cache(remote_table *table, const stoker_dataset_options *options,
                                stoker_error *error) {
  const char *path = FIRST_SET(options->cache, variable("STOKER_CACHE"));
  uint64_t limit = options->cache_size;
  if (!path)
    return limit ? REFUSE(error, "cache_size needs a folder: give cache too") : STOKER_OK;
  if (!limit)
    TRY(variable_size("STOKER_CACHE_SIZE", &limit, error));
  return cache_folder_open(path, limit, &table->cache, error);
}

stoker_status remote_table_create(const char *url, const char *name,
                                  const stoker_dataset_options *options, const io_table **io,
                                  stoker_error *error) {
  remote_table *table = malloc(sizeof *table);
  if (!table)
    return FAIL_MEMORY(error);
  text_span folder = span_without_slashes(span_of(name));
  *table = (remote_table){.io = operations, .name_size = folder.size};
  stoker_status status = site_open(&table->site, url, options, error);
  if (status == STOKER_OK)
    status = open_cache(table, options, error);
  if (status == STOKER_OK)
    *io = &table->io;
  else
    remote_release(&table->io);
  return status;
}

void remote_table_drop_cache(const io_table *io) {
  remote_table *table = table_of(io);
  cache_folder_close(table->cache);
  table->cache = NULL;
}
