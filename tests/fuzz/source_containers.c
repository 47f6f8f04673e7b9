/* An archive or a file of records. A second file, beside it, may follow a line of dashes. */
#include <stdio.h>

#include "pack/containers/made_containers.h"
#include "scratch.h"
#include "sources.h"

#define SEPARATOR "\n------\n"

/* The features "image", of four bytes, "height" and "width", both 2, and "label", a float. */
#define PIXELS_EXAMPLE                                                                             \
  "\x0A\x45\x0A\x11\x0A\x05image\x12\x08\x0A\x06\x0A\x04pels"                                      \
  "\x0A\x0E\x0A\x06height\x12\x04\x1A\x02\x08\x02\x0A\x0D\x0A\x05width\x12\x04\x1A\x02\x08\x02"    \
  "\x0A\x11\x0A\x05label\x12\x08\x12\x06\x0A\x04\0\0\x80\x3F"

enum { ZIP, ZIP_WITH_TABLE, ZIP_WITH_MASKS, TAR, TARS, TFRECORD, BSON, IDX, CIFAR, NAMELESS };
/* A tar is mostly zeros, which would take most of the changes. In these ways the input is a list of
 * members: a name, a line's end and the content, with "|" before each further one. */
enum { LIST = NAMELESS + 1, LIST_WITH_TABLE, LIST_WITH_MASKS, MOST_LISTED = 16 };

enum { TAR_NAME_SIZE = 100, TAR_SIZE_AT = 124, TAR_SIZE_SIZE = 12 };
enum { TAR_BLOCK = 512, TAR_CHECKSUM_AT = 148, TAR_CHECKSUM_SIZE = 8, TAR_MAGIC_AT = 257 };
enum { LENGTH_SIZE = 8, CRC_SIZE = 4, RECORD_FRAME = LENGTH_SIZE + 2 * CRC_SIZE };

static const struct {
  const char *name, *second_name, *labels, *masks;
} WAYS[CONTAINER_WAYS] = {
    [ZIP] = {"in/train.zip", .second_name = "in/test.zip"},
    [ZIP_WITH_TABLE] = {"in/a.zip", .labels = "in/a.zip/labels.csv"},
    [ZIP_WITH_MASKS] = {"in/a.zip", .masks = "in/a.zip/masks"},
    [TAR] = {.name = "in/a.tar"},
    [TARS] = {"in/train-0.tar", .second_name = "in/train-1.tar"},
    [TFRECORD] = {"in/train.tfrecord", .second_name = "in/test.tfrecord"},
    [BSON] = {.name = "in/a.bson"},
    [IDX] = {"in/train-images-idx3-ubyte", .second_name = "in/train-labels-idx1-ubyte"},
    [CIFAR] = {"in/data_batch_1.bin", .second_name = "in/batches.meta.txt"},
    [NAMELESS] = {.name = "in/file"},
    [LIST] = {.name = "in/a.tar"},
    [LIST_WITH_TABLE] = {"in/a.tar", .labels = "in/a.tar/labels.csv"},
    [LIST_WITH_MASKS] = {"in/a.tar", .masks = "in/a.tar/masks"}};

static void mend_tar(uint8_t *file, size_t size) {
  for (uint8_t *block = file; size >= TAR_BLOCK; block += TAR_BLOCK, size -= TAR_BLOCK) {
    if (memcmp(block + TAR_MAGIC_AT, "ustar", strlen("ustar")) != 0)
      continue;
    memset(block + TAR_CHECKSUM_AT, ' ', TAR_CHECKSUM_SIZE);
    unsigned sum = 0;
    for (int i = 0; i < TAR_BLOCK; i++)
      sum += block[i];
    snprintf((char *)block + TAR_CHECKSUM_AT, TAR_CHECKSUM_SIZE, "%06o", sum);
  }
}

static void mend_tfrecords(uint8_t *record, size_t size) {
  while (size >= RECORD_FRAME) {
    store_u32(record + LENGTH_SIZE, tfrecord_checksum((byte_span){record, LENGTH_SIZE}));
    uint64_t length = load_u64(record);
    if (length > size - RECORD_FRAME)
      return;
    uint8_t *example = record + LENGTH_SIZE + CRC_SIZE;
    store_u32(example + length, tfrecord_checksum((byte_span){example, length}));
    record += RECORD_FRAME + length;
    size -= RECORD_FRAME + length;
  }
}

static void write_mended(int way, const char *name, uint8_t *file, size_t size) {
  (way == TFRECORD ? mend_tfrecords : mend_tar)(file, size);
  write_file(scratch_path(name).text, file, size);
}

static void read_files(int way, uint8_t *file, size_t size) {
  uint8_t *end = WAYS[way].second_name ? memmem(file, size, SEPARATOR, strlen(SEPARATOR)) : NULL;
  write_mended(way, WAYS[way].name, file, end ? (size_t)(end - file) : size);
  if (end) {
    uint8_t *second = end + strlen(SEPARATOR);
    write_mended(way, WAYS[way].second_name, second, file + size - second);
  }
  short_path labels = scratch_path(WAYS[way].labels ? WAYS[way].labels : "");
  short_path masks = scratch_path(WAYS[way].masks ? WAYS[way].masks : "");
  read_source(scratch_path(end ? "in" : WAYS[way].name).text,
              (stoker_pack_options){.labels = WAYS[way].labels ? labels.text : NULL,
                                    .masks = WAYS[way].masks ? masks.text : NULL});
  remove(scratch_path(WAYS[way].name).text);
  if (end)
    remove(scratch_path(WAYS[way].second_name).text);
}

