/* Scratch directories, made-up data sets and a table of file operations that fails on request. */
#ifndef STOKER_TESTS_FORMAT_FIXTURES_H
#define STOKER_TESTS_FORMAT_FIXTURES_H

#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../support/remove_tree.h"
#include "format/store.h"
#include "format/store_writer.h"

/* Filled by the calls under test, on the main thread. */
extern stoker_error last_error;

#define assert_status(call, expected) check_status(call, expected, __FILE__, __LINE__)
#define assert_ok(call) assert_status(call, STOKER_OK)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
#define assert_fails(call, expected, part)                                                         \
  (assert_status(call, expected), assert_contains(last_error.message, part))

void check_status(stoker_status status, stoker_status expected, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);

/* ---- Files ---- */

/* Such a test runs in an empty directory of its own. */
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)
int enter_scratch(void **state);
int leave_scratch(void **state);

typedef struct {
  char text[PATH_MAX];
} short_path;

/* Makes the folders on the way. */
void write_file(const char *path, const void *data, size_t size);
void write_and_free(const char *path, byte_buffer file);
void write_text(const char *path, const char *text);
byte_buffer read_file(const char *path);
void flip_byte(const char *path, uint64_t offset);
bool exists(const char *path);

/* A hash of the names and contents of the files in a directory. */
uint64_t directory_hash(const char *path);

/* ---- Made-up data sets ---- */

typedef struct {
  size_t records;
  uint64_t shard_size; /* 0: one shard */
  uint64_t seed;
  const io_table *io; /* NULL: local files */
  bool overwrite, append;
} made_up;

/* Record n has the key "key/n", the class n % 4 - 1 of "ant", "bee" and "cat", and two chunks. */
stoker_status write_made_up(const char *path, made_up recipe);

/* Reads all of a record. Sets `is_right` to whether it is what write_made_up wrote. */
stoker_status read_made_up(store *store, uint64_t record, uint64_t seed, bool *is_right,
                           stoker_error *error);

/* Fails the test unless the data set is intact and is this one. */
void assert_made_up(const char *path, made_up recipe);

short_path shard_path(const char *directory, size_t number);

/* Replaces the first `from` in the manifest, and then its checksum too if asked. */
void edit_manifest(const char *directory, const char *from, const char *to, bool mend_checksum);

/* Gives how many damages store_verify reports, and their messages, a line each. */
size_t count_damage(const char *directory, const char **messages);

/* ---- Watched file operations ---- */

typedef struct {
  io_table table;
  atomic_int opens, reads;
  int changes;    /* operations so far that write, sync, rename or make something */
  int fail_at;    /* the one among those that fails with ENOSPC, from 1. 0: none */
  char log[4096]; /* s for a sync, r a rename, m that of the manifest, d a directory's sync */
} watched_io;

void watch_io(watched_io *watched, int fail_at);

/* An image and a class, as a packed folder has. */
schema folder_schema(const char *const *classes, size_t class_count);

#endif
