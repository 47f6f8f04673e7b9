#include "io/remote/bucket.h"

#include <stdlib.h>

#include "io/remote/table.h"
#include "io/remote/upload.h"

typedef enum { HANDLE_READ, HANDLE_NEW, HANDLE_LOCK } handle_kind;

/* What every io_file of this table points to. */
typedef struct handle {
  handle_kind kind;
  io_file read;
  /* A new file waits in its lock's list, from its closing to its upload. */
  struct handle *next;
  upload upload; /* a lock's has its own URL alone */
  lease *lease;
  struct handle *waiting, *last_sent;
} handle;

typedef struct {
  io_table io;
  const io_table *reads;
  site *site;
  handle *locks;
  int failure; /* the first that lasts */
  stoker_error explanation;
} bucket;

static bucket *bucket_of(const io_table *io) {
  return (bucket *)io;
}

static int earlier_failure(const bucket *bucket) {
  if (bucket->failure)
    io_explain("%s", bucket->explanation.message);
  return bucket->failure;
}

/* ENOENT and ESTALE come with an explanation, and would mean more to the callers than they do. */
static int lasting(bucket *bucket, int failure) {
  bucket->failure = failure == ENOENT || failure == ESTALE ? IO_EXPLAINED : failure;
  if (failure)
    error_write(&bucket->explanation, "%s", io_explanation());
  return bucket->failure;
}

/* Callers take some failures to read for a file's absence, and must not go on to write. */
static int after_reading(bucket *bucket, int failure) {
  return failure == IO_EXPLAINED || failure == ECANCELED ? lasting(bucket, failure) : failure;
}

/* ---- Handles ---- */

static handle *make_handle(handle_kind kind, const char *url) {
  handle *made = malloc(sizeof *made);
  char *copy = strdup(url);
  if (made && copy) {
    *made = (handle){.kind = kind, .upload = {.url = copy, .file.descriptor = -1}};
    return made;
  }
  free(made);
  free(copy);
  return NULL;
}

static void drop_content(handle *file) {
  if (file->upload.file.descriptor >= 0)
    io_posix.close(&io_posix, file->upload.file);
  file->upload.file.descriptor = -1;
}

static void free_handle(handle *file) {
  if (!file)
    return;
  drop_content(file);
  free(file->upload.url);
  free(file->upload.source);
  free(file);
}

/* Takes the one with this URL out of a list. NULL if there is none. */
static handle *take(handle **list, const char *url) {
  while (*list && strcmp((*list)->upload.url, url) != 0)
    list = &(*list)->next;
  handle *found = *list;
  if (found) {
    *list = found->next;
    found->next = NULL;
  }
  return found;
}

static void put_last(handle **list, handle *file) {
  while (*list)
    list = &(*list)->next;
  *list = file;
}

static text_span folder_of(const char *url) {
  return span_without_slashes((text_span){url, (int)(strrchr(url, '/') - url)});
}

static handle *lock_on(const bucket *bucket, text_span folder) {
  for (handle *lock = bucket->locks; lock; lock = lock->next) {
    text_span own = folder_of(lock->upload.url);
    if (own.size == folder.size && memcmp(own.text, folder.text, own.size) == 0)
      return lock;
  }
  return NULL;
}

/* Takes over the file. */
static int add_waiting(const bucket *bucket, handle *file) {
  handle *lock = lock_on(bucket, folder_of(file->upload.url));
  if (lock)
    put_last(&lock->waiting, file);
  else
    free_handle(file);
  return lock ? 0 : ENOLCK;
}

/* ---- Reading ---- */

static int bucket_open(const io_table *io, const char *path, io_file *opened, uint64_t *size) {
  bucket *bucket = bucket_of(io);
  if (bucket->failure)
    return earlier_failure(bucket);
  handle *file = opened->pointer = make_handle(HANDLE_READ, path);
  int failure = file ? bucket->reads->open(bucket->reads, path, &file->read, size) : ENOMEM;
  if (failure)
    free_handle(file);
  return after_reading(bucket, failure);
}

static int bucket_read(const io_table *io, io_file opened, uint64_t offset, void *to, size_t size,
                       size_t *done) {
  bucket *bucket = bucket_of(io);
  const handle *file = opened.pointer;
  *done = 0;
  if (bucket->failure)
    return earlier_failure(bucket);
  return after_reading(bucket,
                       bucket->reads->read(bucket->reads, file->read, offset, to, size, done));
}

