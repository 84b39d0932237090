# The tests link the same objects into a library of their own, which hides nothing.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
list(FILTER sources EXCLUDE REGEX "/plugin/(check|launcher)/[^/]*$")
if(PETSC_IS_COMPLEX)
  list(FILTER sources EXCLUDE REGEX "/plugin/[a-z]+/amg/[^/]*$")
endif()
# The basis for SLEPc needs its private headers, and not its library.
pkg_check_modules(SLEPC QUIET SLEPc)
include(CheckIncludeFileCXX)
set(CMAKE_REQUIRED_INCLUDES ${SLEPC_INCLUDE_DIRS} ${CUDAToolkit_INCLUDE_DIRS})
set(CMAKE_REQUIRED_LIBRARIES PETSc::PETSc)
check_include_file_cxx(slepc/private/bvimpl.h CUDAMANAGED_HAVE_SLEPC)
if(CUDAMANAGED_HAVE_SLEPC)
  set_source_files_properties(register.cpp PROPERTIES COMPILE_DEFINITIONS CUDAMANAGED_HAVE_SLEPC)
  set_source_files_properties(slepc/arithmetic.cpp slepc/basis.cpp PROPERTIES INCLUDE_DIRECTORIES "${SLEPC_INCLUDE_DIRS}")
else()
  list(FILTER sources EXCLUDE REGEX "/plugin/slepc/[^/]*$")
endif()
find_package(Threads REQUIRED)
add_library(cudamanaged_objects OBJECT ${sources})
set_target_properties(cudamanaged_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(cudamanaged_objects PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(cudamanaged_objects PUBLIC PETSc::PETSc cudamanaged_internals Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(cudamanaged_objects PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/precompiled.hpp>")
target_compile_options(cudamanaged_objects PRIVATE "$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang>:-fno-semantic-interposition>")

add_library(petsccudamanaged SHARED)
target_include_directories(petsccudamanaged INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                      $<INSTALL_INTERFACE:include>)
target_link_libraries(petsccudamanaged PUBLIC PETSc::PETSc PRIVATE cudamanaged_objects)
set_target_properties(petsccudamanaged PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(NOT SKBUILD) # A wheel cannot hold links.
  set_target_properties(petsccudamanaged PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()
# PETSc closes the library before its last frees, some of which come to us. Lazy binding would need more stack than
# a signal handler may have.
target_link_options(petsccudamanaged PRIVATE LINKER:-z,nodelete,-z,now
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

# The private headers, for the plugin and its tests.
add_library(cudamanaged_internals INTERFACE)
target_include_directories(cudamanaged_internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(cudamanaged_internals
                           INTERFACE CUDAMANAGED_MANAGED_MEMORY=$<BOOL:${CUDAMANAGED_MANAGED_MEMORY}>)
target_link_libraries(cudamanaged_internals INTERFACE CUDA::cudart)
# CUDA 13 keeps libcu++, which has the complex type, in a folder of its own.
find_path(CUDAMANAGED_LIBCUXX cuda/std/complex PATHS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl NO_DEFAULT_PATH REQUIRED)
target_include_directories(cudamanaged_internals SYSTEM INTERFACE ${CUDAMANAGED_LIBCUXX})

add_executable(cudamanaged-check check/examine.cpp check/main.cpp check/report.cpp)
target_link_libraries(cudamanaged-check PRIVATE petsccudamanaged cudamanaged_internals)
target_compile_definitions(cudamanaged-check PRIVATE CUDAMANAGED_VERSION="${PROJECT_VERSION}")

add_library(petsccudamanagedloader MODULE launcher/loader.c)
target_compile_definitions(petsccudamanagedloader PRIVATE CUDAMANAGED_PLUGIN_FILE="$<TARGET_SONAME_FILE_NAME:petsccudamanaged>")
target_link_libraries(petsccudamanagedloader PRIVATE ${CMAKE_DL_LIBS})
add_library(petsccudamanagedpreload MODULE launcher/preload.c)
target_compile_definitions(petsccudamanagedpreload PRIVATE CUDAMANAGED_DEVICE_FILES="/dev/nvidia")
target_link_libraries(petsccudamanagedpreload PRIVATE ${CMAKE_DL_LIBS})
# The launcher reads PETSc's configuration, and links to nothing.
add_executable(cudamanaged-run launcher/main.cpp launcher/users_options.cpp)
target_include_directories(cudamanaged-run PRIVATE . $<TARGET_PROPERTY:PETSc::PETSc,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(cudamanaged-run PRIVATE CUDAMANAGED_VERSION="${PROJECT_VERSION}"
                           CUDAMANAGED_LOADER_FILE="$<TARGET_FILE_NAME:petsccudamanagedloader>"
                           CUDAMANAGED_PRELOAD_FILE="$<TARGET_FILE_NAME:petsccudamanagedpreload>")
add_dependencies(cudamanaged-run petsccudamanagedloader petsccudamanagedpreload)

if(CUDAMANAGED_FORTRAN)
  add_library(petsccudamanagedf SHARED ${PROJECT_SOURCE_DIR}/include/petsccudamanaged.F90)
  set_target_properties(petsccudamanagedf PROPERTIES Fortran_MODULE_DIRECTORY ${PROJECT_BINARY_DIR}/include
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  target_include_directories(petsccudamanagedf INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
  target_link_libraries(petsccudamanagedf PUBLIC petsccudamanaged ${MPI_Fortran_LIBRARIES})
endif()
