/* Shows a count, a rate and the time left on stderr: as a bar on a terminal, and elsewhere as a
 * line now and then. There is one meter, for the main thread. */
#ifndef STOKER_TOOLS_METER_H
#define STOKER_TOOLS_METER_H

#include <stdint.h>

/* `things` names what is counted, in the plural. */
void meter_start(const char *things);

/* Cheap enough to call for each record. A negative `total` is not known yet. */
void meter_update(int64_t done, int64_t total);

/* Takes the bar off the screen, before other output. An update draws it again. */
void meter_erase(void);

/* Since the start. */
double meter_seconds(void);

#endif
