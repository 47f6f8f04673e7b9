/* Credentials from the metadata service of a container (ECS, EKS) or of an EC2 instance. Nothing
 * calls this unless the user has turned it on. */
#ifndef STOKER_IO_REMOTE_METADATA_H
#define STOKER_IO_REMOTE_METADATA_H

#include "io/remote/keys.h"

typedef struct metadata_service metadata_service;

/* Reads the variables that say where it is, and asks nothing. NULL if memory runs out. */
metadata_service *metadata_create(void);
void metadata_destroy(metadata_service *service);

/* Both give 0 or a table's failure. The keys take their region and endpoint from `rest`. */
int metadata_fetch(const metadata_service *service, const stoker_credentials *rest,
                   aws_keys **keys);
int metadata_parse(const char *json, const stoker_credentials *rest, aws_keys **keys);

#endif