/* Takes the bytes before the first `mark`, or all, off `rest`, and the mark too. */
static byte_span take_until(byte_span *rest, char mark) {
  const uint8_t *end = memchr(rest->data, mark, rest->size);
  byte_span taken = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
  size_t size = taken.size + (end != NULL);
  *rest = (byte_span){rest->data + size, rest->size - size};
  return taken;
}

static byte_buffer tar_of_list(byte_span list) {
  static const uint8_t zeros[2 * TAR_BLOCK];
  byte_buffer tar = {0};
  for (int i = 0; i < MOST_LISTED && list.size; i++) {
    byte_span content = take_until(&list, '|'), name = take_until(&content, '\n');
    char header[TAR_BLOCK] = {0};
    memcpy(header, name.data, MIN(name.size, TAR_NAME_SIZE));
    snprintf(header + TAR_SIZE_AT, TAR_SIZE_SIZE, "%o", (unsigned)content.size);
    memcpy(header + TAR_MAGIC_AT, "ustar  ", sizeof "ustar  ");
    test_append(&tar, header, sizeof header);
    test_append(&tar, content.data, content.size);
    test_append(&tar, zeros, round_up(tar.size, TAR_BLOCK) - tar.size);
  }
  test_append(&tar, zeros, sizeof zeros);
  return tar;
}

void try_container(int way, uint8_t *file, size_t size) {
  if (way < LIST) {
    read_files(way, file, size);
    return;
  }
  byte_buffer tar = tar_of_list((byte_span){file, size});
  read_files(way, tar.data, tar.size);
  buffer_free(&tar);
}

/* ---- Seeds ---- */

static void add_list_seed(uint8_t first, byte_span list) {
  byte_buffer copy = {0};
  test_append(&copy, list.data, list.size);
  add_seed(first, copy);
}

static byte_buffer followed_by(byte_buffer file, byte_span second) {
  test_append(&file, SEPARATOR, strlen(SEPARATOR));
  test_append(&file, second.data, second.size);
  return file;
}

static byte_buffer twice(byte_buffer file) {
  byte_buffer both = {0};
  test_append(&both, file.data, file.size);
  both = followed_by(both, test_span(file));
  buffer_free(&file);
  return both;
}

static byte_buffer zipped(const char *name, byte_buffer file, const char *options) {
  byte_buffer zip = make_archive(".zip", options, (made_member[]){{name, test_span(file), 0}, {0}});
  buffer_free(&file);
  return zip;
}

static void add_archive_seeds(uint8_t first) {
  static const made_member classes[] = {{"train/cat/a.jpg", TEXT("1"), NULL},
                                        {"train/dog/b.jpg", TEXT("2"), NULL},
                                        {"val/dog/c.jpg", TEXT("3"), NULL},
                                        {0}};
  static const made_member linked[] = {
      {"cat/a.jpg", TEXT("1"), NULL}, {"dog/b.jpg", TEXT(""), "cat/a.jpg"}, {0}};
  static const made_member labelled[] = {
      {"a.jpg", TEXT("1"), NULL}, {"labels.csv", TEXT("id,label\na,cat\n"), NULL}, {0}};
  static const made_member masked[] = {
      {"images/a.jpg", TEXT("1"), NULL}, {"masks/a.png", TEXT("2"), NULL}, {0}};
  const char *stored = "compression=store";
  add_seed(first + ZIP, make_archive(".zip", stored, classes));
  add_seed(first + ZIP, twice(make_archive(".zip", "zip64", PICTURES)));
  add_seed(first + ZIP, zipped("a.zip", make_archive(".zip", stored, PICTURES), stored));
  add_seed(first + ZIP, zipped("a.tgz", make_archive(".tgz", "", SHARD), ""));
  add_seed(first + ZIP, zipped("a.bson", make_bson(), stored));
  add_seed(first + ZIP_WITH_TABLE, make_archive(".zip", stored, labelled));
  add_seed(first + ZIP_WITH_MASKS, make_archive(".zip", stored, masked));
  add_seed(first + TAR, make_archive(".tar", "", linked));
  add_seed(first + TAR, make_archive(".tar", "", SHARD));
  add_seed(first + TARS, twice(make_archive(".tar", "", labelled)));
  add_seed(first + NAMELESS, make_archive(".tar.bz2", "", classes));
}

void add_container_seeds(uint8_t first) {
  add_archive_seeds(first);
  add_list_seed(first + LIST, SPAN("a.jpg\n1|a.cls\n3|a.npy\n" NPY "|b.jpg\n2|b.npy\n" NPY));
  add_list_seed(first + LIST, SPAN("a.png\n1|a.cls\ncat|a.txt\na cat|a.mask.png\n\x89PNG"));
  add_list_seed(first + LIST, SPAN("x/train/cat/a.jpg\n|x/train/dog/b.jpg\n|x/val/cat/c.jpg\n"));
  add_list_seed(first + LIST_WITH_TABLE,
                SPAN("train/a.jpg\n|test/a.jpg\n|labels.csv\nid,label,set\na,1,train\na,2,test"));
  add_list_seed(first + LIST_WITH_MASKS, SPAN("images/a.jpg\n|images/b.jpg\n|masks/a_mask.png\n"));
  add_seed(first + TFRECORD, twice(make_tfrecords(SPAN(EXAMPLE))));
  add_seed(first + TFRECORD, make_tfrecords(SPAN(PIXELS_EXAMPLE)));
  add_seed(first + BSON, make_bson());
  add_seed(first + IDX, followed_by(make_idx(), SPAN("\0\0\x08\x01\0\0\0\x02\x05\x01")));
  add_seed(first + CIFAR, followed_by(make_cifar(), SPAN("a\nb\nc\nd\ne\nf\ng\nh\ni\nj\n")));
  add_seed(first + NAMELESS, make_idx());
}
