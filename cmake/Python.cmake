# What scikit-build-core puts into the Python package: the library, the program and their modules, side by side.
rowfit_dependency(openblas libopenblas0 stdlib.h libopenblas.so.0)

# It has no code. It lets auditwheel see OpenBLAS, which the library only loads, and put a copy into the wheel.
file(WRITE ${PROJECT_BINARY_DIR}/blas_module.c "typedef int nothing;\n")
add_library(rowfit-blas MODULE ${PROJECT_BINARY_DIR}/blas_module.c)
target_link_libraries(rowfit-blas PRIVATE -Wl,--no-as-needed openblas)
set_property(SOURCE src/ops/blas.c PROPERTY COMPILE_DEFINITIONS RF_BLAS_LIBRARY="librowfit-blas.so")

# A wheel cannot hold links, so the library has one name.
set_property(TARGET rowfit_shared PROPERTY VERSION)
set_property(TARGET rowfit_shared PROPERTY SOVERSION)

foreach(target rowfit_shared rowfit_cli rowfit-cli rowfit-blas rowfit-mpich rowfit-openmpi rowfit-cuda)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${target} DESTINATION rowfit)
  endif()
endforeach()

# NVIDIA's wheels, which the extra `cuda` installs, put their libraries there.
if(TARGET rowfit-cuda)
  set_target_properties(rowfit-cuda PROPERTIES INSTALL_RPATH $ORIGIN/../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib)
endif()
