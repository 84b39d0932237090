file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
add_library(petsccudamanaged SHARED ${sources})
target_include_directories(petsccudamanaged PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(petsccudamanaged PUBLIC PETSc::PETSc PRIVATE cudamanaged_internals CUDA::cusparse ${CMAKE_DL_LIBS})
target_compile_options(petsccudamanaged PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
# PETSc closes the library before its last frees, some of which come to us.
target_link_options(petsccudamanaged PRIVATE LINKER:-z,nodelete)

# The private headers, for the plugin and its tests.
add_library(cudamanaged_internals INTERFACE)
target_include_directories(cudamanaged_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(cudamanaged_internals
                           INTERFACE CUDAMANAGED_MANAGED_MEMORY=$<BOOL:${CUDAMANAGED_MANAGED_MEMORY}>)
target_link_libraries(cudamanaged_internals INTERFACE CUDA::cudart)
# CUDA 13 keeps libcu++, which has the complex type, in a folder of its own.
find_path(CUDAMANAGED_LIBCUXX cuda/std/complex PATHS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl NO_DEFAULT_PATH REQUIRED)
target_include_directories(cudamanaged_internals SYSTEM INTERFACE ${CUDAMANAGED_LIBCUXX})

if(CUDAMANAGED_FORTRAN)
  add_library(petsccudamanagedf SHARED ${PROJECT_SOURCE_DIR}/include/petsccudamanaged.F90)
  set_target_properties(petsccudamanagedf PROPERTIES Fortran_MODULE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
  target_include_directories(petsccudamanagedf INTERFACE ${PROJECT_BINARY_DIR}/include)
  target_link_libraries(petsccudamanagedf PUBLIC petsccudamanaged ${MPI_Fortran_LIBRARIES})
  target_include_directories(petsccudamanagedf PUBLIC ${MPI_Fortran_INCLUDE_DIRS})
  # PETSc's macros make long lines.
  target_compile_options(petsccudamanagedf PUBLIC $<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-ffree-line-length-none>)
endif()
