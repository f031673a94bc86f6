/* Tables of numbers or documents, LIBSVM, Matrix Market, .npy and .npz: read whole, and streamed. */
#include "base/memory.h"
#include "fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static work_fn *const readers[] = {read_matrix, stream_matrix, make_features, read_frames};
    attempt_readers(data, size, readers, RF_COUNT(readers));
    return 0;
}
