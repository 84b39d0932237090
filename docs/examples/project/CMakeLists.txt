# A project on an installed plugin: cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/it/is/installed
cmake_minimum_required(VERSION 3.24)
project(simulation LANGUAGES C)
if(WITH_FORTRAN)
  enable_language(Fortran)
endif()
find_package(petsccudamanaged 0.1 REQUIRED)

add_executable(basis ../basis.c)
target_link_libraries(basis PRIVATE petsccudamanaged::petsccudamanaged m)
if(WITH_FORTRAN)
  add_executable(lend_arrays ../lend_arrays.F90)
  target_link_libraries(lend_arrays PRIVATE petsccudamanaged::petsccudamanagedf)
endif()
