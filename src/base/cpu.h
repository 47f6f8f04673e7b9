/* What this machine's processors offer. */
#ifndef STOKER_BASE_CPU_H
#define STOKER_BASE_CPU_H

/* A processor that has a level has those below it. */
typedef enum {
  CPU_SCALAR,
#ifdef __x86_64__
  CPU_AVX2,
  CPU_AVX512, /* as from Ice Lake and Zen 4 on */
#elif defined(__aarch64__)
  CPU_NEON, /* which every such processor has */
#endif
  CPU_LEVELS
} cpu_level;

/* The best level that the processor has, or a lower one that STOKER_CPU names. */
cpu_level cpu_best_level(void);

const char *cpu_level_name(cpu_level level);

/* The cores that this process may use, by its affinity and its cgroup's quota. At least 1. */
int cpu_count(void);

#endif
