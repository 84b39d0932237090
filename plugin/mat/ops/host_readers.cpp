// Code that is known to read a matrix's values on the host with no accessor. Each such call is counted, and finds the
// values ready, so that guarded pages fault only for readers that nobody foresaw.
#include <list>
#include "mat/dense/array.hpp"
#include "mat/dense/type.hpp"
#include "mat/ops/type.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

constexpr const char* host_product = "cudamanaged_host_product";

template <auto Function, class Type = decltype(Function)>
struct Factorising;

template <auto Function, class... Args>
struct Factorising<Function, PetscErrorCode (*)(Mat, Mat, Args...)> {
  static void run(Mat factor, Mat mat, Args... args) {
    std::optional<HostWork> work;
    if (factor && mat && is_ours(mat) && !has_type(factor, MATSOLVERCUDAMANAGED)) work.emplace(mat, "factorisation");
    call(onward<Function>(factor, mat, args...));
    if (work) drop_our_functions(factor);  // ILU(0) copies the matrix's.
  }
};

template <PetscErrorCode (*Phase)(Mat)>
void multiply(Mat result) {
  std::array<std::optional<HostWork>, 3> work;
  std::list<DenseOnHost> dense;
  if (result && result->product && attached<bool>(result, host_product)) {
    const std::array<Mat, 3> factors{result->product->A, result->product->B, result->product->C};
    for (std::size_t k = 0; k < factors.size(); ++k) {
      if (factors[k] && is_ours(factors[k])) work[k].emplace(factors[k], "matrix product");
      if (Phase == MatProductNumeric) dense.emplace_back(factors[k], Access::read, "matrix product");
    }
    if (Phase == MatProductNumeric) dense.emplace_back(result, Access::update, "matrix product");
  }
  if (Phase == MatProductNumeric && result && result->product) replace_column_loop(result);
  call(onward<Phase>(result));
}

}  // namespace

void mark_host_product(Mat result, bool on_host) {
  if (on_host) return attach(result, host_product, std::make_unique<bool>(true));
  call(PetscObjectCompose(object(result), host_product, nullptr));
}

#define FACTORISING(function) CUDAMANAGED_REDIRECTION(function, entry<Factorising<function>::run>)

void announce_host_readers(Redirections& redirections) {
  redirections.insert(
      redirections.end(),
      {FACTORISING(MatLUFactorSymbolic), FACTORISING(MatILUFactorSymbolic), FACTORISING(MatLUFactorNumeric),
       FACTORISING(MatCholeskyFactorSymbolic), FACTORISING(MatICCFactorSymbolic), FACTORISING(MatCholeskyFactorNumeric),
       FACTORISING(MatQRFactorSymbolic), FACTORISING(MatQRFactorNumeric),
       CUDAMANAGED_REDIRECTION(MatProductSymbolic, entry<multiply<MatProductSymbolic>>),
       CUDAMANAGED_REDIRECTION(MatProductNumeric, entry<multiply<MatProductNumeric>>)});
}

}  // namespace cudamanaged
