// The public calls that let a binding check the length of an array of COO values.
#include "api/arguments.hpp"
#include "mat/ops/ops.hpp"
#include "petsccudamanaged.h"
#include "vec/coo_plan.hpp"

using namespace cudamanaged;

PetscErrorCode MatCUDAManagedGetCOOCount(Mat A, PetscCount* count) {
  return guard(__func__, [&] {
    require_given(A, "The Mat");
    require_given(count, "The address for the count");
    *count = static_cast<PetscCount>(coo_count(A));
  });
}

PetscErrorCode VecCUDAManagedGetCOOCount(Vec v, PetscCount* count) {
  return guard(__func__, [&] {
    require_given(count, "The address for the count");
    *count = static_cast<PetscCount>(our_vec(v).coo_plan().own_count());
  });
}
