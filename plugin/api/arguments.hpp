#pragma once

#include <limits>

#include "exec/sharing.hpp"
#include "exec/vec_state.hpp"
#include "mat/dense/array.hpp"
#include "mat/dense/type.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/identity.hpp"
#include "vec/type.hpp"

namespace cudamanaged {

/// Optimised builds of PETSc check no pointers, so the public calls do.
inline void require_given(const void* pointer, const char* what) {
  require(pointer != nullptr, Failure::bad_argument, what, " must not be NULL");
}

inline void require_matrix_size(PetscInt rows, PetscInt columns) {
  constexpr PetscInt limit = std::numeric_limits<std::int32_t>::max();
  require(rows >= 0 && columns >= 0 && rows < limit && columns < limit, Failure::out_of_range, "The size is ", rows,
          " by ", columns, ", but each must be from 0 to below ", limit);
}

inline const char* type_name_of(Mat mat) { return object(mat)->type_name ? object(mat)->type_name : "(none yet)"; }

// Where ranks merge, the switch takes an object only when the program asks for what ours alone can give.

inline void take_if_merging(Mat mat) {
  if (!mat || !merges_ranks()) return;
  if (is_plain(mat)) take_over(mat);
  if (is_plain_dense(mat)) take_over_dense(mat);
}

inline VecState& our_vec(Vec vec) {
  require_given(vec, "The Vec");
  if (is_standard(vec) && vec->data && merges_ranks()) convert_vec(vec);
  return VecState::of(vec);
}

}  // namespace cudamanaged
