add_library(cudamanagedsim SHARED install.cpp memory.cpp simulator.cpp streams.cpp)
target_include_directories(cudamanagedsim PUBLIC ..)
target_link_libraries(cudamanagedsim PUBLIC cudamanaged_objects)
target_link_options(cudamanagedsim PRIVATE LINKER:-z,nodelete,-z,now)

add_library(cudss_stand_in MODULE cudss_stand_in.cpp)
target_link_libraries(cudss_stand_in PRIVATE cudamanagedsim)

add_executable(simulator_rules rules_test.cpp)
target_link_libraries(simulator_rules PRIVATE cudamanagedsim GTest::gmock GTest::gtest_main)
add_test(NAME simulator/rules COMMAND simulator_rules)
