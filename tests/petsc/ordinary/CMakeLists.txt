# PETSc's ordinary tests, unchanged, under the switch on the simulator.
set(suite switch)
set(unmerged_suite switch/unmerged)
set(wanted "${CUDAMANAGED_SWITCH_TESTS}")
set(options "-dll_append \"$<TARGET_FILE:cudamanagedsim>\" -sim_profile linux -sim_mebibytes 1024 -cudamanaged -cudamanaged_min_rows 0")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS listed.txt)
read_variants(--petsc-tree ${tree} --ordinary --listing ${CMAKE_CURRENT_SOURCE_DIR}/listed.txt)
