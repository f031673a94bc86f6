# librowfit, shared and static, and rowfit_inside: the same objects with their rf_ names still visible, for tests.
set(rowfit_libraries jansson utf8proc libzip isal zstd lzma bzip2 yajl Threads::Threads m ${CMAKE_DL_LIBS})

add_library(rowfit_private INTERFACE)
target_include_directories(rowfit_private INTERFACE include src)
target_link_libraries(rowfit_private INTERFACE ${rowfit_libraries} xxhash random123)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "src/kernels/(filter_)?set\\.c$")
add_library(rowfit_objects OBJECT ${sources})
target_link_libraries(rowfit_objects PRIVATE rowfit_private)
set(objects $<TARGET_OBJECTS:rowfit_objects>)
set(object_targets rowfit_objects)

# Only these objects get flags for a CPU, so that the binary runs on any.
# A set whose name ends in _dot has instructions for 8-bit dot products, which only the filter uses.
macro(rowfit_kernel_set name)
  string(TOUPPER ${name} upper)
  add_library(rowfit_${name} OBJECT src/kernels/filter_set.c)
  if(upper MATCHES "(.*)_DOT$")
    target_compile_definitions(rowfit_${name} PRIVATE RF_VEC_${CMAKE_MATCH_1} RF_DOT_PRODUCTS)
  else()
    target_sources(rowfit_${name} PRIVATE src/kernels/set.c)
    target_compile_definitions(rowfit_${name} PRIVATE RF_VEC_${upper} RF_KERNELS=rf_kernels_${name})
  endif()
  target_link_libraries(rowfit_${name} PRIVATE rowfit_private)
  target_compile_definitions(rowfit_${name} PRIVATE RF_FILTER=rf_filter_${name})
  target_compile_options(rowfit_${name} PRIVATE ${ARGN})
  # Fuzzing runs the scalar set. Instrumenting the others would take as long as all the rest of its build.
  if(ROWFIT_SANITIZE MATCHES fuzzer-no-link AND NOT ${name} STREQUAL scalar)
    target_compile_options(rowfit_${name} PRIVATE -fno-sanitize=all -O0)
  endif()
  list(APPEND objects $<TARGET_OBJECTS:rowfit_${name}>)
  list(APPEND object_targets rowfit_${name})
endmacro()

rowfit_kernel_set(scalar)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  rowfit_kernel_set(neon)
  rowfit_kernel_set(neon_dot -march=armv8.2-a+dotprod)
else()
  rowfit_kernel_set(avx2 -mavx2 -mfma)
  rowfit_kernel_set(avx512 -mavx2 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  rowfit_kernel_set(avx512_dot -mavx2 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
endif()

add_library(rowfit_shared SHARED ${objects})
target_link_libraries(rowfit_shared PRIVATE ${rowfit_libraries})
target_link_options(rowfit_shared PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(rowfit_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# An archive ignores visibility, so its objects are joined into one, whose hidden names are then made local.
add_custom_command(
  OUTPUT rowfit.o
  COMMAND ${CMAKE_LINKER} -r -o rowfit.o ${objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden rowfit.o
  DEPENDS ${objects} ${object_targets}
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(rowfit_static STATIC rowfit.o)
target_link_libraries(rowfit_static PRIVATE ${rowfit_libraries})

foreach(library rowfit_shared rowfit_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME rowfit LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE include)
endforeach()

add_library(rowfit_inside STATIC EXCLUDE_FROM_ALL ${objects})
target_link_libraries(rowfit_inside PUBLIC rowfit_private)
