# Whole programs: the examples, and the ways of loading the plugin.
foreach(program late_load merged time_step unaware)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE PETSc::PETSc)
endforeach()
pkg_check_modules(SLEPC QUIET IMPORTED_TARGET SLEPc)
if(SLEPC_FOUND)
  add_executable(slepc_bases slepc_bases.c)
  target_link_libraries(slepc_bases PRIVATE PkgConfig::SLEPC PETSc::PETSc)
endif()
if(CUDAMANAGED_FORTRAN)
  add_executable(fortran_test fortran_test.F90)
  target_link_libraries(fortran_test PRIVATE petsccudamanagedf)
endif()

function(add_variant name ranks reason source)
  cmake_path(GET source STEM target)
  if(reason)
    set(target not-built)
  endif()
  add_variant_test(programs ${name} ${ranks} ${target})
endfunction()

set(examples ${PROJECT_SOURCE_DIR}/docs/examples)
file(GLOB sources CONFIGURE_DEPENDS *.c *.F90 ${examples}/*.c ${examples}/*.cu ${examples}/*.F90)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
if(CUDAMANAGED_MANAGED_MEMORY)
  set(have --have managed)
endif()
read_variants(${have} --sources ${sources})

# The same program, linked in ways that change what the plugin can redirect.
foreach(linking no_pie symbolic)
  add_executable(unaware_${linking} unaware.c)
  target_link_libraries(unaware_${linking} PRIVATE PETSc::PETSc)
  add_petsc_test(programs/unaware_${linking} 1 unaware_${linking} -dll_append $<TARGET_FILE:petsccudamanaged> -cudamanaged
                 -cudamanaged_min_rows 0)
endforeach()
target_compile_options(unaware_no_pie PRIVATE -fno-pie)
target_link_options(unaware_no_pie PRIVATE -no-pie)
target_compile_definitions(unaware_symbolic PRIVATE HIDES_PETSCS_CALLS)
set_tests_properties(programs/unaware_no_pie PROPERTIES PASS_REGULAR_EXPRESSION "sum 751, first value 6, own function 1, ours 1")
set_tests_properties(programs/unaware_symbolic PROPERTIES PASS_REGULAR_EXPRESSION "sum 751, first value 6, own function 1, ours 0")

set(check_cavity ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_cavity.py)
set(types -vec_type cudamanaged -mat_type aijcudamanaged)
set(fused -momentum_ksp_type fusedbcgs -pressure_ksp_type fusedcg -pressure_mg_levels_ksp_type fusedchebyshev)
foreach(program cavity cavity_fortran)
  set(test_launcher ${check_cavity} ghia)
  add_petsc_test(programs/${program}/ghia 1 ${program} -two_d ${types})
  set(test_launcher ${check_cavity} same $<TARGET_FILE:cavity> -n 10 -host_assembly --)
  add_petsc_test(programs/${program}/three-d 2 ${program} -n 10 ${types} ${fused})
endforeach()

set(CUDAMANAGED_FAULT_STRIDE 9 CACHE STRING "The two-rank fault test fails one call in so many")
set(test_launcher ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/fail_each_call.py ${CUDAMANAGED_FAULT_STRIDE}
                  ${MPIEXEC_EXECUTABLE})
set(test_starts_ranks ON)
add_petsc_test(programs/fail-each-call 2 time_step -dll_append $<TARGET_FILE:cudamanagedsim> -sim_profile linux
               -mat_type aijcudamanaged -ksp_type fusedcg -pc_type jacobi)

set(test_launcher ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_merged.py ${MPIEXEC_EXECUTABLE}
                  $<TARGET_FILE:cudamanagedsim>)
add_petsc_test(programs/merged 2 merged)
set_tests_properties(programs/merged PROPERTIES RUN_SERIAL ON) # It looks at all shared memory.

add_test(NAME programs/preload COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_preload.py ${CMAKE_C_COMPILER}
                                       ${PROJECT_SOURCE_DIR}/plugin/launcher/preload.c)

set(test_launcher ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_the_check.py)
add_petsc_test(programs/cudamanaged-check 1 cudamanaged-check)

set(test_launcher ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_launcher.py
                  $<IF:$<BOOL:${PETSC_HAS_NO_MPI}>,none,${MPIEXEC_EXECUTABLE}> ${CMAKE_C_COMPILER}
                  ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cudamanaged-run)
add_petsc_test(programs/cudamanaged-run 1 poisson)