static int bucket_list(const io_table *io, const char *directory,
                       int (*visit)(void *context, const char *name), void *context) {
  bucket *bucket = bucket_of(io);
  if (bucket->failure)
    return earlier_failure(bucket);
  return after_reading(bucket, bucket->reads->list(bucket->reads, directory, visit, context));
}

/* ---- New files ---- */

static int explain_scratch(int failure) {
  return failure ? io_explain("it waits for its upload in a local file, which fails: %s. Name a "
                              "folder with room for a shard in TMPDIR.",
                              strerror(failure))
                 : 0;
}

static int bucket_create(const io_table *io, const char *path, io_file *opened) {
  (void)io;
  handle *file = opened->pointer = make_handle(HANDLE_NEW, path);
  int failure = file ? io_open_scratch(NULL, &file->upload.file) : ENOMEM;
  if (failure)
    free_handle(file);
  return failure == ENOMEM ? failure : explain_scratch(failure);
}

static int bucket_append(const io_table *io, io_file opened, const void *data, size_t size) {
  (void)io;
  handle *file = opened.pointer;
  file->upload.size += size;
  return explain_scratch(io_posix.append(&io_posix, file->upload.file, data, size));
}

static int bucket_copy(const io_table *io, const char *from, uint64_t size, const char *to) {
  if (!url_is_s3(from))
    return EXDEV;
  handle *file = make_handle(HANDLE_NEW, to);
  if (!file || !(file->upload.source = strdup(from))) {
    free_handle(file);
    return ENOMEM;
  }
  file->upload.size = size;
  return add_waiting(bucket_of(io), file);
}

/* ---- Changes ---- */

static int bucket_sync_directory(const io_table *io, const char *path) {
  bucket *bucket = bucket_of(io);
  handle *lock = lock_on(bucket, span_without_slashes(span_of(path)));
  while (lock && lock->waiting) {
    if (bucket->failure)
      return earlier_failure(bucket);
    free_handle(lock->last_sent);
    handle *file = lock->last_sent = take(&lock->waiting, lock->waiting->upload.url);
    int failure = upload_send(bucket->site, lock->lease, &file->upload);
    drop_content(file);
    if (failure)
      return lasting(bucket, failure);
  }
  return 0;
}

static int bucket_put(const io_table *io, const char *path, byte_span content) {
  bucket *bucket = bucket_of(io);
  if (bucket->failure)
    return earlier_failure(bucket);
  /* S3 would take these for the making of a bucket, or of a folder's marker. */
  text_span key = url_split(path).path;
  if (!key.size || key.text[key.size - 1] == '/')
    return EISDIR;
  handle *file = make_handle(HANDLE_NEW, path);
  if (!file)
    return ENOMEM;
  file->upload.bytes = content.data ? content.data : (const uint8_t *)"";
  file->upload.size = content.size;
  int failure = lasting(bucket, upload_send(bucket->site, NULL, &file->upload));
  free_handle(file);
  return failure;
}

static int delete_object(const bucket *bucket, lease *lease, const char *url) {
  /* Stoker's hidden files are small. */
  if (strrchr(url, '/')[1] != '.')
    upload_drop_unfinished(bucket->site, lease, url);
  char *path = s3_path(url, "");
  http_answer answer = {0};
  int failure =
      path ? lease_send(lease, (change){.method = "DELETE", .path = path}, &answer) : ENOMEM;
  buffer_free(&answer.text);
  free(path);
  return failure == ENOENT ? 0 : failure;
}

static int bucket_remove(const io_table *io, const char *path) {
  bucket *bucket = bucket_of(io);
  handle *lock = lock_on(bucket, folder_of(path));
  if (!lock || strcmp(path, lock->upload.url) == 0)
    return 0; /* a folder, or the lock itself */
  free_handle(take(&lock->waiting, path));
  return bucket->failure ? earlier_failure(bucket)
                         : lasting(bucket, delete_object(bucket, lock->lease, path));
}

