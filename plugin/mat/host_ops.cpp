// The parent's operations that touch the values, wrapped so that each is counted and finds the GPU ready.
#include "mat/block.hpp"
#include "mat/ops.hpp"
#include "mat/type.hpp"

namespace cudamanaged {
namespace {

void move_pages(Mat block, const char* name, bool sparse) {
  if (block && block->spptr && is_ours(block)) Block::of(block).before_host_use(name, sparse);
}

template <Distribution distribution, auto Member,
          class Function = std::decay_t<decltype(std::declval<_MatOps>().*Member)>>
struct Wrapped;

template <Distribution distribution, auto Member, class... Args>
struct Wrapped<distribution, Member, PetscErrorCode (*)(Mat, Args...)> {
  static inline const char* name = nullptr;
  static inline bool sparse = false;

  static PetscErrorCode run(Mat mat, Args... args) {
    return guard(name, [&] {
      before_host_operation(mat, name, sparse);
      call((parent_ops(distribution).*Member)(mat, args...));
    });
  }
};

template <Distribution distribution>
struct Wrapper {
  /// Leaves alone an entry that someone else has replaced.
  template <auto Member>
  void wrap(const char* name, bool sparse = false) {
    using Wrap = Wrapped<distribution, Member>;
    Wrap::name = name;
    Wrap::sparse = sparse;
    if (ops.*Member && ops.*Member == parent_ops(distribution).*Member) ops.*Member = Wrap::run;
  }

  // Not `equal` or `productsetfromoptions`: PETSc compares those pointers to learn that we are AIJ.
  void wrap_all() {
    wrap<&_MatOps::setvalues>("MatSetValues", true);
    wrap<&_MatOps::getvalues>("MatGetValues", true);
    wrap<&_MatOps::getrow>("MatGetRow", true);
    wrap<&_MatOps::setvaluesrow>("MatSetValuesRow", true);
    wrap<&_MatOps::zerorows>("MatZeroRows", true);
    wrap<&_MatOps::zerorowscolumns>("MatZeroRowsColumns");
    wrap<&_MatOps::zeroentries>("MatZeroEntries");
    wrap<&_MatOps::setrandom>("MatSetRandom");
    wrap<&_MatOps::scale>("MatScale");
    wrap<&_MatOps::shift>("MatShift");
    wrap<&_MatOps::diagonalscale>("MatDiagonalScale");
    wrap<&_MatOps::diagonalset>("MatDiagonalSet");
    wrap<&_MatOps::conjugate>("MatConjugate");
    wrap<&_MatOps::realpart>("MatRealPart");
    wrap<&_MatOps::imaginarypart>("MatImaginaryPart");
    wrap<&_MatOps::axpy>("MatAXPY");
    wrap<&_MatOps::copy>("MatCopy");
    wrap<&_MatOps::eliminatezeros>("MatEliminateZeros");
    wrap<&_MatOps::sor>("MatSOR");
    wrap<&_MatOps::norm>("MatNorm");
    wrap<&_MatOps::transpose>("MatTranspose");
    wrap<&_MatOps::permute>("MatPermute");
    wrap<&_MatOps::createsubmatrix>("MatCreateSubMatrix");
    wrap<&_MatOps::createsubmatrices>("MatCreateSubMatrices");
    wrap<&_MatOps::creategraph>("MatCreateGraph");
    wrap<&_MatOps::getrowmax>("MatGetRowMax");
    wrap<&_MatOps::getrowmin>("MatGetRowMin");
    wrap<&_MatOps::getrowmaxabs>("MatGetRowMaxAbs");
    wrap<&_MatOps::getrowminabs>("MatGetRowMinAbs");
    wrap<&_MatOps::getrowsumabs>("MatGetRowSumAbs");
    wrap<&_MatOps::getcolumnreductions>("MatGetColumnReductions");
    wrap<&_MatOps::invertblockdiagonal>("MatInvertBlockDiagonal");
    wrap<&_MatOps::invertvariableblockdiagonal>("MatInvertVariableBlockDiagonal");
    wrap<&_MatOps::view>("MatView");
  }

  _MatOps& ops;
};

}  // namespace

void before_host_operation(Mat mat, const char* name, bool sparse) {
  Device& device = *context().device;
  ++device.counters.host_operations[name];
  // On class L even the user's own kernels close managed memory to the host.
  if (device.platform.limited() && device.kind == MemoryKind::managed) device.queue.drain();
  if (distribution_of(mat) == Distribution::sequential) {
    move_pages(mat, name, sparse);
    return;
  }
  Mat diagonal = nullptr;
  Mat off_diagonal = nullptr;
  call(MatMPIAIJGetSeqAIJ(mat, &diagonal, &off_diagonal, nullptr));
  move_pages(diagonal, name, sparse);
  move_pages(off_diagonal, name, sparse);
}

void set_host_ops(_MatOps& ops, Distribution distribution) {
  if (distribution == Distribution::parallel) {
    Wrapper<Distribution::parallel>{ops}.wrap_all();
  } else {
    Wrapper<Distribution::sequential>{ops}.wrap_all();
  }
}

}  // namespace cudamanaged
