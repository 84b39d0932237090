# PETSc's own tests, in three suites.
cmake_path(ABSOLUTE_PATH CUDAMANAGED_PETSC_SOURCE BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE tree)
if(NOT EXISTS ${tree}/src/vec/vec/tests)
  message(FATAL_ERROR "CUDAMANAGED_PETSC_SOURCE must be PETSc's source with its tests, and ${tree} is not")
endif()
find_library(PETSC_LAPACK NAMES lapack openblas flapack liblapack.so.3 HINTS ${PETSC_STATIC_LIBRARY_DIRS} REQUIRED)
find_library(PETSC_BLAS NAMES blas openblas fblas libblas.so.3 HINTS ${PETSC_STATIC_LIBRARY_DIRS} REQUIRED)

# Sets `result` to the target that builds one of PETSc's programs, which the suites share.
function(add_petsc_program result source)
  file(RELATIVE_PATH target ${tree} ${source})
  string(MAKE_C_IDENTIFIER ${target} target)
  set(${result} ${target} PARENT_SCOPE)
  if(TARGET ${target})
    return()
  endif()
  add_executable(${target} ${source} ${ARGN})
  target_compile_options(${target} PRIVATE -w $<$<COMPILE_LANGUAGE:C,CXX>:-O0>)
  target_link_libraries(${target} PRIVATE PETSc::PETSc CUDA::cudart ${PETSC_LAPACK} ${PETSC_BLAS} m)
  # Some programs look their own functions up by name.
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/petsc
                                             EXPORT_COMPILE_COMMANDS OFF ENABLE_EXPORTS ON)
endfunction()

function(add_suite_test suite name ranks target options)
  add_variant_test(${suite} ${name} ${ranks} ${target})
  set_property(TEST ${suite}/${name} APPEND PROPERTY ENVIRONMENT PETSC_DIR=${tree} wPETSC_DIR=${tree}
               "plugin_options=${options}")
  set_property(TEST ${suite}/${name} APPEND PROPERTY ENVIRONMENT_MODIFICATION
               "PETSC_OPTIONS=string_append: -options_left 0 -checkfunctionlist")
endfunction()

# With an `unmerged_suite`, a line for several ranks runs there too, with our types on each rank.
# The caller sets `suite`, the regular expression for the names that are `wanted`, and the `options` to run with.
function(add_variant name ranks reason source)
  if(NOT name MATCHES "${wanted}")
    return()
  endif()
  set(target not-built)
  if(NOT reason)
    add_petsc_program(target ${source} ${ARGN})
  endif()
  add_suite_test(${suite} ${name} ${ranks} ${target} "${options}")
  if(unmerged_suite AND ranks GREATER 1)
    add_suite_test(${unmerged_suite} ${name} ${ranks} ${target} "${options} -cudamanaged_merge_ranks never")
  endif()
endfunction()

foreach(folder cuda ordinary)
  add_subdirectory(${folder})
  get_directory_property(chosen DIRECTORY ${folder} TESTS)
  if(NOT chosen)
    message(FATAL_ERROR "CUDAMANAGED_PETSC_TESTS and CUDAMANAGED_SWITCH_TESTS must each select a test, and none is ${folder}")
  endif()
endforeach()
add_subdirectory(tutorials)
