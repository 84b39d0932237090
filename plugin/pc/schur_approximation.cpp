// Fieldsplit's `selfp` matrix, A11 - A10 inv(diag(A00)) A01. PETSc makes it afresh at each set-up, patterns and all.
// With our matrices the first one is kept, and gets new values.
#include <petscksp.h>

#include <algorithm>

#include "mat/storage/identity.hpp"
#include "mat/storage/parts.hpp"
#include "pc/preconditioners.hpp"

namespace cudamanaged {
namespace {

struct Blocks {
  explicit Blocks(Mat schur) {
    call(MatSchurComplementGetSubMatrices(schur, &a00, nullptr, &a01, &a10, &a11));
    call(MatSchurComplementGetAinvType(schur, &inverse));
  }

  bool have_kernels() const {
    const auto is_on_device = [](Mat mat) { return mat && is_our_aij(mat) && !bound_to_host(mat); };
    return (inverse == MAT_SCHUR_COMPLEMENT_AINV_DIAG || inverse == MAT_SCHUR_COMPLEMENT_AINV_LUMP) &&
           is_on_device(a00) && a00->rmap->N > 0 && is_on_device(a01) && is_on_device(a10) &&
           (!a11 || is_on_device(a11));
  }

  /// Equal for as long as the result's pattern is.
  std::vector<PetscInt64> stamp() const {
    std::vector<PetscInt64> numbers;
    for (Mat block : {a01, a10, a11}) {
      if (block) numbers.insert(numbers.end(), {id_of(block), block->nonzerostate});
    }
    return numbers;
  }

  Mat a00 = nullptr, a01 = nullptr, a10 = nullptr, a11 = nullptr;
  MatSchurComplementAinvType inverse{};
};

/// Attached to the Schur complement.
struct Approximation {
  static constexpr const char* attached_as = "cudamanaged_schur_approximation";

  void refill(const Blocks& blocks) {
    OwnedVec diagonal;
    call(MatCreateVecs(blocks.a00, diagonal.out(), nullptr));
    call((blocks.inverse == MAT_SCHUR_COMPLEMENT_AINV_LUMP ? MatGetRowSum : MatGetDiagonal)(blocks.a00, diagonal));
    call(VecReciprocal(diagonal));
    call(scaled ? MatCopy(blocks.a01, scaled, SAME_NONZERO_PATTERN)
                : MatDuplicate(blocks.a01, MAT_COPY_VALUES, scaled.out()));
    call(MatDiagonalScale(scaled, diagonal, nullptr));
    call(MatMatMult(blocks.a10, scaled, product ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DETERMINE,
                    product.out()));
    call(MatZeroEntries(result));
    call(MatAXPY(result, -1, product, DIFFERENT_NONZERO_PATTERN));
    if (blocks.a11) call(MatAXPY(result, 1, blocks.a11, DIFFERENT_NONZERO_PATTERN));
  }

  std::vector<PetscInt64> stamp;
  OwnedMat result;
  OwnedMat scaled = {}, product = {};
};

void approximate(Mat schur, Mat* result) {
  const Blocks blocks(schur);
  auto* const kept = attached<Approximation>(schur, Approximation::attached_as);
  if (!blocks.have_kernels()) return call(onward<MatSchurComplementGetPmat>(schur, MAT_INITIAL_MATRIX, result));
  if (!on_all_ranks(comm_of(schur), kept && kept->stamp == blocks.stamp()) || !kept) {
    call(onward<MatSchurComplementGetPmat>(schur, MAT_INITIAL_MATRIX, result));
    return attach(schur, Approximation::attached_as,
                  std::make_unique<Approximation>(Approximation{blocks.stamp(), OwnedMat::share(*result)}));
  }
  kept->refill(blocks);
  if (schur->nullsp) call(MatSetNullSpace(kept->result, schur->nullsp));
  if (schur->transnullsp) call(MatSetTransposeNullSpace(kept->result, schur->transnullsp));
  *result = OwnedMat::share(kept->result).release();
}

/// Fieldsplit is PETSc's only caller, and has dropped the previous result. A user who asks for a new matrix gets one.
PetscErrorCode get_approximation(Mat schur, MatReuse reuse, Mat* result) {
  const void* const caller = __builtin_return_address(0);
  return guard("MatSchurComplementGetPmat", [&] {
    const bool for_fieldsplit =
        reuse == MAT_INITIAL_MATRIX && !is_users_call(caller) && has_type(schur, MATSCHURCOMPLEMENT);
    for_fieldsplit ? approximate(schur, result) : call(onward<MatSchurComplementGetPmat>(schur, reuse, result));
  });
}

}  // namespace

void redirect_schur_approximation(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(MatSchurComplementGetPmat, get_approximation));
}

}  // namespace cudamanaged
