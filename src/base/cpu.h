/* What this machine's processors offer. */
#ifndef STOKER_BASE_CPU_H
#define STOKER_BASE_CPU_H

typedef enum { CPU_SCALAR, CPU_AVX2 } cpu_level;

/* The best level that the processor has, or CPU_SCALAR with STOKER_CPU=scalar. */
cpu_level cpu_best_level(void);

const char *cpu_level_name(cpu_level level);

/* The cores that this process may use, by its affinity and its cgroup's quota. At least 1. */
int cpu_count(void);

#endif
