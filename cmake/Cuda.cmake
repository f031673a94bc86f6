# The module that the library loads for --device cuda. Nothing else is linked with CUDA.
option(ROWFIT_FIND_CUDA "Build the CUDA module if nvcc is on the PATH" ON)
set(ROWFIT_NVCC_FLAGS "" CACHE STRING "More flags for nvcc, such as -arch=native or -ccbin=COMPILER")

find_program(ROWFIT_NVCC nvcc)
if(NOT ROWFIT_FIND_CUDA OR NOT ROWFIT_NVCC OR CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(CUDAToolkit QUIET)
if(NOT TARGET CUDA::cublas)
  message(WARNING "No CUDA module: cuBLAS is missing")
  return()
endif()

# Machine code for each generation of GPU that nvcc knows, and PTX, which the driver compiles for later ones.
separate_arguments(flags UNIX_COMMAND "${ROWFIT_NVCC_FLAGS}")
if(NOT ROWFIT_NVCC_FLAGS MATCHES "-arch|-gencode|--gpu-architecture|--generate-code")
  list(APPEND flags -arch=all-major)
endif()

# Without -fmad=false a GPU would draw other random numbers than a CPU. -ftz flushes subnormals, as the CPU's workers do.
set(root ${PROJECT_SOURCE_DIR})
set(cuda_headers backends/cuda/grid.h backends/cuda/kernels.h src/ops/backend.h src/kernels/formulas.h include/rowfit/ops.h)
list(TRANSFORM cuda_headers PREPEND ${root}/)
set(cuda_kernels cells cholesky nearest products sparse)
foreach(name ${cuda_kernels})
  add_custom_command(
    OUTPUT cuda_${name}.o
    COMMAND ${ROWFIT_NVCC} -c -O2 -fmad=false -ftz=true -Xcompiler=-fPIC,-fvisibility=hidden ${flags} -I${root}/include
            -I${root}/src -I${random123_INCLUDE_DIR} ${root}/backends/cuda/${name}.cu -o cuda_${name}.o
    DEPENDS backends/cuda/${name}.cu ${cuda_headers}
    VERBATIM)
  list(APPEND cuda_objects cuda_${name}.o)
endforeach()
add_library(rowfit_cuda_objects OBJECT backends/cuda/algebra.c backends/cuda/cuda.c backends/cuda/errors.c
                                       backends/cuda/memory.c)
target_include_directories(rowfit_cuda_objects PRIVATE include src)
target_link_libraries(rowfit_cuda_objects PUBLIC random123 CUDA::cublas CUDA::cudart)
add_library(rowfit-cuda MODULE ${cuda_objects})
target_link_libraries(rowfit-cuda PRIVATE rowfit_cuda_objects stdc++)
if(NOT ROWFIT_SANITIZE)
  target_link_options(rowfit-cuda PRIVATE LINKER:--no-undefined)
endif()
