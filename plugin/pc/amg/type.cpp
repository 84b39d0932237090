// The PC type `fusedamg`: when to build, what to refuse, and PETSc's manners.
#include "pc/amg/type.hpp"

#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>
#include <iomanip>

#include "gather/host_matrix.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/identity.hpp"
#include "pc/amg/multigrid.hpp"
#include "pc/preconditioners.hpp"
#include "petsc/versions.hpp"

namespace cudamanaged {
namespace {

constexpr PetscInt most_degree = 8;  // Beyond this, the product form of the polynomial loses too many digits.
constexpr std::array<const char*, 4> rebuild_names{"never", "always", "slower", "stale"};

PetscLogEvent build_event = 0;
PetscLogEvent values_event = 0;

struct FusedAmg {
  static FusedAmg& of(PC pc) {
    require(pc && has_type(pc, PCFUSEDAMG), Failure::wrong_type, "The PC must be of type " PCFUSEDAMG);
    return *static_cast<FusedAmg*>(pc->data);
  }

  FusedAmgChoices choices{
      MultigridSettings().threshold, MultigridSettings().degree, PETSC_FALSE, 100'000, PC_FUSEDAMG_REBUILD_STALE, 1.5};
  OwnedMat converted;  ///< If the user's matrix is of another type.
  std::unique_ptr<Multigrid> multigrid;
  PetscInt dimensions = 0;  ///< Of the coordinates, if there are any.
  std::vector<PetscReal> coordinates;
  bool must_build = true;
  bool has_full_precision = false;  ///< As chosen, or as the values have needed.
  PetscObjectId matrix_id = 0;
  PetscInt first_iterations = 0;  ///< Of the first solve since the latest build.
  PetscInt builds = 0;
};

class Logged {
 public:
  Logged(PetscLogEvent event, PC pc) : event_(event), pc_(pc) { call(PetscLogEventBegin(event_, pc_, 0, 0, 0)); }
  ~Logged() { static_cast<void>(PetscLogEventEnd(event_, pc_, 0, 0, 0)); }
  Logged(const Logged&) = delete;
  Logged& operator=(const Logged&) = delete;

