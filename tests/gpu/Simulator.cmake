# simulator/librowfit-cuda.so: the CUDA back end, linked with simulator/ instead of NVIDIA's libraries.
rowfit_dependency(openblas libopenblas0 stdlib.h libopenblas.so.0)
find_program(ROWFIT_CXX c++ REQUIRED)

set(root ${PROJECT_SOURCE_DIR})
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE toolkit)
set(folder ${CMAKE_CURRENT_LIST_DIR}/simulator)
add_library(simulator MODULE $<TARGET_OBJECTS:rowfit_cuda_objects>)

function(simulate name source)
  add_custom_command(
    OUTPUT simulator_${name}.o
    COMMAND ${ROWFIT_CXX} -std=c++17 -c -O1 -fPIC -fvisibility=hidden -ffp-contract=off -U_FORTIFY_SOURCE -Wall
            -Wno-unknown-pragmas $<$<BOOL:${ROWFIT_WERROR}>:-Werror> ${toolkit} -I${root}/include -I${root}/src
            -I${root}/backends/cuda ${ARGN} ${source} -o simulator_${name}.o
    DEPENDS ${source} ${folder}/simulator.h ${folder}/language.h ${cuda_headers}
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(simulator PRIVATE simulator_${name}.o)
endfunction()

foreach(name libraries runtime threads)
  simulate(${name} ${folder}/${name}.cpp)
endforeach()
# The kernels, with launch() in place of the angle brackets.
foreach(name ${cuda_kernels})
  add_custom_command(
    OUTPUT ${name}.cpp
    COMMAND sed -E "s/(\\w+)<<</launch(\\1, /; s/>>>/)/" ${root}/backends/cuda/${name}.cu > ${name}.cpp
    DEPENDS ${root}/backends/cuda/${name}.cu
    VERBATIM)
  simulate(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp -include ${folder}/language.h)
endforeach()
target_link_libraries(simulator PRIVATE openblas stdc++ m)
set_target_properties(simulator PROPERTIES OUTPUT_NAME rowfit-cuda LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/simulator)

add_test(NAME test_ops_simulated COMMAND test_ops cuda)
set_tests_properties(test_ops_simulated PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/simulator)
