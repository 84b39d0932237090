// A shell matrix finds the user's product by the exact name of the other factor's type. One that is given for a parent
// type must serve ours too.
#include <string_view>

#include "mat/ops/type.hpp"
#include "petsc/handles.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

/// Null for a type of which we have no form.
const char* our_form_of(MatType type) {
  for (const std::string_view ours :
       {MATAIJCUDAMANAGED, MATSEQAIJCUDAMANAGED, MATMPIAIJCUDAMANAGED, MATBAIJCUDAMANAGED, MATSEQBAIJCUDAMANAGED,
        MATMPIBAIJCUDAMANAGED, MATDENSECUDAMANAGED, MATSEQDENSECUDAMANAGED, MATMPIDENSECUDAMANAGED}) {
    if (type && ours.substr(0, ours.find(VECCUDAMANAGED)) == type)
      return ours.data();  // NOLINT(*suspicious-stringview-data-usage): literals
  }
  return nullptr;
}

template <class Function>
struct Registration;

/// The callbacks' types depend on PETSc's version.
template <class Symbolic, class Numeric, class Destroy>
struct Registration<PetscErrorCode(Mat, MatProductType, Symbolic, Numeric, Destroy, MatType, MatType)> {
  static void run(Mat shell, MatProductType product, Symbolic symbolic, Numeric numeric, Destroy destroy,
                  MatType factor, MatType result) {
    call(onward<MatShellSetMatProductOperation>(shell, product, symbolic, numeric, destroy, factor, result));
    const char* const ours = our_form_of(factor);
    if (ours)
      call(onward<MatShellSetMatProductOperation>(shell, product, symbolic, numeric, destroy, ours,
                                                  our_form_of(result) ? our_form_of(result) : result));
  }
};

}  // namespace

void redirect_shell_products(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(MatShellSetMatProductOperation,
                                                 entry<Registration<decltype(MatShellSetMatProductOperation)>::run>));
}

}  // namespace cudamanaged
