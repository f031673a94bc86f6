/* A stand-in for a GPU and NVIDIA's libraries, on which the CUDA back end's own code runs wherever it compiles.
 *
 * It is as slow as the documentation allows: nothing in a stream runs until the host waits for it, so a missing wait
 * gives a wrong result. A buffer starts with NaNs, and the host cannot touch it. It says nothing of speed, of
 * races within a kernel, or of how the real libraries behave. */
#ifndef SIMULATOR_H
#define SIMULATOR_H

#include <functional>
#include <initializer_list>

#include <cuda_runtime_api.h>

void enqueue(cudaStream_t stream, std::function<void()> task);

bool are_on_gpu(std::initializer_list<const void *> pointers);

/* What cudaGetLastError() will return. */
extern cudaError_t last_error;

#endif