static int bucket_rename(const io_table *io, const char *from, const char *to) {
  bucket *bucket = bucket_of(io);
  handle *lock = lock_on(bucket, folder_of(from));
  if (bucket->failure || !lock)
    return lock ? earlier_failure(bucket) : ENOLCK;
  upload renamed = {.url = strdup(to)};
  if (!renamed.url)
    return ENOMEM;
  handle *file = take(&lock->waiting, from);
  if (file) {
    free(file->upload.url);
    file->upload.url = renamed.url;
    return add_waiting(bucket, file);
  }
  const upload *sent = lock->last_sent ? &lock->last_sent->upload : NULL;
  int failure =
      sent && strcmp(sent->url, from) == 0
          ? lasting(bucket, upload_copy(bucket->site, lock->lease, from, sent->etag, &renamed))
          : EXDEV;
  free(renamed.url);
  if (!failure)
    bucket_remove(io, from);
  return failure;
}

/* ---- Locks ---- */

static int bucket_lock(const io_table *io, const char *path, io_file *opened) {
  bucket *bucket = bucket_of(io);
  if (bucket->failure)
    return earlier_failure(bucket);
  handle *lock = opened->pointer = make_handle(HANDLE_LOCK, path);
  int failure = lock ? lease_take(bucket->site, path, &lock->lease) : ENOMEM;
  if (failure)
    free_handle(lock);
  else
    put_last(&bucket->locks, lock);
  return failure == EWOULDBLOCK ? failure : lasting(bucket, failure);
}

static void unlock(bucket *bucket, handle *lock) {
  take(&bucket->locks, lock->upload.url);
  lease_end(lock->lease, bucket->failure);
  while (lock->waiting)
    free_handle(take(&lock->waiting, lock->waiting->upload.url));
  free_handle(lock->last_sent);
}

/* ---- The table ---- */

static int bucket_close(const io_table *io, io_file opened) {
  bucket *bucket = bucket_of(io);
  handle *file = opened.pointer;
  if (file->kind == HANDLE_NEW)
    return add_waiting(bucket, file);
  if (file->kind == HANDLE_LOCK)
    unlock(bucket, file);
  else
    bucket->reads->close(bucket->reads, file->read);
  free_handle(file);
  return 0;
}

static void ignore_hint(const io_table *io, io_file file, uint64_t offset, size_t size) {
  (void)io, (void)file, (void)offset, (void)size;
}

static int bucket_sync(const io_table *io, io_file file) {
  (void)io, (void)file;
  return 0;
}

static int bucket_make_directory(const io_table *io, const char *path) {
  (void)io, (void)path;
  return EEXIST;
}

static void bucket_release(const io_table *io) {
  io_release(bucket_of(io)->reads);
  free(bucket_of(io));
}

/* It has no `expect`, so that opening a file tells whether it is there. */
static const io_table operations = {.open = bucket_open,
                                    .read = bucket_read,
                                    .will_need = ignore_hint,
                                    .close = bucket_close,
                                    .list = bucket_list,
                                    .create = bucket_create,
                                    .append = bucket_append,
                                    .will_sync = ignore_hint,
                                    .sync = bucket_sync,
                                    .rename = bucket_rename,
                                    .remove = bucket_remove,
                                    .make_directory = bucket_make_directory,
                                    .sync_directory = bucket_sync_directory,
                                    .lock = bucket_lock,
                                    .is_remote = true,
                                    .copy = bucket_copy,
                                    .put = bucket_put,
                                    .release = bucket_release};

stoker_status bucket_table_create(const char *url, const io_table **io, stoker_error *error) {
  if (!url_is_s3(url))
    return FAIL(error, STOKER_ERROR_IO,
                "Stoker writes to local paths and s3:// URLs, and to no other. Write to one of "
                "those, and then copy the files there.");
  if (!url_has_plain_path(url))
    return FAIL(error, STOKER_ERROR_IO,
                "a folder's name in it is empty, \".\" or \"..\", which servers take in different "
                "ways. Leave that out.");
  bucket *bucket = calloc(1, sizeof *bucket);
  if (!bucket)
    return FAIL_MEMORY(error);
  bucket->io = operations;
  stoker_status status =
      remote_table_create(url, url, &(stoker_dataset_options){0}, &bucket->reads, error);
  if (status != STOKER_OK) {
    free(bucket);
    return status;
  }
  bucket->site = remote_table_site(bucket->reads);
  *io = &bucket->io;
  return STOKER_OK;
}
