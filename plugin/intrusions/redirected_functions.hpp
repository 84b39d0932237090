// Every function whose calls the plugin redirects, and why. A redirection of any other does not compile.
#pragma once

#include <optional>
#include <string_view>

namespace cudamanaged {

/// Whose calls are redirected.
enum class Callers { all, petsc };

struct RedirectedFunctions {
  Callers callers;
  std::string_view names;  ///< With a space between any two.
};

inline constexpr RedirectedFunctions redirected_functions[] = {
    // An object answers to its parent type's name, and the program is told the name that it expects.
    {Callers::all,
     "PetscObjectTypeCompare PetscObjectTypeCompareAny PetscObjectGetType VecGetType MatGetType "
     "MatGetVecType DMGetVecType DMGetMatType"},
    {Callers::petsc, "PetscStrcmpAny"},
    // The switch outlasts a change of the options database.
    {Callers::all, "PetscOptionsPush PetscOptionsPop"},
    // The switch adopts a Vec.
    {Callers::all,
     "VecCreate VecCreateSeq VecCreateMPI VecCreateFromOptions VecCreateGhost VecCreateGhostBlock "
     "VecCreateSeqWithArray VecCreateMPIWithArray VecCreateGhostWithArray VecCreateGhostBlockWithArray "
     "VecCreateSeqCUDA VecCreateMPICUDA VecSetSizes VecSetFromOptions VecSetUp VecLoad"},
    // The switch adopts a matrix.
    {Callers::all,
     "MatCreate MatCreateAIJ MatCreateSeqAIJ MatCreateSeqAIJFromTriple MatCreateMPIAIJWithSeqAIJ "
     "MatCreateMPIAIJSumSeqAIJ MatCreateFromOptions MatCreateMPIAIJWithArrays MatCreateBAIJ "
     "MatCreateSeqBAIJ MatCreateMPIBAIJWithArrays MatCreateDense MatCreateSeqDense MatCreateShell "
     "MatCreateAIJCUSPARSE MatCreateSeqAIJCUSPARSE MatSetSizes MatSetFromOptions "
     "MatSeqDenseSetPreallocation MatMPIDenseSetPreallocation MatLoad MatAssemblyEnd MatSetUp "
     "MatCreateVecs MatSetPreallocationCOO MatSetPreallocationCOOLocal MatConvert MatGetFactor "
     "PCFactorSetMatSolverType"},
    // The switch adopts what a DM makes.
    {Callers::all,
     "DMCreateGlobalVector DMCreateLocalVector DMCreateMatrix DMCreateInterpolation "
     "DMCreateRestriction DMSetVecType DMSetMatType"},
    // The switch adopts the small parts of a large system, and merged ranks put off their blocks' factorisations.
    {Callers::all, "KSPSetUp"},
    // An object that stays PETSc's own is given an array that is on the GPU.
    {Callers::all, "MatSetValuesCOO VecSetPreallocationCOO VecSetValuesCOO"},
    // A change of type keeps what the object has.
    {Callers::all, "VecSetType VecMPISetGhost MatSetType KSPSetType BVSetType"},
    // The program may keep a pointer that it gets, and PETSc does not.
    {Callers::all,
     "VecGetArray VecGetArrayRead VecGetArrayWrite VecGetArrayAndMemType VecGetArrayReadAndMemType "
     "VecGetArrayWriteAndMemType VecPlaceArray VecResetArray MatSeqAIJGetArray MatSeqAIJGetArrayWrite "
     "MatSeqAIJGetArrayRead MatSeqAIJGetCSRAndMemType MatSeqBAIJGetArray MatDenseGetArray "
     "MatDenseGetArrayWrite MatDenseGetArrayRead MatDenseGetColumn MatDenseGetArrayAndMemType "
     "MatDenseGetArrayWriteAndMemType MatDenseGetArrayReadAndMemType PetscGetMemType"},
    // PETSc's accessors for its own CUDA matrices serve ours too.
    {Callers::all,
     "MatDenseCUDAGetArray MatDenseCUDAGetArrayRead MatDenseCUDAGetArrayWrite MatDenseCUDARestoreArray "
     "MatDenseCUDARestoreArrayRead MatDenseCUDARestoreArrayWrite MatDenseCUDAPlaceArray "
     "MatDenseCUDAResetArray MatDenseCUDAReplaceArray"},
    // These read a matrix's values with no accessor. A symbolic factorisation also shows its ordering.
    {Callers::all,
     "MatLUFactorSymbolic MatILUFactorSymbolic MatLUFactorNumeric MatCholeskyFactorSymbolic "
     "MatICCFactorSymbolic MatCholeskyFactorNumeric MatQRFactorSymbolic MatQRFactorNumeric "
     "MatProductSymbolic MatProductNumeric"},
    // An ordering is put off until the host needs it.
    {Callers::petsc, "MatGetOrdering MatReorderForNonzeroDiagonal"},
    // These have no entry in a type's table, and would run on the host.
    {Callers::all,
     "VecStrideSet VecStrideScale VecStrideScaleAll VecStrideNorm VecStrideNormAll VecStrideSum "
     "VecStrideSumAll VecStrideMax VecStrideMaxAll VecStrideMin VecStrideMinAll VecStrideGatherAll "
     "VecStrideScatterAll VecISCopy VecISAXPY VecISSet VecISShift VecScatterBegin VecScatterEnd "
     "MatCopy MatCreateMAIJ MatCreateSubMatrix MatCreateDenseFromVecType "
     "MatShellSetMatProductOperation MatFDColoringApply PCMatApply"},
    {Callers::petsc, "MatSchurComplementGetPmat"},
    // A solve keeps its arrays on the GPU, and puts off its waits.
    {Callers::all, "KSPSolve KSPSolveTranspose KSPMatSolve KSPMatSolveTranspose PCSetUp"},
    // A solve that is set up may go to the ranks' leader.
    {Callers::petsc, "PCPreSolve"},
    {Callers::all, "KSPReset"},
    // A multigrid that is replaced passes on its coordinates, and takes over again for a program that uses its levels.
    {Callers::all,
     "PCSetCoordinates PCMGGetLevels PCMGGetCoarseSolve PCMGGetSmoother PCMGGetSmootherDown PCMGGetSmootherUp "
     "PCMGGetInterpolation PCMGGetRestriction PCMGGetGridComplexity PCGetInterpolations PCGetCoarseOperators"},
    // MPI is given no managed memory.
    {Callers::petsc,
     "MPI_Allreduce MPI_Allreduce_c MPI_Isend MPI_Isend_c "
     "MPI_Send MPI_Recv MPI_Send_c MPI_Recv_c MPI_File_write_all MPI_File_read_all "
     "MPI_File_write_at_all MPI_File_read_at_all"},
    // A later handler of SIGSEGV stays behind the guard on a matrix's values.
    {Callers::all, "sigaction signal __sysv_signal"},
    // The self-test counts PETSc's calls of this.
    {Callers::petsc, "PetscSplitOwnership"},
};

/// Nothing for a function that the table lacks.
constexpr std::optional<Callers> redirected_callers(std::string_view function) {
  for (const RedirectedFunctions& row : redirected_functions) {
    for (std::string_view rest = row.names; !rest.empty();) {
      const std::string_view name = rest.substr(0, rest.find(' '));
      if (name == function) return row.callers;
      rest.remove_prefix(name.size() < rest.size() ? name.size() + 1 : name.size());
    }
  }
  return std::nullopt;
}

}  // namespace cudamanaged
