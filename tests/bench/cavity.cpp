#include "cavity/simple.hpp"
#include "harness.hpp"

namespace bench {

double with_cavity(const Types& types, int n, const std::string& options,
                   const std::function<void(const std::function<void()>&)>& work) {
  Owned<PetscOptions, PetscOptionsDestroy> own_options;
  call(PetscOptionsCreate(own_options.out()));
  call(PetscOptionsInsertString(
      own_options, concat("-vec_type ", types.vec, " -mat_type ", types.mat, " -n ", n, " ", options).c_str()));
  call(PetscOptionsPush(own_options));
  cavity::Simple simple;
  PetscReal imbalance = 0;
  call(cavity::set_up(&simple));
  work([&] { call(cavity::iterate(&simple, &imbalance)); });
  call(cavity::tear_down(&simple));
  call(PetscOptionsPop());
  return imbalance;
}

void time_cavity() {
  print_heading("One outer iteration of the cavity, 128^3");
  double first_imbalance = 0;
  const auto time = [&](const Types& types, const char* options) {
    double result = 0;
    const double imbalance = with_cavity(types, 128, options, [&](const std::function<void()>& iterate) {
      iterate();
      result = microseconds(1, iterate, 5);
    });
    if (first_imbalance == 0) first_imbalance = imbalance;
    require(std::abs(imbalance / first_imbalance - 1) < 0.05, Failure::wrong_state, "The cavity's mass imbalance is ",
            imbalance, ", not ", first_imbalance);
    return result;
  };
  const double on_host = time(stock, "-host_assembly -pressure_pc_type gamg");
  const double with_coo = time(stock, "-pressure_pc_type gamg");
  const double mine = time(ours, "");
  print_ratio("against host assembly", on_host, mine, 8);
  print_ratio("against device COO", with_coo, mine, 3);
  print_ratio("fused solvers, against device COO", with_coo,
              time(ours, "-momentum_ksp_type fusedbcgs -pressure_ksp_type fusedcg"), 0);
}

}  // namespace bench
