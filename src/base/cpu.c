#include "base/cpu.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/bytes.h"

static cpu_level best_level = CPU_SCALAR;

static const char *const level_names[CPU_LEVELS] = {
    "scalar",
#ifdef __x86_64__
    "avx2",
    "avx512",
#elif defined(__aarch64__)
    "neon",
#endif
};

static cpu_level processor_level(void) {
#ifdef __x86_64__
  /* Every processor with AVX2 has the other three, but a virtual machine may hide them. */
  unsigned unused, features = 0;
  __get_cpuid(1, &unused, &unused, &features, &unused);
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2") || !(features & bit_F16C))
    return CPU_SCALAR;
  if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq") ||
      !__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512vbmi") ||
      !__builtin_cpu_supports("avx512vbmi2") || !__builtin_cpu_supports("avx512vnni") ||
      !__builtin_cpu_supports("gfni"))
    return CPU_AVX2;
#endif
  return CPU_LEVELS - 1;
}

static void detect_level(void) {
  const char *forced = getenv("STOKER_CPU");
  cpu_level most = processor_level();
  while (best_level < most && !(forced && strcmp(forced, level_names[best_level]) == 0))
    best_level++;
}

cpu_level cpu_best_level(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, detect_level);
  return best_level;
}

const char *cpu_level_name(cpu_level level) {
  return level_names[level];
}

/* Gives the first or second number in a file, or 0. */
static long read_number(const char *directory, const char *name, int which) {
  char path[PATH_MAX + 64], line[64] = "";
  snprintf(path, sizeof path, "%s/%s", directory, name);
  FILE *file = fopen(path, "re");
  if (!file)
    return 0;
  char *rest = fgets(line, sizeof line, file);
  fclose(file);
  long number = 0;
  for (int i = 0; rest && i <= which; i++)
    number = strtol(rest, &rest, 10);
  return number;
}

static long cores_of_quota(long quota, long period) {
  return quota > 0 && period > 0 ? divide_up(quota, period) : LONG_MAX;
}

/* In cgroup v2, the tightest quota of this process's group and those above it. */
static long unified_quota(void) {
  static const char root[] = "/sys/fs/cgroup";
  char directory[PATH_MAX + sizeof root], line[PATH_MAX];
  snprintf(directory, sizeof directory, "%s", root);
  FILE *groups = fopen("/proc/self/cgroup", "re");
  if (groups) {
    while (fgets(line, sizeof line, groups))
      if (strncmp(line, "0::/", 4) == 0)
        snprintf(directory, sizeof directory, "%s%.*s", root, (int)strcspn(line + 3, "\n"),
                 line + 3);
    fclose(groups);
  }
  long cores = LONG_MAX;
  while (strlen(directory) >= strlen(root)) {
    long allowed =
        cores_of_quota(read_number(directory, "cpu.max", 0), read_number(directory, "cpu.max", 1));
    cores = MIN(cores, allowed);
    *strrchr(directory, '/') = '\0';
  }
  return cores;
}

static long legacy_quota(void) {
  static const char directory[] = "/sys/fs/cgroup/cpu";
  return cores_of_quota(read_number(directory, "cpu.cfs_quota_us", 0),
                        read_number(directory, "cpu.cfs_period_us", 0));
}

int cpu_count(void) {
  cpu_set_t set;
  long cores =
      sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : sysconf(_SC_NPROCESSORS_ONLN);
  long unified = unified_quota(), legacy = legacy_quota();
  cores = MIN(cores, MIN(unified, legacy));
  return (int)MAX(cores, 1);
}
