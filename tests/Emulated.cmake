# For tests only: the program and the kernels' tests once more, in emulated/, with AVX-512 run on AVX2 through SIMDe.
# Only three files differ. Their objects come before the archive, so the linker leaves the archive's copies out.
rowfit_dependency(simde libsimde-dev simde/x86/avx512.h)

set(root ${PROJECT_SOURCE_DIR})
set(kernels ${root}/src/kernels/set.c ${root}/src/kernels/filter_set.c)
add_library(emulated_objects OBJECT ${root}/src/base/machine.c ${kernels})
target_link_libraries(emulated_objects PUBLIC rowfit_private)
target_compile_definitions(emulated_objects PRIVATE RF_EMULATE_AVX512 RF_VEC_AVX512 RF_KERNELS=rf_kernels_avx512
                           RF_FILTER=rf_filter_avx512)
# Optimizing SIMDe takes much longer than the tests run, and checks no code that a user gets.
target_compile_options(emulated_objects PRIVATE -Og)
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-Wno-psabi")

function(rowfit_emulated name folder objects)
  add_executable(emulated_${name})
  target_link_libraries(emulated_${name} PRIVATE ${objects} emulated_objects rowfit_inside)
  set_target_properties(emulated_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
endfunction()

rowfit_emulated(rowfit emulated rowfit_cli_objects)
rowfit_emulated(test_kernels emulated/tests test_kernels_objects)
rowfit_emulated(test_products emulated/tests test_products_objects)
rowfit_emulated(test_filter emulated/tests test_filter_objects)
rowfit_emulated(test_chains emulated/tests test_chains_objects)
