// A sequential matrix on CSR arrays that PETSc does not own.
#include "intrusions/parent_names.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/seq_matrix.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

/// Optimised builds of PETSc take any indices on trust.
void require_valid(const OwnedCsr& csr) {
  require(csr.row_start.front() == 0, Failure::bad_argument, "Indices count from 0, but the first row starts at ",
          csr.row_start.front());
  require(std::is_sorted(csr.row_start.begin(), csr.row_start.end()), Failure::bad_argument,
          "The starts of the rows must not decrease");
  for (std::size_t row = 0; row + 1 < csr.row_start.size(); ++row) {
    for (Index k = csr.row_start[row], previous = -1; k < csr.row_start[row + 1]; previous = csr.column[k++]) {
      if (csr.column[k] > previous && csr.column[k] < csr.columns) continue;
      fail(Failure::out_of_range, "Row ", row, " has column ", csr.column[k],
           ", but a row's columns must increase, from 0 to below ", csr.columns);
    }
  }
}

}  // namespace

OwnedMat create_on_csr(std::unique_ptr<GivenCsr> given) {
  OwnedCsr& csr = given->pattern;
  require_valid(csr);
  Scalar* on_host = given->values;
  if (given->on_device_only) {
    const std::size_t bytes = csr.column.size() * sizeof(Scalar);
    given->both.reset(new Buffer(Buffer::guard(context().device, bytes, bytes, given->values)));
    on_host = reinterpret_cast<Scalar*>(given->both->address(Side::host));
  }
  OwnedMat mat;
  call(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, static_cast<PetscInt>(csr.row_start.size() - 1), csr.columns,
                                 csr.row_start.data(), csr.column.data(), reinterpret_cast<PetscScalar*>(on_host),
                                 mat.out()));
  attach(mat.get(), GivenCsr::attached_as, std::move(given));
  take_over(mat);
  note_asked_type(object(mat.get()), MATAIJCUDAMANAGED);
  SeqMatrix::of(mat).catch_up();
  return mat;
}

}  // namespace cudamanaged
