find_package(GTest CONFIG REQUIRED)

# Open MPI may run as root and on few cores, and must not ask the kernel to read pages that the simulator has closed.
set(test_environment
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm,vader
    OMPI_MCA_smsc=^cma OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none OPENBLAS_NUM_THREADS=1
    ASAN_OPTIONS=detect_leaks=0:handle_segv=0) # MPI leaks, and the simulator works by page faults.

# A test shows as skipped if it exits with 77, and as disabled if this PETSc cannot build or run it.
# `test_launcher`, if the caller sets it, goes before the command, and before mpiexec unless `test_starts_ranks`.
function(add_petsc_test name ranks target)
  if(NOT TARGET ${target} OR (ranks GREATER 1 AND PETSC_HAS_NO_MPI))
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E false)
    set_tests_properties(${name} PROPERTIES DISABLED ON)
    return()
  endif()
  if(ranks GREATER 1 AND NOT test_starts_ranks)
    list(APPEND test_launcher ${MPIEXEC_EXECUTABLE} -n ${ranks})
  endif()
  add_test(NAME ${name} COMMAND ${test_launcher} $<TARGET_FILE:${target}> ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" PROCESSORS ${ranks} SKIP_RETURN_CODE 77
                                          TIMEOUT 600)
  set_property(TEST ${name} PROPERTY ENVIRONMENT_MODIFICATION "PETSC_OPTIONS=string_prepend:-use_gpu_aware_mpi 0 ")
endfunction()

include(harness/Harness.cmake)
add_subdirectory(source)
add_subdirectory(unit)
add_subdirectory(simulator)
add_subdirectory(conformance)
add_subdirectory(programs)
add_subdirectory(fortran)
add_subdirectory(install)
add_subdirectory(python)
add_subdirectory(bench)
if(CUDAMANAGED_PETSC_SOURCE)
  add_subdirectory(petsc)
endif()
