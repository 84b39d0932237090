# The Fortran module under another compiler than the one that built PETSc.
find_program(CUDAMANAGED_FLANG NAMES flang flang-new)
if(CUDAMANAGED_FLANG)
  add_executable(flang IMPORTED)
  set_target_properties(flang PROPERTIES IMPORTED_LOCATION ${CUDAMANAGED_FLANG})
endif()
list(TRANSFORM PETSC_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE petsc_flags)
set(test_launcher ${CMAKE_CURRENT_SOURCE_DIR}/compile_with_flang)
add_petsc_test(fortran/flang 1 flang ${petsc_flags})
unset(test_launcher)

# The form of the module that nvfortran gets, run with this compiler.
if(CUDAMANAGED_FORTRAN)
  add_executable(fortran_target_test ${PROJECT_SOURCE_DIR}/include/petsccudamanaged.F90 ../programs/fortran_test.F90)
  set_target_properties(fortran_target_test PROPERTIES Fortran_MODULE_DIRECTORY targets)
  target_compile_definitions(fortran_target_test PRIVATE __NVCOMPILER)
  target_link_libraries(fortran_target_test PRIVATE petsccudamanaged ${MPI_Fortran_LIBRARIES})
endif()
add_petsc_test(fortran/target-dummies 1 fortran_target_test -cudamanaged_memory pinned)

if(CUDAMANAGED_FORTRAN AND CUDAMANAGED_MANAGED_MEMORY AND NOT PETSC_IS_COMPLEX)
  set(cavity ${PROJECT_SOURCE_DIR}/docs/examples/cavity)
  add_executable(managed_cavity ${PROJECT_SOURCE_DIR}/include/petsccudamanaged.F90 ${cavity}/flow.F90 ${cavity}/cavity.F90
                                managed_cavity.cpp)
  set_target_properties(managed_cavity PROPERTIES Fortran_MODULE_DIRECTORY managed LINKER_LANGUAGE Fortran)
  target_link_libraries(managed_cavity PRIVATE cudamanagedsim ${MPI_Fortran_LIBRARIES})
  target_link_options(managed_cavity PRIVATE LINKER:--wrap=malloc,--wrap=free,--wrap=kspsolve_,--wrap=matsetvaluescoo_)
endif()
set(run -dll_append $<TARGET_FILE:cudamanagedsim> -sim_profile wsl2-host -vec_type cudamanaged -mat_type aijcudamanaged
        -n 10 -iterations 4 -output /dev/null)
add_petsc_test(fortran/cavity-across-the-bus 1 managed_cavity ${run})
add_petsc_test(fortran/fused-cavity-across-the-bus 1 managed_cavity ${run} -momentum_ksp_type fusedbcgs
               -pressure_ksp_type fusedcg -pressure_pc_type gamg -pressure_mg_levels_ksp_type fusedchebyshev)
