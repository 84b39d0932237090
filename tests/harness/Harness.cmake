# Makes CTest tests of /*TEST ... TEST*/ blocks.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
set(harness ${CMAKE_CURRENT_LIST_DIR})
find_file(PETSC_TESTPARSE testparse.py PATHS ${PETSC_PREFIX} ${PETSC_DIR} ${CUDAMANAGED_PETSC_SOURCE}
          PATH_SUFFIXES share/petsc/examples/config config NO_DEFAULT_PATH REQUIRED)
find_program(PETSC_DIFF petscdiff PATHS ${PETSC_PREFIX} ${PETSC_DIR} ${CUDAMANAGED_PETSC_SOURCE}
             PATH_SUFFIXES lib/petsc/bin NO_DEFAULT_PATH REQUIRED)

# The arguments go to generate.py. The caller defines add_variant(name ranks reason sources...), which is called for
# each variant, with the reason why it cannot run here, if there is one.
macro(read_variants)
  execute_process(COMMAND ${Python_EXECUTABLE} -B ${harness}/generate.py ${CMAKE_CURRENT_BINARY_DIR}
                          --parser ${PETSC_TESTPARSE} --conf ${PETSC_CONF} ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
  include(${CMAKE_CURRENT_BINARY_DIR}/variants.cmake)
endmacro()

# Disabled if there is no such target.
function(add_variant_test group name ranks target)
  set(test_launcher ${Python_EXECUTABLE} -B ${harness}/run.py ${CMAKE_CURRENT_BINARY_DIR}/variants.json ${name})
  set(test_starts_ranks ON)
  add_petsc_test(${group}/${name} ${ranks} ${target})
  set_property(TEST ${group}/${name} APPEND PROPERTY ENVIRONMENT mpiexec=${MPIEXEC_EXECUTABLE} petscdiff=${PETSC_DIFF}
               plugin=$<TARGET_FILE:petsccudamanaged> simulator=$<TARGET_FILE:cudamanagedsim>)
endfunction()

add_test(NAME harness/figures COMMAND ${Python_EXECUTABLE} -B ${harness}/test_figures.py)
