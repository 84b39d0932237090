# PETSc's tests of its CUDA types, on ours.
set(suite petsc)
set(wanted "${CUDAMANAGED_PETSC_TESTS}")
set(options "-dll_append \"$<TARGET_FILE:petsccudamanaged>\"")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS listed.txt)
read_variants(--petsc-tree ${tree} --listing ${CMAKE_CURRENT_SOURCE_DIR}/listed.txt)
