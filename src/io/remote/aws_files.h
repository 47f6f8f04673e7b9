/* One profile of the AWS tools' `config` and `credentials` files. */
#ifndef STOKER_IO_REMOTE_AWS_FILES_H
#define STOKER_IO_REMOTE_AWS_FILES_H

#include "base/buffer.h"
#include <stdbool.h>

/* Where to look. It owns its strings. A path is NULL if there is no home folder. */
typedef struct {
  char *profile, *config_path, *credentials_path;
  bool is_chosen; /* a variable named the profile, so it must exist */
} aws_places;

/* From the variables. False if memory runs out. Free it in either case. */
bool aws_places_find(aws_places *places);
void aws_places_free(aws_places *places);

/* Its strings point into `texts`, and are NULL where the files say nothing. */
typedef struct {
  bool exists;
  stoker_credentials keys;
  const char *ca_bundle, *addressing_style;
  const char *other_source; /* a setting such as "role_arn", which only the AWS tools follow */
  byte_buffer texts[2];
} aws_profile;

/* A file that is missing counts as empty. Gives 0 or a table's failure. Free it in either case. */
int aws_profile_read(const aws_places *places, aws_profile *profile);
void aws_profile_free(aws_profile *profile);

#endif
