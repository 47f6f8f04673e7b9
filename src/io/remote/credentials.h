/* Finds S3 credentials, and renews them. Any number of threads may use it at once. */
#ifndef STOKER_IO_REMOTE_CREDENTIALS_H
#define STOKER_IO_REMOTE_CREDENTIALS_H

#include "io/remote/aws_files.h"
#include "io/remote/keys.h"

typedef struct credentials credentials;

/* Reads the variables, and nothing else yet. Gives 0 or a table's failure. */
int credentials_create(const stoker_dataset_options *options, credentials **made);
void credentials_destroy(credentials *credentials);

const aws_places *credentials_places(const credentials *credentials);

/* Gives the keys to use now, which the caller releases. `refused` is NULL, or keys that the server
 * has refused: they are looked for again, and may come out the same. Gives 0 or a table's failure.
 */
int credentials_get(credentials *credentials, const aws_keys *refused, aws_keys **keys);

#endif
