// A multigrid that the first rank keeps whole, for a matrix of PETSc's own on ranks that share one GPU.
#include <petsc/private/matimpl.h>
#include "exec/sharing.hpp"
#include "gather/led_vectors.hpp"
#include "mat/storage/identity.hpp"
#include "pc/amg/multigrid.hpp"
#include "solver/amg/v_cycle.hpp"

namespace cudamanaged {

namespace {

class Led final : public Multigrid {
 public:
  Led(Mat mat, const MultigridRecipe& recipe)
      : group_(Group::of(comm_of(mat))), vectors_(group_, mat->rmap->n), recipe_(recipe) {}

  RowFindings build(Mat mat, const Real*, NearNullSpace space) override {
    const MatNullSpace given = recipe_.modes;  // NOLINT(misc-misplaced-const)
    for (int mode = 0; space.is_given && mode < space.modes; ++mode) {
      const int number = mode - (given->has_cnst ? 1 : 0);
      if (number >= 0) vectors_.send(given->vecs[number], vectors_.b);
      group_->on_leader([&] { add_mode(space, vectors_.rows(), mode, number >= 0 ? vectors_.b.get() : nullptr); });
    }
    matrix_.fill(*group_, {mat}, true);
    return on_leader([&](const DeviceMatrix<Scalar>& whole) {
      hierarchy_.emplace(context().device, context().mailbox, recipe_.settings, 0);
      if (whole.pattern()->entries() == 0) return RowFindings{static_cast<std::int32_t>(vectors_.rows())};
      whole.pattern()->plan();
      return hierarchy_->build(whole.pattern(), whole.values(), nullptr, std::move(space));
    });
  }

  RowFindings take_values(Mat mat, const Real*) override {
    matrix_.fill(*group_, {mat}, false);
    return on_leader(
        [&](const DeviceMatrix<Scalar>& whole) { return hierarchy_.value().take_values(whole.values(), nullptr); });
  }

  OperatorPtr cycle(const Binding& binding, bool transposed) override {
    binding.built_in.add(serial_number_, transposed, hierarchy_.value().has_full_precision());
    return v_cycle_of(engine(), hierarchy_.value(), transposed);
  }

  void apply(bool transposed, Vec b, Vec x) override {
    vectors_.apply("PCApply", [=](const Binding& binding) { return cycle(binding, transposed); }, b, x);
  }

  std::vector<LevelSize> sizes() const override { return sizes_; }
  bool is_led() const override { return true; }

 private:
  template <class Work>
  RowFindings on_leader(const Work& work) {
    RowFindings findings;
    group_->on_leader([&] {
      Operation operation("PCSetUp", {}, Side::device);
      findings = work(matrix_.whole());
      operation.finish(0);
      if (!findings.has_fault()) sizes_ = hierarchy_.value().sizes();
    });
    try {
      group_->agree();
    } catch (const Refusal& refusal) {
      fail(Failure::unsupported, "One GPU cannot take the matrix, because ", refusal.reason);
    }
    group_->broadcast(&findings);
    group_->broadcast(sizes_);
    return findings;
  }

  std::shared_ptr<Group> group_;
  LedVectors vectors_;
  MultigridRecipe recipe_;
  JoinedMatrix matrix_;
  std::optional<Hierarchy> hierarchy_;
  std::vector<LevelSize> sizes_;
  std::uint64_t serial_number_ = next_serial_number();
};

}  // namespace

bool suits_led_multigrid(Mat mat) {
  if (!merges_ranks() || size_of(comm_of(mat)) == 1 || is_ours(mat)) return false;
  const std::shared_ptr<Group> group = Group::of(comm_of(mat));
  return group->works() && !group->is_one_of_several();
}

std::unique_ptr<Multigrid> make_led_multigrid(Mat mat, const MultigridRecipe& recipe) {
  return std::make_unique<Led>(mat, recipe);
}

}  // namespace cudamanaged
