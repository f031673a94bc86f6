# simulator/librowfit-cuda.so: the CUDA back end, linked with simulator/ instead of NVIDIA's libraries.
rowfit_dependency(openblas libopenblas0 stdlib.h libopenblas.so.0)
find_program(ROWFIT_CXX c++ REQUIRED)

set(root ${PROJECT_SOURCE_DIR})
add_custom_command(
  OUTPUT kernels.inc
  COMMAND sed -E "s/(\\w+)<<</launch(\\1, /; s/>>>/)/" ${root}/backends/cuda/kernels.cu > kernels.inc
  DEPENDS ${root}/backends/cuda/kernels.cu
  VERBATIM)
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE toolkit)
add_library(simulator MODULE $<TARGET_OBJECTS:rowfit_cuda_objects>)
foreach(name kernels libraries runtime)
  set(source ${CMAKE_CURRENT_LIST_DIR}/simulator/${name}.cpp)
  add_custom_command(
    OUTPUT simulator_${name}.o
    COMMAND ${ROWFIT_CXX} -std=c++17 -c -O1 -fPIC -fvisibility=hidden -ffp-contract=off -Wall $<$<BOOL:${ROWFIT_WERROR}>:-Werror>
            ${toolkit} -I. -I${root}/include -I${root}/src -I${root}/backends/cuda ${source} -o simulator_${name}.o
    DEPENDS ${source} gpu/simulator/simulator.h kernels.inc ${cuda_headers}
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(simulator PRIVATE simulator_${name}.o)
endforeach()
target_link_libraries(simulator PRIVATE openblas stdc++ m)
set_target_properties(simulator PROPERTIES OUTPUT_NAME rowfit-cuda LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/simulator)

add_test(NAME test_ops_simulated COMMAND test_ops cuda)
set_tests_properties(test_ops_simulated PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/simulator)
