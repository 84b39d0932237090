add_executable(unit_tests arena_test.cpp build_check_test.cpp description_test.cpp guarded_pages_test.cpp node_ranks_test.cpp pool_test.cpp
               queue_test.cpp redirections_test.cpp)
target_link_libraries(unit_tests PRIVATE cudamanagedsim GTest::gmock GTest::gtest_main)
add_test(NAME unit/plugin COMMAND unit_tests)

if(CUDAMANAGED_MANAGED_MEMORY)
  # The CUDA backend, linked to a stand-in for libcudart.
  add_executable(cuda_calls cuda_calls_test.cpp recording_cudart.cpp ${PROJECT_SOURCE_DIR}/plugin/runtime/cuda_backend.cpp)
  target_include_directories(cuda_calls PRIVATE ${PROJECT_SOURCE_DIR}/plugin)
  target_include_directories(cuda_calls SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(cuda_calls PRIVATE CUDAMANAGED_MANAGED_MEMORY=1)
  target_link_libraries(cuda_calls PRIVATE GTest::gmock GTest::gtest_main)
  add_test(NAME unit/cuda-calls COMMAND cuda_calls)
endif()
