// The parent's operations that touch the values, wrapped so that each is counted and finds the GPU ready.
#include "mat/ops/ops.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/seq_matrix.hpp"

namespace cudamanaged {
namespace {

/// PETSc refills a result in place, at times with no accessor and no change of state.
void expect_refill(Mat result) {
  if (!is_ours(result)) return;
  const bool parallel = distribution_of(result) == Distribution::parallel;
  for (Mat part : parallel ? parts_of(result) : std::array<Mat, 2>{result}) {
    if (part && is_ours(part)) HostWork::before_array_access(part, true);
  }
}

template <class... Args>
void prepare_results(Args...) {}

void prepare_results(MatReuse reuse, Mat* result) {
  if (reuse == MAT_REUSE_MATRIX) expect_refill(*result);
}

void prepare_results(IS, IS, MatReuse reuse, Mat* result) { prepare_results(reuse, result); }

void prepare_results(PetscInt count, const IS*, const IS*, MatReuse reuse, Mat** results) {
  for (PetscInt k = 0; k < count && reuse == MAT_REUSE_MATRIX; ++k) expect_refill((*results)[k]);
}

template <Distribution distribution, auto Member,
          class Function = std::decay_t<decltype(std::declval<_MatOps>().*Member)>>
struct Wrapped;

template <Distribution distribution, auto Member, class... Args>
struct Wrapped<distribution, Member, PetscErrorCode (*)(Mat, Args...)> {
  static inline const char* name = nullptr;
  static inline Touch touch = Touch::all;

  static PetscErrorCode run(Mat mat, Args... args) {
    return guard(name, [&] {
      const HostWork work(mat, name, touch);
      prepare_results(args...);
      call((parent_ops(distribution).*Member)(mat, args...));
    });
  }
};

template <Distribution distribution>
struct Wrapper {
  /// Leaves alone an entry that someone else has replaced.
  template <auto Member>
  void wrap(const char* name, Touch touch = Touch::all) {
    using Wrap = Wrapped<distribution, Member>;
    Wrap::name = name;
    Wrap::touch = touch;
    if (ops.*Member && ops.*Member == parent_ops(distribution).*Member) ops.*Member = Wrap::run;
  }

  // Not `equal`: PETSc compares that pointer to learn that we are AIJ.
  void wrap_all() {
    wrap<&_MatOps::setvalues>("MatSetValues", Touch::fills);
    wrap<&_MatOps::getvalues>("MatGetValues", Touch::few);
    wrap<&_MatOps::getrow>("MatGetRow", Touch::few);
    wrap<&_MatOps::setvaluesrow>("MatSetValuesRow", Touch::fills);
    wrap<&_MatOps::setrandom>("MatSetRandom");
    wrap<&_MatOps::conjugate>("MatConjugate");
    wrap<&_MatOps::realpart>("MatRealPart");
    wrap<&_MatOps::imaginarypart>("MatImaginaryPart");
    wrap<&_MatOps::eliminatezeros>("MatEliminateZeros");
    wrap<&_MatOps::sor>("MatSOR");
    wrap<&_MatOps::transpose>("MatTranspose");
    wrap<&_MatOps::permute>("MatPermute");
    wrap<&_MatOps::createsubmatrix>("MatCreateSubMatrix");
    wrap<&_MatOps::createsubmatrices>("MatCreateSubMatrices");
    wrap<&_MatOps::creategraph>("MatCreateGraph");
    wrap<&_MatOps::getrowminabs>("MatGetRowMinAbs");
    wrap<&_MatOps::getcolumnreductions>("MatGetColumnReductions");
    wrap<&_MatOps::invertblockdiagonal>("MatInvertBlockDiagonal");
    wrap<&_MatOps::invertvariableblockdiagonal>("MatInvertVariableBlockDiagonal");
    wrap<&_MatOps::view>("MatView");
  }

  _MatOps& ops;
};

}  // namespace

void set_host_ops(_MatOps& ops, Distribution distribution) {
  if (distribution == Distribution::parallel) {
    Wrapper<Distribution::parallel>{ops}.wrap_all();
  } else {
    Wrapper<Distribution::sequential>{ops}.wrap_all();
  }
}

}  // namespace cudamanaged
