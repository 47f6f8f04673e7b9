/* Credentials, a region and an endpoint, which never change and are shared by counting. */
#ifndef STOKER_IO_REMOTE_KEYS_H
#define STOKER_IO_REMOTE_KEYS_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"

typedef struct {
  atomic_int holders;
  stoker_credentials values; /* no string is empty. Without an access key, nothing is signed */
  const char *source;        /* for messages */
  char strings[];
} aws_keys;

/* Copies and checks them. `source` must last. Gives 0 or a table's failure. */
int keys_make(const stoker_credentials *values, const char *source, aws_keys **keys);

/* Both take NULL. */
aws_keys *keys_retain(aws_keys *keys);
void keys_release(aws_keys *keys);

bool keys_sign_alike(const aws_keys *first, const aws_keys *second);

/* Whether it is safe in a host name and a header. */
bool is_region(const char *text);

#endif
