#include "meter.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/threads.h"
#include "command.h"

enum { BAR_WIDTH = 24, LINE_SIZE = 160, USUAL_COLUMNS = 80 };

static const double BAR_INTERVAL = 0.08, LINE_INTERVAL = 10;

static struct {
  const char *things;
  bool is_terminal, is_drawn;
  int64_t start;
  double next_showing, counting_since; /* in seconds from the start */
} meter;

void meter_start(const char *things) {
  const char *terminal = getenv("TERM");
  meter.things = things;
  meter.is_terminal = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
  meter.start = clock_now();
  meter.next_showing = meter.is_terminal ? 0 : LINE_INTERVAL;
}

double meter_seconds(void) {
  return (double)(clock_now() - meter.start) / NANOSECONDS_PER_SECOND;
}

static void describe(char line[LINE_SIZE], int64_t done, int64_t total, double seconds) {
  if (total < 0) {
    snprintf(line, LINE_SIZE, "looking for %s", meter.things);
    return;
  }
  int length = snprintf(line, LINE_SIZE, "%" PRId64 "/%" PRId64 " %s", done, total, meter.things);
  if (done == 0 || seconds <= 0)
    return;
  double rate = (double)done / seconds;
  int64_t left = (int64_t)((double)(total - done) / rate + 0.5);
  snprintf(line + length, LINE_SIZE - length, ", %.0f/s, %" PRId64 ":%02d left", rate, left / 60,
           (int)(left % 60));
}

static void draw_bar(const char *line, int64_t done, int64_t total) {
  char bar[BAR_WIDTH + 1] = {0};
  for (int i = 0; i < BAR_WIDTH; i++)
    bar[i] = total > 0 && (double)done / (double)total * BAR_WIDTH >= i + 1 ? '#' : '-';
  struct winsize window;
  int columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col
                                                                                : USUAL_COLUMNS;
  /* A line that wraps can't be drawn over. */
  int room = columns - 1 - (int)strlen(line) - (int)strlen("[] ");
  if (room >= BAR_WIDTH)
    fprintf(stderr, "\r[%s] %s\x1b[K", bar, line);
  else
    fprintf(stderr, "\r%.*s\x1b[K", columns - 1, line);
  meter.is_drawn = true;
}

void meter_update(int64_t done, int64_t total) {
  double now = meter_seconds();
  if (total < 0)
    meter.counting_since = now;
  if (now < meter.next_showing && !(meter.is_terminal && done == total))
    return;
  meter.next_showing = now + (meter.is_terminal ? BAR_INTERVAL : LINE_INTERVAL);
  char line[LINE_SIZE];
  describe(line, done, total, now - meter.counting_since);
  if (meter.is_terminal)
    draw_bar(line, done, total);
  else
    complain("%s", line);
}

void meter_erase(void) {
  if (meter.is_drawn)
    fputs("\r\x1b[K", stderr);
  meter.is_drawn = false;
}
