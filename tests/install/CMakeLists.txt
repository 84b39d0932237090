# A user's projects, on an installation that is outside the checkout and has been moved.
set(installed petsccudamanaged)
if(CUDAMANAGED_SANITIZE) # Their programs would need the sanitizers too.
  set(installed not-built)
endif()
set(test_launcher bash ${CMAKE_CURRENT_SOURCE_DIR}/use_installation ${PROJECT_BINARY_DIR})
add_petsc_test(install/users-projects 1 ${installed})
set_property(TEST install/users-projects APPEND PROPERTY ENVIRONMENT CC=${CMAKE_C_COMPILER} FC=${CMAKE_Fortran_COMPILER}
             CMAKE=${CMAKE_COMMAND} "PKG_CONFIG_PATH=$ENV{PKG_CONFIG_PATH}" PETSC_PREFIX=${PETSC_PREFIX})
add_test(NAME install/static-petsc COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/refuse_static_petsc ${CMAKE_COMMAND} ${PROJECT_SOURCE_DIR})
