find_package(GTest CONFIG REQUIRED)

# Open MPI may run as root and on few cores, and must not ask the kernel to read pages that the simulator has closed.
set(test_environment
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm,vader
    OMPI_MCA_smsc=^cma OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none OPENBLAS_NUM_THREADS=1
    "PETSC_OPTIONS=-use_gpu_aware_mpi 0")

# A program that exits with 77 shows as skipped.
function(add_petsc_test name ranks target)
  if(ranks EQUAL 1)
    add_test(NAME ${name} COMMAND $<TARGET_FILE:${target}> ${ARGN})
  else()
    add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:${target}> ${ARGN})
  endif()
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" PROCESSORS ${ranks} SKIP_RETURN_CODE 77
                                          TIMEOUT 600)
  if(ranks GREATER 1 AND PETSC_HAS_NO_MPI)
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

add_subdirectory(simulator)
add_subdirectory(conformance)
add_subdirectory(bench)