 private:
  PetscLogEvent event_;
  PC pc_;
};

/// One that Multigrid takes.
Mat usable_matrix(FusedAmg& self, Mat mat, bool has_same_pattern) {
  if (is_ours(mat) && !bound_to_host(mat)) {
    self.converted = {};
    return expanded(mat);
  }
  if (suits_led_multigrid(mat)) {
    self.converted = {};
    if (!HostMatrix::takes(mat)) call(MatConvert(mat, MATAIJ, MAT_INITIAL_MATRIX, self.converted.out()));
    return self.converted ? self.converted.get() : mat;
  }
  OwnedMat plain = OwnedMat::share(mat);
  if (!is_plain_aij(mat)) {
    plain = {};
    call(MatConvert(mat, MATAIJ, MAT_INITIAL_MATRIX, plain.out()));
  }
  if (has_same_pattern && self.converted) {
    call(MatCopy(plain, self.converted, SAME_NONZERO_PATTERN));
  } else {
    self.converted = {};
    call(MatConvert(plain, MATAIJCUDAMANAGED, MAT_INITIAL_MATRIX, self.converted.out()));
  }
  return self.converted;
}

using OwnedNullSpace = Owned<MatNullSpace, MatNullSpaceDestroy>;

/// Null unless there are coordinates, and an unknown for each of their directions.
OwnedNullSpace rigid_motions(const FusedAmg& self, Mat mat) {
  OwnedNullSpace motions;
  if (self.dimensions < 2 || PetscAbsInt(mat->rmap->bs) != self.dimensions) return motions;
  require(on_all_ranks(comm_of(mat), self.coordinates.size() == static_cast<std::size_t>(mat->rmap->n)),
          Failure::wrong_size, "PCSetCoordinates() needs a point for each block of this rank's rows");
  OwnedVec points;
  call(VecCreateMPIWithArray(comm_of(mat), self.dimensions, mat->rmap->n, mat->rmap->N, self.coordinates.data(),
                             points.out()));
  call(MatNullSpaceCreateRigidBody(points, motions.out()));
  return motions;
}

void set_coordinates(PC pc, PetscInt dimensions, PetscInt points, PetscReal* coordinates) {
  require(dimensions >= 1 && dimensions <= 3 && points >= 0, Failure::out_of_range,
          "Coordinates have 1 to 3 dimensions, not ", dimensions);
  FusedAmg& self = FusedAmg::of(pc);
  self.dimensions = on_all_ranks(comm_of(pc), coordinates || points == 0) ? dimensions : 0;
  self.coordinates.assign(coordinates, coordinates + (coordinates ? dimensions * points : 0));
  self.must_build = true;
  petsc_version::state_at_set_up(pc) = -1;
}

void report(PC pc, const RowFindings& findings) {
  pc->failedreason = findings.missing_diagonal > 0 ? PC_FACTOR_STRUCT_ZEROPIVOT
                     : findings.zero_diagonal > 0  ? PC_FACTOR_NUMERIC_ZEROPIVOT
                                                   : PC_SETUP_ERROR;
  const std::string counts = concat(findings.missing_diagonal, " rows with no diagonal entry, ", findings.zero_diagonal,
                                    " with a zero one, and ", findings.not_finite, " with NaN or infinity");
  inform(pc, "The matrix has ", counts);
  require(!pc->erroriffailure, Failure::zero_pivot, PCFUSEDAMG " cannot treat a matrix that has ", counts);
}

void set_up(PC pc) {
  FusedAmg& self = FusedAmg::of(pc);
  Mat given = pc->pmat;
  require(on_all_ranks(comm_of(pc), given->rmap->n == given->cmap->n), Failure::wrong_size,
          PCFUSEDAMG " needs a square matrix, whose rows and columns are split alike among the ranks");
  require(given->assembled, Failure::wrong_state, "Not for unassembled matrix");
  pc->failedreason = PC_NOERROR;
  const bool has_same_pattern = pc->flag == SAME_NONZERO_PATTERN && self.matrix_id == id_of(given) && self.multigrid;
  self.matrix_id = id_of(given);
  bool builds =
      std::exchange(self.must_build, true) || !has_same_pattern || self.choices.rebuild == PC_FUSEDAMG_REBUILD_ALWAYS;
  // Until the end, an error leaves no multigrid.
  std::unique_ptr<Multigrid> multigrid = std::move(self.multigrid);
  if (given->rmap->N == 0) return;
  const FusedAmgChoices& chosen = self.choices;
  RowFindings findings;
  if (!builds) {
    const Logged logged(values_event, pc);
    findings = multigrid->take_values(usable_matrix(self, given, true), nullptr);
    builds = findings.is_stale() && !findings.has_fault() && chosen.rebuild != PC_FUSEDAMG_REBUILD_NEVER;
  }
  if (builds) {
    const Logged logged(build_event, pc);
    multigrid.reset();
    Mat mat = usable_matrix(self, given, has_same_pattern);
    const OwnedNullSpace rigid = rigid_motions(self, given);
    MatNullSpace modes = rigid ? rigid.get() : given->nearnullsp;
    multigrid =
        Multigrid::make(mat, {{chosen.threshold, static_cast<int>(chosen.degree), chosen.full_precision == PETSC_TRUE},
                              chosen.gather_rows,
                              0,
                              modes});
    findings = multigrid->build(mat, nullptr, near_null_space_of(given, modes, !multigrid->is_led()));
  }
  if (findings.has_fault()) return report(pc, findings);
  self.multigrid = std::move(multigrid);
  self.has_full_precision = findings.needs_full_precision != 0;
  self.must_build = false;
  if (builds) self.first_iterations = 0;
  self.builds += builds ? 1 : 0;
}

template <bool transposed>
void apply(PC pc, Vec b, Vec x) {
  const FusedAmg& self = FusedAmg::of(pc);
  if (!self.multigrid) return call(VecFlag(x, 1));
  self.multigrid->apply(transposed, b, x);
}

void watch_iterations(PC pc, KSP ksp, Vec, Vec) {
  FusedAmg& self = FusedAmg::of(pc);
  PetscInt iterations = 0;
  call(KSPGetIterationNumber(ksp, &iterations));
  if (self.first_iterations == 0) self.first_iterations = iterations;
  const bool is_slower =
      static_cast<PetscReal>(iterations) > self.choices.growth * static_cast<PetscReal>(self.first_iterations);
  if (is_slower && self.choices.rebuild == PC_FUSEDAMG_REBUILD_SLOWER) self.must_build = true;
}

PetscErrorCode read_options(PetscOptionItems PetscOptionsObject, FusedAmgChoices* choices) {
  auto rebuild = static_cast<PetscInt>(choices->rebuild);
  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Fused algebraic multigrid options");
  PetscCall(PetscOptionsReal("-pc_fusedamg_threshold", "Share of a row's strongest entry from which an entry is strong",
                             "PCFusedAMGSetThreshold", choices->threshold, &choices->threshold, nullptr));
  PetscCall(PetscOptionsInt("-pc_fusedamg_degree", "Degree of the Chebyshev smoother", "PCFusedAMGSetDegree",
                            choices->degree, &choices->degree, nullptr));
  PetscCall(PetscOptionsBool("-pc_fusedamg_full_precision", "Keep the cycle's matrices in PETSc's precision",
                             "PCFusedAMGSetFullPrecision", choices->full_precision, &choices->full_precision, nullptr));
  PetscCall(PetscOptionsEList("-pc_fusedamg_rebuild", "When new values get new aggregates", "PCFusedAMGSetRebuild",
                              rebuild_names.data(), rebuild_names.size(), rebuild_names[rebuild], &rebuild, nullptr));
  PetscCall(PetscOptionsReal("-pc_fusedamg_rebuild_growth", "Growth of the iterations that counts as slower",
                             "PCFusedAMGSetRebuild", choices->growth, &choices->growth, nullptr));
  PetscCall(PetscOptionsInt("-pc_fusedamg_gather_rows", "A level with no more rows goes to one rank", nullptr,
                            choices->gather_rows, &choices->gather_rows, nullptr));
  PetscOptionsHeadEnd();
  choices->rebuild = static_cast<PCFusedAMGRebuild>(rebuild);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void set_from_options(PC pc, PetscOptionItems options) {
  FusedAmgChoices choices = fused_amg_choices(pc);
  call(read_options(options, &choices));
  choose_for_fused_amg(pc, choices);
}

void view(PC pc, PetscViewer viewer) {
  if (!has_type(viewer, PETSCVIEWERASCII)) return;
  const FusedAmg& self = FusedAmg::of(pc);
  const FusedAmgChoices& chosen = self.choices;
  const auto print = [&](const auto&... parts) {
    call(PetscViewerASCIIPrintf(viewer, "  %s\n", concat(parts...).c_str()));
  };
  print("smoothed aggregation with threshold ", chosen.threshold, ", and a V-cycle with Chebyshev of degree ",
        chosen.degree);
  print("matrices in ", chosen.full_precision || self.has_full_precision ? "full" : "single",
        " precision; rebuild: ", rebuild_names[chosen.rebuild], "; builds so far: ", self.builds);
  if (!self.multigrid) return;
  const FusedAmgShape shape = fused_amg_shape(pc);
  print("levels: ", shape.levels, ", grid complexity: ", std::setprecision(3), shape.grid_complexity,
        ", operator complexity: ", shape.operator_complexity);
  for (const LevelSize& level : self.multigrid->sizes()) print("  rows: ", level.rows, ", nonzeros: ", level.entries);
}

void reset(PC pc) {
  FusedAmg& self = *static_cast<FusedAmg*>(pc->data);
  self.multigrid.reset();
  self.converted = {};
}

void destroy(PC pc) {
  delete static_cast<FusedAmg*>(std::exchange(pc->data, nullptr));
  call(PetscObjectComposeFunction(object(pc), "PCSetCoordinates_C", nullptr));
}

void construct(PC pc) {
  call(PetscLogEventRegister("PCFusedAMGBuild", PC_CLASSID, &build_event));
  call(PetscLogEventRegister("PCFusedAMGValues", PC_CLASSID, &values_event));
  call(PetscObjectComposeFunction(object(pc), "PCSetCoordinates_C", entry<set_coordinates>));
  pc->data = new FusedAmg;
  _PCOps& ops = *pc->ops;
  ops.setup = entry<set_up>;
  ops.apply = entry<apply<false>>;
  ops.applytranspose = entry<apply<true>>;
  ops.postsolve = entry<watch_iterations>;
  ops.setfromoptions = entry<set_from_options>;
  ops.view = entry<view>;
  ops.reset = entry<reset>;
  ops.destroy = entry<destroy>;
}

}  // namespace

FusedAmgChoices fused_amg_choices(PC pc) { return FusedAmg::of(pc).choices; }

void choose_for_fused_amg(PC pc, const FusedAmgChoices& choices) {
  FusedAmg& self = FusedAmg::of(pc);
  require(choices.threshold >= 0 && choices.threshold <= 1, Failure::out_of_range, "The threshold is ",
          choices.threshold, ", but must be from 0 to 1");
  require(choices.degree >= 1 && choices.degree <= most_degree, Failure::out_of_range, "The degree is ", choices.degree,
          ", but must be from 1 to ", most_degree);
  require(choices.growth >= 1, Failure::out_of_range, "The growth is ", choices.growth, ", but must be at least 1");
  require(choices.gather_rows >= 0, Failure::out_of_range, "The rows to gather are ", choices.gather_rows,
          ", but must be at least 0");
  require(static_cast<std::size_t>(choices.rebuild) < rebuild_names.size(), Failure::out_of_range,
          "The rebuild must be one of the PC_FUSEDAMG_REBUILD constants");
  const auto shaping = [](const FusedAmgChoices& each) {
    return std::tie(each.threshold, each.degree, each.full_precision, each.gather_rows);
  };
  if (shaping(choices) != shaping(self.choices)) {
    self.must_build = true;
    petsc_version::state_at_set_up(pc) = -1;  // So that the next PCSetUp() has work to do.
  }
  self.choices = choices;
}

FusedAmgShape fused_amg_shape(PC pc) {
  const FusedAmg& self = FusedAmg::of(pc);
  require(self.multigrid != nullptr, Failure::wrong_state,
          "There is no hierarchy. Call PCSetUp() first, and see that it succeeds");
  const std::vector<LevelSize> sizes = self.multigrid->sizes();
  FusedAmgShape shape{static_cast<PetscInt>(sizes.size()), 0, 0};
  for (const LevelSize& level : sizes) {
    shape.grid_complexity += static_cast<PetscReal>(level.rows) / static_cast<PetscReal>(sizes.front().rows);
    shape.operator_complexity += static_cast<PetscReal>(level.entries) / static_cast<PetscReal>(sizes.front().entries);
  }
  return shape;
}

bool has_led_multigrid(PC pc) { return FusedAmg::of(pc).multigrid && FusedAmg::of(pc).multigrid->is_led(); }

Prepare prepared_fused_amg(PC pc, bool transposed) {
  Multigrid* const multigrid = FusedAmg::of(pc).multigrid.get();
  if (!multigrid) return nullptr;
  return [multigrid, transposed](const Binding& binding) { return multigrid->cycle(binding, transposed); };
}

void register_fused_amg() { call(PCRegister(PCFUSEDAMG, entry<construct>)); }

}  // namespace cudamanaged
