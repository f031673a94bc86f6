/* What this process may use. */
#ifndef RF_BASE_MACHINE_H
#define RF_BASE_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Slowest first. */
typedef enum { RF_ISA_SCALAR, RF_ISA_NEON, RF_ISA_AVX2, RF_ISA_AVX512, RF_ISA_COUNT } rf_isa;

const char *rf_isa_name(rf_isa isa);
bool rf_machine_has(rf_isa isa);

/* Whether it has instructions for 8-bit dot products: AVX-512 VNNI, or those of Armv8.2. */
bool rf_machine_has_dot_products(void);

/* The least of the affinity mask and the control groups' quotas. */
int64_t rf_machine_cores(void);

/* A hash of the affinity mask: on one host, equal for processes that compete for the same cores. */
uint64_t rf_machine_affinity(void);

/* The least of the installed memory and the control groups' limits, in bytes. */
int64_t rf_machine_memory(void);

/* Whether so much more address space could be had now. No memory is touched. */
bool rf_machine_can_map(size_t bytes);

/* Seconds on a clock that never goes back. */
double rf_machine_seconds(void);

#endif
