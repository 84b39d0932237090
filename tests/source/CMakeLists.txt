# Checks that read the repository, and run none of it.
foreach(check layout messages samples)
  add_test(NAME source/${check} COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_${check}.py)
endforeach()
