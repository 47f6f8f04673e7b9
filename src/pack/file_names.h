/* What the name of a file or folder in a source says about it. */
#ifndef STOKER_PACK_FILE_NAMES_H
#define STOKER_PACK_FILE_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* Hidden, or left behind by a desktop, an archiver or a file system. */
bool name_is_litter(const char *name);

/* Whether its extension is that of any image format, supported or not. */
bool name_claims_image(const char *name);

/* The same, but also before a URL's query, as a scraper saves it: "a.jpg?w=200". */
bool name_suggests_image(const char *path);

/* Whether its extension is that of an archive, or of a file of records. */
bool name_claims_container(const char *name);

/* The length of a name or a path, without an image's extension. */
size_t stem_length(const char *name);

typedef enum { SPLIT_NONE, SPLIT_TRAIN, SPLIT_VALIDATION, SPLIT_TEST } split_kind;

/* By the whole name, in any letter case: "train", "Validation". */
split_kind split_named(const char *name);

/* By any word in the name: "seg_train", "val2017", "TestSet". */
split_kind split_mentioned(const char *name);

/* Without regard to the locale, which a program around the library may have set. */
static inline char ascii_lower(char letter) {
  return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

#endif
