# The same project in PETSc's style: make basis lend_arrays PETSC_DIR=... PLUGIN_DIR=/where/it/is/installed
include ${PETSC_DIR}/lib/petsc/conf/variables
include ${PLUGIN_DIR}/lib/petsccudamanaged/conf/variables

basis: ../basis.c
	${CC} ${PETSC_CC_INCLUDES} -o $@ $< ${CUDAMANAGED_LIB}

lend_arrays: ../lend_arrays.F90
	${FC} ${FC_FLAGS} ${PETSC_FC_INCLUDES} -o $@ $< ${CUDAMANAGED_FORTRAN_LIB}
