# Whole programs: the examples, and the ways of loading the plugin.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
set(plugin $<TARGET_FILE:petsccudamanaged>)
set(simulated -dll_append ${plugin},$<TARGET_FILE:cudamanagedsim>)
set(dm_types -n 12 -dm_vec_type cudamanaged -dm_mat_type aijcudamanaged)
set(types -vec_type cudamanaged -mat_type aijcudamanaged)

# Passes if the output matches, whatever the exit code.
function(expect_output name pattern target)
  add_petsc_test(programs/${name} 1 ${target} ${ARGN})
  set_tests_properties(programs/${name} PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}")
endfunction()

add_executable(late_load late_load.c)
target_link_libraries(late_load PRIVATE PETSc::PETSc)
expect_output(late-load "made a seqcudamanaged" late_load ${plugin} -vec_type cudamanaged)
expect_output(options-variable "seqcudamanaged: [0-9]+ iterations" poisson ${dm_types})
set_property(TEST programs/options-variable APPEND PROPERTY ENVIRONMENT "PETSC_OPTIONS=-dll_append ${plugin}")
expect_output(help "-cudamanaged_memory.*-cudamanaged_view" poisson -dll_append ${plugin} -n 4 -help)
expect_output(bad-value "managed +pinned +device" poisson -dll_append ${plugin} -cudamanaged_memory unified)
expect_output(unused "not used: choose" poisson -dll_append ${plugin} -n 4 -cudamanaged_view)
expect_output(view "class L.*memory: pinned, peak.*waits.*bytes copied.*row patterns: 1.*MatSetValues: 1728" poisson
              ${simulated} ${dm_types} -sim_profile wsl2 -cudamanaged_memory pinned -cudamanaged_view)
expect_output(no-driver "no driver.*running on the CPU" poisson ${simulated} ${dm_types} -sim_profile no-driver)
expect_output(no-driver-cuda "needs a GPU.*-cudamanaged_backend host" poisson ${simulated} ${dm_types}
              -sim_profile no-driver -cudamanaged_backend cuda)
expect_output(no-managed "managed memory. Use -cudamanaged_memory device" poisson ${simulated} ${dm_types}
              -sim_profile no-managed -cudamanaged_memory managed)

foreach(ranks 1 2)
  add_petsc_test(programs/poisson/${ranks} ${ranks} poisson -dll_append ${plugin} ${dm_types})
  add_petsc_test(programs/poisson-wsl2/${ranks} ${ranks} poisson ${simulated} ${dm_types} -sim_profile wsl2
                 -pc_type gamg)
  add_petsc_test(programs/basis/${ranks} ${ranks} basis)
  add_petsc_test(programs/runge-kutta/${ranks} ${ranks} runge_kutta)
  add_petsc_test(programs/eigenvalues/${ranks} ${ranks} eigenvalues -dll_append ${plugin} -mat_type aijcudamanaged)
endforeach()

if(CUDAMANAGED_FORTRAN)
  add_executable(fortran_test fortran_test.F90)
  target_link_libraries(fortran_test PRIVATE petsccudamanagedf)
endif()
add_petsc_test(programs/fortran 1 fortran_test -cudamanaged_memory pinned)
add_petsc_test(programs/lend-arrays 1 lend_arrays)

set(check_cavity ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_cavity.py)
set(fused -momentum_ksp_type fusedbcgs -pressure_ksp_type fusedcg -pressure_mg_levels_ksp_type fusedchebyshev)
foreach(program cavity cavity_fortran)
  set(test_launcher ${check_cavity} ghia)
  add_petsc_test(programs/${program}/ghia 1 ${program} -two_d ${types})
  set(test_launcher ${check_cavity} same $<TARGET_FILE:cavity> -n 10 -host_assembly --)
  add_petsc_test(programs/${program}/three-d 2 ${program} -n 10 ${types} ${fused})
endforeach()
