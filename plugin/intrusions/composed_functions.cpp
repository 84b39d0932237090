#include "intrusions/composed_functions.hpp"

#include <algorithm>

#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

template <class Handle>
bool has_all(const Handle& handle, std::initializer_list<const char*> names) {
  return std::all_of(names.begin(), names.end(),
                     [&](const char* name) { return composed<void (*)()>(handle.get(), name) != nullptr; });
}

bool holds() {
  using namespace function_name;
  const std::string product = product_of({MATSEQDENSE, MATSEQAIJ});
  const std::string to_dense = conversion(MATSEQAIJ, MATSEQDENSE);
  return has_all(probe_matrix(MATSEQAIJ),
                 {store_values, retrieve_values, preallocate_coo, set_values_coo, product.c_str(), to_dense.c_str()}) &&
         has_all(probe_matrix(MATSEQBAIJ), {store_values, retrieve_values, get_baij_array, restore_baij_array}) &&
         has_all(probe_matrix(MATSEQDENSE), {of_dense("DenseGetArray").c_str(), of_dense("DenseGetColumnVec").c_str(),
                                             of_dense("SeqDenseSetPreallocation").c_str()}) &&
         has_all(probe_solver(KSPCG), {cg_objective}) &&
         has_all(probe_solver(KSPGMRES), {gmres_happy_tolerance, gmres_breakdown_tolerance});
}

SelfTest self_test("AIJ, BAIJ, dense, CG and GMRES compose their functions under the names that the plugin knows",
                   holds);

}  // namespace

std::string function_name::product_of(const std::vector<const char*>& types) {
  std::string name = "MatProductSetFromOptions";
  for (const char* type : types) name += concat("_", type);
  return name + "_C";
}

std::string function_name::conversion(const char* from, const char* to) {
  return concat("MatConvert_", from, "_", to, "_C");
}

void require_known_function_names() { self_test.require(); }

}  // namespace cudamanaged
