# A wheel must use the PETSc that petsc4py uses. With -I, Python sees past pip's isolation of the build.
execute_process(COMMAND ${Python_EXECUTABLE} -I -c
                        "import petsc4py; print('{PETSC_DIR};{PETSC_ARCH}'.format(**petsc4py.get_config()), end='')"
                OUTPUT_VARIABLE petsc4py_answer RESULT_VARIABLE petsc4py_status ERROR_QUIET)
if(NOT petsc4py_status EQUAL 0)
  message(FATAL_ERROR "Install petsc4py first, or set PETSC_DIR to the PETSc that it will use")
endif()
list(GET petsc4py_answer 0 PETSC_DIR)
list(GET petsc4py_answer 1 PETSC_ARCH)
set(PETSC_DIR "${PETSC_DIR}" CACHE PATH "")
set(PETSC_ARCH "${PETSC_ARCH}" CACHE STRING "")
