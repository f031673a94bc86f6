/* Prints the GFLOP/s of a large matrix product on a device, which no algorithm on it can pass, and the device's name.
 */
#include <stdio.h>
#include <time.h>

#include <rowfit/rowfit.h>

enum { SIDE = 4096, REPEATS = 5 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
    rowfit_error error = {0};
    rowfit_device *device = NULL;
    double least = 1e9;
    if (rowfit_device_open(NULL, argc > 1 ? argv[1] : NULL, &device, &error) == ROWFIT_OK) {
        const rowfit_buffer a = rowfit_buffer_create(device, SIDE, SIDE), c = rowfit_buffer_create(device, SIDE, SIDE);
        rowfit_ops_draw(device, ROWFIT_NORMAL, 1, (rowfit_draw){0}, a);
        for (int i = 0; i < REPEATS && error.status == ROWFIT_OK; i++) {
            double began = now();
            rowfit_ops_multiply(device, 1, a, ROWFIT_AS_IS, a, ROWFIT_AS_IS, 0, c);
            rowfit_device_wait(device, &error);
            double seconds = now() - began;
            least = seconds < least ? seconds : least;
        }
    }
    if (error.status == ROWFIT_OK)
        printf("%.1f %s\n", 2e-9 * SIDE * SIDE * SIDE / least, rowfit_device_name(device));
    else
        fprintf(stderr, "%s\n", error.message);
    rowfit_device_close(device);
    return error.status != ROWFIT_OK;
}
