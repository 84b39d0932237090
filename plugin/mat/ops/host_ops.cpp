// The parent's operations that touch the values, wrapped so that each is counted and finds the GPU ready.
#include "exec/array_requests.hpp"
#include "mat/ops/ops.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/seq_matrix.hpp"

namespace cudamanaged {
namespace {

template <Parent parent, auto Member, class Function = std::decay_t<decltype(std::declval<_MatOps>().*Member)>>
struct Wrapped;

template <Parent parent, auto Member, class... Args>
struct Wrapped<parent, Member, PetscErrorCode (*)(Mat, Args...)> {
  static inline const char* name = nullptr;
  static inline Touch touch = Touch::all;

  static PetscErrorCode run(Mat mat, Args... args) {
    return guard(name, [&] {
      const HostWork work(mat, name, touch);
      call((parent_ops(parent).*Member)(mat, args...));
    });
  }
};

/// A call of PETSc's own takes tens of nanoseconds, so all but the first of a fill must add next to nothing.
template <Parent parent, auto Member>
struct SetValues {
  static inline decltype(_MatOps::setvalues) parents = nullptr;

  static PetscErrorCode run(Mat mat, PetscInt m, const PetscInt* rows, PetscInt n, const PetscInt* columns,
                            const PetscScalar* values, InsertMode mode) {
    MatState* const state = MatState::find(mat);
    return (state && state->fill.continues() ? parents : entry<first>)(mat, m, rows, n, columns, values, mode);
  }
  static void set(_MatOps& ops, bool always) {
    parents = parent_ops(parent).*Member;
    if (parents && (always || ops.*Member == parents)) ops.*Member = run;
  }

  static void first(Mat mat, PetscInt m, const PetscInt* rows, PetscInt n, const PetscInt* columns,
                    const PetscScalar* values, InsertMode mode) {
    const HostWork work(mat, "MatSetValues", Touch::fills);
    call(parents(mat, m, rows, n, columns, values, mode));
    work.begin_fill(mat);
  }
};

template <Parent parent>
struct Wrapper {
  /// Leaves alone an entry that someone else has replaced.
  template <auto Member>
  void wrap(const char* name, Touch touch = Touch::all) {
    using Wrap = Wrapped<parent, Member>;
    Wrap::name = name;
    Wrap::touch = touch;
    if (ops.*Member && ops.*Member == parent_ops(parent).*Member) ops.*Member = Wrap::run;
  }

  void wrap_filling(bool always) {
    SetValues<parent, &_MatOps::setvalues>::set(ops, always);
    SetValues<parent, &_MatOps::setvaluesblocked>::set(ops, always);
  }

  // Not `equal`: PETSc compares that pointer to learn that we are AIJ.
  void wrap_all() {
    wrap_filling(false);
    wrap<&_MatOps::getvalues>("MatGetValues", Touch::few);
    wrap<&_MatOps::getrow>("MatGetRow", Touch::few);
    wrap<&_MatOps::setvaluesrow>("MatSetValuesRow", Touch::fills);
    wrap<&_MatOps::setrandom>("MatSetRandom");
    wrap<&_MatOps::conjugate>("MatConjugate");
    wrap<&_MatOps::realpart>("MatRealPart");
    wrap<&_MatOps::imaginarypart>("MatImaginaryPart");
    wrap<&_MatOps::eliminatezeros>("MatEliminateZeros");
    wrap<&_MatOps::permute>("MatPermute");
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

void expect_refill(Mat result) {
  if (!is_ours(result)) return;
  const OwnRequest own;
  for (Mat part : sequential_parts_of(result)) {
    if (part && is_ours(part)) HostWork::before_array_access(part, true);
  }
}

void set_host_ops(_MatOps& ops, Parent parent) {
  for_parent(parent, [&](auto constant) { Wrapper<constant()>{ops}.wrap_all(); });
}

void set_filling_ops(_MatOps& ops, Parent parent) {
  for_parent(parent, [&](auto constant) { Wrapper<constant()>{ops}.wrap_filling(true); });
}

}  // namespace cudamanaged
