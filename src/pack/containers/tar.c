#include "pack/containers/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>

enum { TAR_BLOCK = 512, CHECKSUM_AT = 148, CHECKSUM_SIZE = 8, INPUT_SIZE = 32 << 10 };

struct tar_reader {
  const volume *volume;
  stream *stream;
  reporter *reporter;
  struct archive *archive;
  /* In any other locale, libarchive would convert and normalise the names. */
  locale_t plain_locale;
  uint64_t member_start, member_end; /* of the last member, with its header and padding */
  stoker_status input_status;
  stoker_error input_error;
  uint8_t input[INPUT_SIZE];
};

bool tar_matches(byte_span head) {
  if (head.size < TAR_BLOCK)
    return false;
  long sum = 0;
  for (size_t i = 0; i < TAR_BLOCK; i++)
    sum += i >= CHECKSUM_AT && i < CHECKSUM_AT + CHECKSUM_SIZE ? ' ' : head.data[i];
  char digits[CHECKSUM_SIZE + 1] = "";
  memcpy(digits, head.data + CHECKSUM_AT, CHECKSUM_SIZE);
  return strtol(digits, NULL, 8) == sum;
}

static la_ssize_t read_input(struct archive *archive, void *context, const void **block) {
  (void)archive;
  tar_reader *tar = context;
  size_t done;
  *block = tar->input;
  tar->input_status = stream_read(tar->stream, tar->input, INPUT_SIZE, &done, &tar->input_error);
  return tar->input_status == STOKER_OK ? (la_ssize_t)done : ARCHIVE_FATAL;
}

static la_int64_t skip_input(struct archive *archive, void *context, la_int64_t size) {
  (void)archive;
  return (la_int64_t)stream_skip(((tar_reader *)context)->stream, size);
}

static stoker_status tar_failure(tar_reader *tar, stoker_error *error) {
  if (tar->input_status != STOKER_OK)
    return FAIL(error, tar->input_status, "%s", tar->input_error.message);
  if (archive_errno(tar->archive) == ENOMEM)
    return FAIL_MEMORY(error);
  uint64_t end = stream_offset(tar->stream);
  if (end < tar->member_end + TAR_BLOCK && stream_check_more(tar->stream, NULL) == STOKER_END)
    return DAMAGED(error, tar->volume, end < tar->member_end ? tar->member_start : tar->member_end,
                   "it is cut short at byte %" PRIu64 ", inside a member", end);
  const char *cause = archive_error_string(tar->archive);
  return DAMAGED(error, tar->volume, tar->member_end, "no tar member can be read there (%s)",
                 cause ? cause : "no reason given");
}

static stoker_status start_reading(tar_reader *tar, stoker_error *error) {
  tar->archive = archive_read_new();
  tar->plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  /* Without that option, a zeroed header would end the archive without a word. */
  if (!tar->archive || !tar->plain_locale ||
      archive_read_support_format_tar(tar->archive) != ARCHIVE_OK ||
      archive_read_set_options(tar->archive, "read_concatenated_archives") != ARCHIVE_OK)
    return FAIL_MEMORY(error);
  if (archive_read_open2(tar->archive, tar, NULL, read_input, skip_input, NULL) != ARCHIVE_OK)
    return tar_failure(tar, error);
  return STOKER_OK;
}

stoker_status tar_open(const volume *volume, stream *from, reporter *reporter, tar_reader **opened,
                       stoker_error *error) {
  tar_reader *tar = *opened = calloc(1, sizeof *tar);
  if (!tar)
    return FAIL_MEMORY(error);
  tar->volume = volume;
  tar->stream = from;
  tar->reporter = reporter;
  stoker_status status = start_reading(tar, error);
  if (status != STOKER_OK) {
    tar_close(tar);
    *opened = NULL;
  }
  return status;
}

void tar_close(tar_reader *tar) {
  if (!tar)
    return;
  archive_read_free(tar->archive);
  if (tar->plain_locale)
    freelocale(tar->plain_locale);
  free(tar);
}

/* A writer that was never closed leaves no end marker, whether or not it wrote everything. */
static stoker_status finish(tar_reader *tar, stoker_error *error) {
  if (tar->input_status != STOKER_OK)
    return tar_failure(tar, error);
  if (!tar->reporter || stream_offset(tar->stream) >= tar->member_end + TAR_BLOCK)
    return STOKER_END;
  if (tar->reporter->options->strict)
    return DAMAGED(error, tar->volume, tar->member_end,
                   "it has no end marker, so may be cut short");
  report_warning(tar->reporter,
                 "%s ends at byte %" PRIu64 " with no end marker, so members may be missing",
                 tar->volume->label, tar->member_end);
  return STOKER_END;
}

static member_type type_of(struct archive_entry *entry) {
  if (archive_entry_hardlink(entry))
    return MEMBER_HARD_LINK;
  switch (archive_entry_filetype(entry)) {
  case AE_IFREG:
    return archive_entry_sparse_count(entry) ? MEMBER_SPECIAL : MEMBER_FILE;
  case AE_IFDIR:
    return MEMBER_FOLDER;
  case AE_IFLNK:
    return MEMBER_SYMBOLIC_LINK;
  default:
    return MEMBER_SPECIAL;
  }
}

static stoker_status read_header(tar_reader *tar, archive_member *member, stoker_error *error) {
  if (tar->member_end && archive_read_data_skip(tar->archive) != ARCHIVE_OK)
    return tar_failure(tar, error);
  tar->member_end = archive_filter_bytes(tar->archive, 0);
  struct archive_entry *entry;
  int result = archive_read_next_header(tar->archive, &entry);
  if (result == ARCHIVE_EOF)
    return finish(tar, error);
  /* It warns of a name that isn't ASCII, and then gives its bytes. */
  if ((result != ARCHIVE_OK && result != ARCHIVE_WARN) || !archive_entry_pathname(entry) ||
      archive_entry_size(entry) < 0)
    return tar_failure(tar, error);
  *member = (archive_member){.path = archive_entry_pathname(entry),
                             .link_target = archive_entry_hardlink(entry),
                             .type = type_of(entry),
                             .start = archive_filter_bytes(tar->archive, 0),
                             .stored_size = archive_entry_size(entry),
                             .size = archive_entry_size(entry),
                             .is_stored = true};
  tar->member_start = tar->member_end;
  tar->member_end = member->start + round_up(member->size, TAR_BLOCK);
  return STOKER_OK;
}

stoker_status tar_next(tar_reader *tar, archive_member *member, stoker_error *error) {
  if (tar->reporter)
    TRY(report_progress_if_due(tar->reporter, error));
  locale_t before = uselocale(tar->plain_locale);
  stoker_status status = read_header(tar, member, error);
  uselocale(before);
  return status;
}

stoker_status tar_read(tar_reader *tar, void *to, size_t size, stoker_error *error) {
  if (size && archive_read_data(tar->archive, to, size) != (la_ssize_t)size)
    return tar_failure(tar, error);
  return STOKER_OK;
}

stoker_status tar_visit(const volume *volume, reporter *reporter, member_visitor visit,
                        void *context, stoker_error *error) {
  stream *from;
  TRY(stream_open(volume, &from, error));
  tar_reader *tar;
  archive_member member;
  stoker_status status = tar_open(volume, from, reporter, &tar, error);
  while (status == STOKER_OK && (status = tar_next(tar, &member, error)) == STOKER_OK)
    status = visit(context, &member, error);
  tar_close(tar);
  stream_close(from);
  return status == STOKER_END ? STOKER_OK : status;
}
