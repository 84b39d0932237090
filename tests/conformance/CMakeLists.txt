file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
add_executable(conformance ${sources})
target_link_libraries(conformance PRIVATE cudamanagedsim GTest::gmock)
add_dependencies(conformance cudss_stand_in)
target_precompile_headers(conformance PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/support/solving.hpp>")
# GoogleTest's macros end in an else. Unoptimised, the tests build in half the time and run no slower.
target_compile_options(conformance PRIVATE "$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang>:-Wno-dangling-else;-O0>")

function(conform name ranks)
  add_petsc_test(conformance/${name}/${ranks} ${ranks} conformance --gtest_brief=1 ${ARGN})
endfunction()

set(sim -cudamanaged_backend auto -sim_profile)
foreach(ranks 1 2 3)
  conform(host ${ranks} -cudamanaged_backend host)
  conform(gpu-pinned ${ranks} -cudamanaged_backend cuda -cudamanaged_memory pinned)
  conform(gpu-device ${ranks} -cudamanaged_backend cuda -cudamanaged_memory device)
  if(CUDAMANAGED_MANAGED_MEMORY)
    conform(gpu-managed ${ranks} -cudamanaged_backend cuda -cudamanaged_memory managed)
    conform(linux-managed ${ranks} ${sim} linux)
    conform(wsl2-managed ${ranks} ${sim} wsl2)
    conform(wsl2-host ${ranks} ${sim} wsl2-host)
  endif()
endforeach()
conform(linux-pinned 2 ${sim} linux -cudamanaged_memory pinned -sim_schedule random -cudamanaged_spmv csr)
conform(linux-device 1 ${sim} linux -cudamanaged_memory device -sim_schedule eager -cudamanaged_spmv cusparse)
conform(no-managed-device 3 ${sim} no-managed -cudamanaged_memory device -sim_schedule random)
conform(linux-device 2 ${sim} linux -cudamanaged_memory device)
conform(two-gpus 3 ${sim} linux -sim_gpus 2 -cudamanaged_memory device --gtest_filter=Merged.*)
conform(gpu-mirrored 1 -cudamanaged_backend cuda -cudamanaged_memory mirrored)
conform(linux-checked 1 ${sim} linux -cudamanaged_sync_device -cudamanaged_check_lent_arrays
        --gtest_filter=Lending.*Freed*:Lending.MarkModified*:Lending.SeesOther*:Lending.*Restore*:CsrAccess.*)
conform(gpu-cusparse 1 -cudamanaged_backend cuda -cudamanaged_memory device -cudamanaged_spmv cusparse
        -cudamanaged_sync_device --gtest_filter=*Spmv*:Lending.*)
conform(linux-checked-peer 1 ${sim} linux -sim_peer 1 --gtest_filter=Races.*MemType*:MemoryTypes.*)
conform(linux-verify 1 ${sim} linux -cudamanaged_verify --gtest_filter=*Verify:*Spmv*:Factors.*:*VecSequence*/0)
conform(gpu-verify 1 -cudamanaged_backend cuda -cudamanaged_memory pinned -cudamanaged_verify
        --gtest_filter=*Sequence*:*Spmv*:*AnySolver*:Factors.*:Sor.*:Multicolor.*:Multigrid.*:*Fused.Follows*:FusedChebyshev.*)

# Every profile with every schedule.
string(JOIN : stress --gtest_filter=Races.* Lending.* Slices.* Ghosts.* Faults.* Stress.* Coo.* Vec.* Mat.* *Csr*
       *OneCompressor* *Sequence*/1 AcrossTheBus.* Mirrors.* ClassL.*)
foreach(schedule lazy eager random)
  foreach(profile linux wsl2 wsl2-host no-managed no-driver)
    conform(stress/${profile}-${schedule} 1 ${sim} ${profile} -sim_schedule ${schedule} -sim_mebibytes 32 ${stress})
  endforeach()
endforeach()

conform(empty-filter 1 -cudamanaged_backend host --gtest_filter=Vec.*:Nothing.*)
set_tests_properties(conformance/empty-filter/1 PROPERTIES PASS_REGULAR_EXPRESSION "No test matches Nothing")
conform(stress/linux-lazy 2 ${sim} linux -sim_mebibytes 32 ${stress})
conform(host-load 1 -cudamanaged_backend host -load --gtest_filter=Load.*)
conform(gpu-load 1 -cudamanaged_backend cuda -cudamanaged_memory device -load --gtest_filter=Load.*)
conform(gpu-shared 4 -cudamanaged_backend cuda --gtest_filter=*MatSequence*/0:TimeStep.*:Ghosts.*)
