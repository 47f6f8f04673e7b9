#include "loader/report.h"

#include <stdio.h>

#include "base/threads.h"

enum { FEWEST_BATCHES = 3, DESCRIPTORS_WANTED = 4096, ADVICE_SIZE = 256, VERDICT_SIZE = 512 };

/* A trainer that waits less than this share of its time has nothing to gain. */
static const double LITTLE_WAITING = 0.05;

void count_delivery(delivery_totals *totals, int64_t asked, int32_t samples) {
  int64_t now = clock_now();
  totals->waited += now - asked;
  if (!samples)
    return;
  if (!totals->batches++) {
    totals->first_delivery = now;
    totals->waited_at_first = totals->waited;
  }
  totals->samples += samples;
  totals->last_delivery = now;
  totals->waited_at_last = totals->waited;
}

static double seconds(int64_t nanoseconds) {
  return (double)nanoseconds / NANOSECONDS_PER_SECOND;
}

static double share(int64_t part, int64_t whole) {
  return whole > 0 ? (double)part / (double)whole : 0;
}

static int64_t busy(const work_totals *work) {
  return work->reading + work->computing + work->uploading;
}

static double augmenting_share(const loader_report *report) {
  timed_nanoseconds timed = report->work.timed;
  return report->dataset->store ? share(timed.augment, timed.decode + timed.augment) : 1;
}

static const char *cpu_advice(const loader_report *report) {
  if (report->threads < cpu_count())
    return "Give the loader more threads, up to the number of cores.";
  if (report->decodes_on_gpu)
    return "Use more cores, or pack smaller photos with --max-side.";
  if (augmenting_share(report) > 0.5)
    return "Most of the work is augmenting: use more cores, a smaller size or cheaper steps.";
  return report->work.tiled_images
             ? "Most of the work is decoding: use more cores, or pack with --max-side."
             : "Most of the work is decoding: use more cores, or pack with --max-side and without "
               "--store original.";
}

bool waits_for_storage(const work_totals *work) {
  /* Reading from memory is work for the CPU too. A disk shows as time spent off the processor. */
  int64_t stalled = MIN(work->reading, work->reading + work->computing - work->on_processor);
  return share(stalled, busy(work)) > 1.0 / 3;
}

static const char *storage_advice(const loader_report *report, char advice[ADVICE_SIZE]) {
  const sample_order *order = report->order;
  const char *blocks = order->shuffle && !order->in_blocks && !order->weights
                           ? "Read long runs, with shuffle=\"blocks\". "
                           : "";
  const char *place = dataset_is_remote(report->dataset)
                          ? "Keep the data set on a local disk, in a cache= that holds it all"
                          : "Move the data set to a faster disk or into memory";
  bool lacks_connections = dataset_is_remote(report->dataset) && !order->in_blocks &&
                           io_descriptor_limit() < DESCRIPTORS_WANTED;
  snprintf(advice, ADVICE_SIZE, "%s%s, or read fewer bytes: pack with --max-side%s.%s", blocks,
           place,
           report->work.tiled_images + report->work.gpu_images ? ", or with --store original" : "",
           lacks_connections ? " `ulimit -n 4096` allows more requests at once." : "");
  return advice;
}

/* Gives what limits the loop, and writes why. */
static const char *judge(const loader_report *report, double waiting, char verdict[VERDICT_SIZE]) {
  const work_totals *work = &report->work;
  if (report->delivered.batches < FEWEST_BATCHES) {
    snprintf(verdict, VERDICT_SIZE, "Too few batches have been taken to tell what is slow.");
    return "unknown";
  }
  const char *limit = "cpu", *name = "CPU", *advice = cpu_advice(report);
  char room[ADVICE_SIZE];
  if (waiting < LITTLE_WAITING) {
    limit = name = "trainer";
    advice = "Batches are ready when they are asked for, so a faster loader would gain nothing.";
  } else if (waits_for_storage(work)) {
    limit = "disk";
    name = dataset_is_remote(report->dataset) ? "network" : "disk";
    advice = storage_advice(report, room);
  } else if (share(work->uploading, busy(work)) > 0.5) {
    limit = "gpu";
    name = "GPU";
    advice = "The loader waits for its own work there. Use a smaller dtype or size, or leave the "
             "GPU to the trainer with decode=\"cpu\".";
  }
  /* The GPU decodes and augments only tiles. */
  bool gpu_would_help = !strcmp(limit, "cpu") && work->tiled_images && !report->decodes_on_gpu;
  snprintf(verdict, VERDICT_SIZE,
           "Limited by the %s: the loop waits for batches %.0f%% of the time. %s%s", name,
           100 * waiting, advice,
           gpu_would_help ? " A GPU can take over this work, with device=\"cuda\"." : "");
  return limit;
}

json_t *report_write(const loader_report *report) {
  const delivery_totals *delivered = &report->delivered;
  const work_totals *work = &report->work;
  int64_t elapsed = clock_now() - delivered->created;
  double waiting = share(delivered->waited_at_last - delivered->waited_at_first,
                         delivered->last_delivery - delivered->first_delivery);
  double augmenting = seconds(work->computing) * augmenting_share(report);
  char verdict[VERDICT_SIZE];
  const char *limit = judge(report, waiting, verdict);
  /* clang-format off */
  return json_pack("{ss ss sf sI sI sI sI sf sf sf sf sf sf sf si si sI ss ss ss sI}",
      "limit", limit,
      "verdict", verdict,
      "waiting_share", waiting,
      "batches", (json_int_t)delivered->batches,
      "samples", (json_int_t)delivered->samples,
      "skipped", (json_int_t)report->skipped,
      "bytes_read", (json_int_t)work->bytes_read,
      "seconds", seconds(elapsed),
      "images_per_second", share(delivered->samples, elapsed) * NANOSECONDS_PER_SECOND,
      "read_seconds", seconds(work->reading),
      "decode_seconds", seconds(work->computing) - augmenting,
      "augment_seconds", augmenting,
      "upload_seconds", seconds(work->uploading),
      "wait_seconds", seconds(delivered->waited),
      "threads", report->threads,
      "prefetch", report->prefetch,
      "queue_bytes", (json_int_t)report->queue_bytes,
      "cpu", cpu_level_name(cpu_best_level()),
      "decode", report->decodes_on_gpu ? "gpu" : "cpu",
      "decode_reason", report->decode_reason,
      "gpu_images", (json_int_t)work->gpu_images);
  /* clang-format on */
}
