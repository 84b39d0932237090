#include "fastest/replacement.hpp"
#include <algorithm>
#include "exec/solve_log.hpp"
#include "petsc/logging.hpp"
#include "petsc/options.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {

namespace {

constexpr const char* attached_as = "cudamanaged_replacement";
constexpr const char* coordinates_as = "cudamanaged_coordinates";

struct Coordinates {
  PetscInt dimensions, points;
  std::vector<PetscReal> values;
};

void note(PC pc, const std::string& what) {
  const char* const prefix = object(pc)->prefix;
  const std::string text = concat(object(pc)->type_name, prefix ? concat(" (", prefix, ") ") : " ", what);
  inform(pc, text);
  if (rank_in(comm_of(pc)) == 0) ++solve_log().methods[text];
}

/// Returns whether it succeeded on all ranks. Its errors are not printed, since the named method will have its say.
bool set_up_quietly(PC fused) {
  call(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
  const bool has_worked = PCSetUp(fused) == PETSC_SUCCESS && fused->failedreason == PC_NOERROR;
  call(PetscPopErrorHandler());
  return on_all_ranks(comm_of(fused), has_worked);
}

}  // namespace

struct Replacement::Ops {
  static Replacement& of(PC pc) { return *attached<Replacement>(pc, attached_as); }

  static void set_up(PC pc) {
    PC fused = standing_in_for(pc);
    call(PCSetOperators(fused, pc->mat, pc->pmat));
    auto* const given = attached<Coordinates>(pc, coordinates_as);
    if (given && !fused->setupcalled)
      call(PCSetCoordinates(fused, given->dimensions, given->points, given->values.data()));
    call(PCSetReusePreconditioner(fused, PETSC_FALSE));
    const bool has_worked = set_up_quietly(fused);
    call(PCSetReusePreconditioner(fused, PETSC_TRUE));  // Only the PC that it stands in for knows when it is due.
    call(MatSetErrorIfFailure(pc->pmat, pc->erroriffailure));
    pc->failedreason = PC_NOERROR;
    if (!has_worked) give_back(pc, "the set-up of " PCFUSEDAMG " failed");
  }

  template <bool transposed>
  static void apply(PC pc, Vec b, Vec x) {
    PC fused = standing_in_for(pc);
    call((transposed ? fused->ops->applytranspose : fused->ops->apply)(fused, b, x));
  }

  static void view(PC pc, PetscViewer viewer) {
    if (!has_type(viewer, PETSCVIEWERASCII)) return;
    call(PetscViewerASCIIPrintf(viewer, "  replaced by " PCFUSEDAMG "\n"));
    call(of(pc).fused_->ops->view(of(pc).fused_, viewer));
  }

  static void reset(PC pc) {
    call(PCReset(of(pc).fused_));
    if (of(pc).named_.reset) call(of(pc).named_.reset(pc));
  }

  static void destroy(PC pc) {
    *pc->ops = of(pc).named_;
    call(PetscObjectCompose(object(pc), attached_as, nullptr));
    call(pc->ops->destroy(pc));
  }
};

Replacement::Watch::Watch() {
  if (!active_) active_ = this;
}

Replacement::Watch::~Watch() {
  if (active_ == this) active_ = nullptr;
}

bool Replacement::Watch::has_seen_any() const {
  return std::any_of(seen_.begin(), seen_.end(), [](PC pc) { return pc->ops->setup == entry<Ops::set_up>; });
}

void Replacement::Watch::give_all_back(const std::string& reason) {
  for (const Owned<PC, PCDestroy>& pc : std::exchange(seen_, {})) give_back(pc, reason);
}

PC Replacement::standing_in_for(PC pc) {
  if (pc->ops->setup != entry<Ops::set_up>) return nullptr;
  std::vector<Owned<PC, PCDestroy>>* const seen = Watch::active_ ? &Watch::active_->seen_ : nullptr;
  if (seen && std::find(seen->begin(), seen->end(), pc) == seen->end())
    seen->push_back(Owned<PC, PCDestroy>::share(pc));
  return Ops::of(pc).fused_;
}

bool Replacement::has_been_tried(PC pc) { return attached<Replacement>(pc, attached_as) != nullptr; }

void Replacement::install(PC pc) {
  auto made = std::make_unique<Replacement>(*pc->ops);
  call(PCCreate(comm_of(pc), made->fused_.out()));
  call(PCSetType(made->fused_, PCFUSEDAMG));
  attach(pc, attached_as, std::move(made));
  _PCOps ops{};
  ops.setfromoptions = pc->ops->setfromoptions;
  ops.setup = entry<Ops::set_up>;
  ops.apply = entry<Ops::apply<false>>;
  ops.applytranspose = entry<Ops::apply<true>>;
  ops.view = entry<Ops::view>;
  ops.reset = entry<Ops::reset>;
  ops.destroy = entry<Ops::destroy>;
  *pc->ops = ops;
  for (const char* start : {"mg_", "pc_mg_", "pc_gamg_", "pc_ml_", "mat_coarsen_"})
    mark_options_used(object(pc)->options, concat(object(pc)->prefix ? object(pc)->prefix : "", start));
  note(pc, "replaced by " PCFUSEDAMG);
}

void Replacement::give_back(PC pc, const std::string& reason) {
  if (pc->ops->setup != entry<Ops::set_up>) return;
  *pc->ops = Ops::of(pc).named_;
  Ops::of(pc).fused_ = {};
  note(pc, "took over again, because " + reason);
  pc->setupcalled = {};
  pc->failedreason = PC_NOERROR;
  if (pc->mat) call(PCSetUp(pc));
}

void Replacement::note_coordinates(PC pc, PetscInt dimensions, PetscInt points, const PetscReal* coordinates) {
  if (dimensions < 1 || dimensions > 3 || points < 0 || (points > 0 && !coordinates)) return;
  attach(pc, coordinates_as,
         std::make_unique<Coordinates>(
             Coordinates{dimensions, points, {coordinates, coordinates + std::ptrdiff_t{dimensions} * points}}));
}

}  // namespace cudamanaged
