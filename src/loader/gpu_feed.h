/* Decoding on the GPU, as the workers see it. A worker puts images into a part and sends it off
 * without waiting. One thread sleeps until each part is done, and reports what became of it. */
#ifndef STOKER_LOADER_GPU_FEED_H
#define STOKER_LOADER_GPU_FEED_H

#include "gpu/engine.h"
#include "loader/reading.h"
#include "loader/recipe.h"

typedef struct gpu_feed gpu_feed;

/* Called on the feed's thread, once for each part that was sent, when the GPU is done with it. */
typedef void gpu_feed_report(void *owner, int32_t row, stoker_status status,
                             const stoker_error *error);

/* Starts the GPU and checks it. `like` has the images' layout and map. `recipe` must outlive it,
 * and has its first view's map in `options`. */
stoker_status gpu_feed_open(const recipe *recipe, const gpu_engine_options *options,
                            const canvas *like, gpu_feed **opened, stoker_error *error);

/* Both wait for the reports on all that was sent, after which nothing may be. Both take NULL. */
void gpu_feed_stop(gpu_feed *feed);
void gpu_feed_close(gpu_feed *feed);

/* One worker's end of a feed. Set the first three members, and the rest to zeros. */
typedef struct {
  gpu_feed *feed;
  gpu_feed_report *report;
  void *owner; /* of the images that follow. Flush before changing it, or the next */
  /* If not NULL, a malformed image fails nothing, and its row is marked here before the report. */
  atomic_bool *suspects;
  bool only_checks; /* images are made on the CPU, and go nowhere */

  /* Totals, for the worker to read and reset. */
  int parts_sent;
  int64_t images_decoded, nanoseconds_waited;

  gpu_part *part;
  byte_buffer pixels;
} gpu_writer;

/* Does what reading_run does, for a canvas on the GPU, which is written once the part is sent. What
 * the kernels can't make is made here. `row` comes back in the report if the image is malformed. */
stoker_status gpu_writer_add(gpu_writer *writer, reading *record, int field, const plan *plan,
                             const canvas *out, int32_t row, stoker_error *error);

/* Does what mix_run does, for samples that are on the GPU by now, and sends that off. */
stoker_status gpu_writer_mix(gpu_writer *writer, const mix_plan *mix, const canvas *first_sample,
                             int32_t rows, stoker_error *error);

/* Sends what has been added. Call it after a run of images, also if one failed. */
stoker_status gpu_writer_flush(gpu_writer *writer, stoker_error *error);

void gpu_writer_free(gpu_writer *writer);

#endif
