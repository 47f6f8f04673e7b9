/* Sorts bad answers, and words them. Of all that a server sends, only its status and S3's name for
 * the error reach a message: the rest may echo a secret. What explains gives a table's failure. */
#ifndef STOKER_IO_REMOTE_FAILURES_H
#define STOKER_IO_REMOTE_FAILURES_H

#include "io/remote/http.h"
#include "io/remote/keys.h"

/* Whether no connection came about. */
bool is_unreachable(const http_answer *answer);

/* Whether the status says to try later, or that the credentials are at fault. */
bool may_pass(const http_answer *answer);
bool is_refusal(const http_answer *answer);

/* For a change: whether it met another, or was damaged on its way. */
bool is_passing_conflict(const http_answer *answer);

bool is_not_implemented(const http_answer *answer);

/* Gives 0 unless the transfer failed in a way that trying again can't mend. */
int explain_if_lasting(const http_answer *answer, const http_client *client);

/* `keys` is NULL unless the server is S3. */
int explain_status(const http_answer *answer, const aws_keys *keys);

#define UPLOAD_DROPPED                                                                             \
  "the server has dropped its upload, as when another packer takes over. Let that one finish, or " \
  "run this again."

int explain_giving_up(const http_answer *last, const http_client *client, const char *url,
                      int attempts);

#endif
