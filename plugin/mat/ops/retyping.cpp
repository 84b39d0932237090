// PETSc changes the type of a matrix by destroying it and making another, which loses its preallocation, options and
// entries. Programs, and PETSc itself, count on MatSetType() from AIJ to AIJ doing nothing.
#include <string_view>

#include <string>

#include "intrusions/assembly_state.hpp"
#include "mat/dense/type.hpp"
#include "mat/ops/type.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

/// A matrix with no preallocation collects its first entries in a table, under other operations than its type's.
/// Returns false if it still does.
bool end_collecting(Mat mat) {
  if (!collects_entries(mat)) return true;
  if (on_all_ranks(comm_of(mat), mat->insertmode == NOT_SET_VALUES)) return false;
  call(MatAssemblyBegin(mat, MAT_FINAL_ASSEMBLY));
  call(MatAssemblyEnd(mat, MAT_FINAL_ASSEMBLY));
  return true;
}

/// Returns false, having done nothing, unless the change is between plain dense and ours.
bool retype_dense(Mat mat, std::string_view asked) {
  if (!is_dense(mat)) return false;
  const std::string root = asked.substr(0, 3) == "den" ? "" : has_base_type(mat, MATMPIDENSE) ? "mpi" : "seq";
  if (is_plain_dense(mat) && asked == root + MATDENSECUDAMANAGED) {
    take_over_dense(mat);
  } else if (is_our_dense(mat) && asked == root + MATDENSE) {
    hand_back_dense(mat);
  } else {
    return false;
  }
  return true;
}

void set_type(Mat mat, MatType type) {
  if (!mat || !type || mat->factortype != MAT_FACTOR_NONE) return call(onward<MatSetType>(mat, type));
  if (retype_dense(mat, type)) return;
  const TypeNames& names = names_of(parent_of(mat));
  const std::string_view asked = type;
  const bool to_ours = is_plain(mat) && (asked == names.our_root || asked == names.ours);
  const bool from_ours = is_ours(mat) && (asked == names.plain_root || asked == names.plain);
  if (!to_ours && !from_ours) return call(onward<MatSetType>(mat, type));
  if (!end_collecting(mat)) {
    call(onward<MatSetType>(mat, type));
    return collect_entries_again(mat);
  }
  if (to_ours) return take_over(mat);
  const HostWork work(mat, "MatSetType");
  hand_back(mat);
}

}  // namespace

void keep_matrices_through_retyping(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(MatSetType, entry<set_type>));
}

}  // namespace cudamanaged
