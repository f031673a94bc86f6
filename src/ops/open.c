/* Opening a device, and closing it. */
#include <dlfcn.h>
#include <limits.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "ops/cpu.h"
#include "ops/device.h"

enum { MOST_THREADS = 64 }; /* OpenBLAS has buffers for only so many callers. */

static rowfit_status open_cuda(const char *name, rf_engine **engine, rowfit_error *error)
{
    uint64_t ordinal = 0;
    if (strcmp(name, "cuda") != 0 &&
        (!rf_text_starts(rf_text(name), rf_text("cuda:")) ||
         !rf_parse_unsigned(rf_text(strchr(name, ':') + 1), &ordinal) || ordinal > INT_MAX))
        return rf_fail(error, ROWFIT_E_OPTION, "--device must be cpu, cuda or cuda:N, not %s",
                       rf_show_string(name).text);
    void *module = dlopen("librowfit-cuda.so", RTLD_NOW | RTLD_NODELETE);
    rf_cuda_opener *open = module ? (rf_cuda_opener *)dlsym(module, RF_NAME_OF(RF_CUDA_SYMBOL)) : NULL;
    if (!open)
        return rf_fail(error, ROWFIT_E_DEVICE,
                       "cannot use a GPU: the CUDA module does not load (%s); install the wheel as 'rowfit[cuda]', or "
                       "build rowfit with nvcc on the PATH",
                       rf_show_path(dlerror()).text);
    return open((int)ordinal, engine, error);
}

rowfit_status rowfit_device_open(rowfit_context *context, const char *name, rowfit_device **device, rowfit_error *error)
{
    rowfit_device *made = rf_alloc(1, sizeof *made);
    *device = NULL;
    if (!made)
        return rf_out_of_memory(error);
    made->context = rf_context(context);
    made->threads = (size_t)RF_MIN(made->context->options.threads, MOST_THREADS);
    rowfit_status status = !name || strcmp(name, "cpu") == 0 ? rf_cpu_open(made, &made->engine, error)
                                                             : open_cuda(name, &made->engine, error);
    if (status == ROWFIT_OK && !(made->team = rf_team_start(made->threads, RF_MOST_PIECES)))
        status = rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        *device = made;
    else
        rowfit_device_close(made);
    return status;
}

void rowfit_device_close(rowfit_device *device)
{
    if (!device)
        return;
    rf_team_end(device->team);
    for (size_t i = 0; i < device->allocation_count; i++)
        device->engine->backend->release(device->engine, device->allocations[i].buffer);
    if (device->engine)
        device->engine->backend->close(device->engine);
    free(device->allocations);
    free(device);
}
