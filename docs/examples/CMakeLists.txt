add_executable(poisson poisson.c)
target_link_libraries(poisson PRIVATE PETSc::PETSc m)
