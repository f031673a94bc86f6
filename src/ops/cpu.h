/* The CPU back end. Every operation is cut into pieces by its shapes alone, so threads change no bit. */
#ifndef RF_OPS_CPU_H
#define RF_OPS_CPU_H

#include "base/memory.h"
#include "kernels/kernels.h"
#include "ops/blas.h"
#include "ops/device.h"

typedef struct {
    rf_engine engine;
    const rowfit_device *device;
    const rf_kernels *kernels;
    rf_blas blas;
    char *partial; /* Sums of pieces. */
    size_t partial_capacity;
} rf_cpu;

/* It may lower the device's threads. */
rowfit_status rf_cpu_open(rowfit_device *device, rf_engine **engine, rowfit_error *error);

/* Room that lasts until the next call, or NULL after a failure. */
void *rf_cpu_partial(rf_cpu *cpu, size_t count, size_t size);

/* Takes the product on our own kernel, if it is one for which that beats the BLAS. */
bool rf_cpu_stream(rf_cpu *cpu, const rf_product *product);

void rf_cpu_multiply(rf_engine *engine, const rf_product *product);
void rf_cpu_gram(rf_engine *engine, const rf_product *product);
void rf_cpu_triangular(rf_engine *engine, const rf_triangular *job);
void rf_cpu_factor(rf_engine *engine, rowfit_buffer a);

#endif
