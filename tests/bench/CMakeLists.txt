if(PETSC_IS_COMPLEX)
  return()
endif()
find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(bench ${sources})
target_link_libraries(bench PRIVATE cavity_simple cudamanagedsim CUDA::cusparse Threads::Threads
                                    $<TARGET_NAME_IF_EXISTS:CUDA::cupti>)
target_compile_definitions(bench PRIVATE CUDAMANAGED_CUPTI=$<TARGET_EXISTS:CUDA::cupti>)

add_executable(bench-against-host against_host/main.cpp)
target_link_libraries(bench-against-host PRIVATE cudamanagedsim)

add_executable(bench-direct direct/main.cpp)
target_link_libraries(bench-direct PRIVATE cudamanagedsim)

pkg_check_modules(SLEPC QUIET IMPORTED_TARGET SLEPc)
if(SLEPC_FOUND)
  add_executable(bench-eigenvalues eigenvalues/main.cpp)
  target_link_libraries(bench-eigenvalues PRIVATE PkgConfig::SLEPC petsccudamanaged)
endif()
