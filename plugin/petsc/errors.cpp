#include "petsc/errors.hpp"

#include <array>
#include <new>

namespace cudamanaged {
namespace {

PetscErrorCode code_of(Failure failure) {
  switch (failure) {
    case Failure::out_of_memory: return PETSC_ERR_MEM;
    case Failure::gpu: return PETSC_ERR_GPU;
    case Failure::unsupported: return PETSC_ERR_SUP;
    case Failure::bad_argument: return PETSC_ERR_ARG_WRONG;
    case Failure::out_of_range: return PETSC_ERR_ARG_OUTOFRANGE;
    case Failure::wrong_state: return PETSC_ERR_ARG_WRONGSTATE;
    case Failure::wrong_order: return PETSC_ERR_ORDER;
    case Failure::not_converged: return PETSC_ERR_NOT_CONVERGED;
    case Failure::zero_pivot: return PETSC_ERR_MAT_LU_ZRPVT;
    case Failure::wrong_size: return PETSC_ERR_ARG_SIZ;
    case Failure::wrong_type: return PETSC_ERR_ARG_NOTSAMETYPE;
  }
  return PETSC_ERR_PLIB;
}

}  // namespace

void call_mpi(int code, const Location& where) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  call(PetscError(PETSC_COMM_SELF, __LINE__, __func__, __FILE__, PETSC_ERR_MPI, PETSC_ERROR_INITIAL, "%s", text.data()),
       where);
}

PetscErrorCode report_exception(const char* function) noexcept {
  const auto report = [function](PetscErrorCode code, PetscErrorType type, const char* message, const Location& where) {
    return PetscError(PETSC_COMM_SELF, where.line, function ? function : where.function, where.file, code, type, "%s",
                      message);
  };
  try {
    throw;
  } catch (const PetscFailure& failure) {
    return report(failure.code, PETSC_ERROR_REPEAT, " ", failure.where);
  } catch (const Error& error) {
    return report(code_of(error.failure()), PETSC_ERROR_INITIAL, error.what(), error.where());
  } catch (const std::bad_alloc&) {
    return report(PETSC_ERR_MEM, PETSC_ERROR_INITIAL, "The host ran out of memory", {});
  } catch (const std::exception& error) {
    return report(PETSC_ERR_LIB, PETSC_ERROR_INITIAL, error.what(), {});
  }
}

}  // namespace cudamanaged
