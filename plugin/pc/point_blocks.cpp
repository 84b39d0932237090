// PETSc's pbjacobi and vpbjacobi, with the diagonal blocks of our matrices inverted and applied on the device. Whatever
// is wrong with a matrix, a singular block above all, is left for PETSc's own set-up to find and report.
#include <petsc/private/pcimpl.h>

#include <algorithm>
#include <numeric>

#include "intrusions/type_lists.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/parts.hpp"
#include "pc/preconditioners.hpp"
#include "solver/block_inverses.hpp"

namespace cudamanaged {
namespace {

struct Inverses : BlockInverses {
  static constexpr const char* attached_as = "cudamanaged_point_blocks";
  using BlockInverses::BlockInverses;

  bool fits(const std::vector<PetscInt>& wanted, std::size_t rows) const {
    return wanted == sizes() && rows == blocks().rows;
  }

  /// Returns false if a block is singular.
  bool take(SeqMatrix& matrix) {
    Operation operation("PCSetUp", {}, Side::device);
    is_current = compute(engine(), matrix.value_rows(Side::device), matrix.read(operation));
    operation.finish(2 * static_cast<double>(blocks().values) * static_cast<double>(sizes().front()));
    return is_current;
  }

  bool is_current = false;
};

/// Null unless the device has the inverses.
const Inverses* current_inverses(PC pc) {
  const auto* const inverses = attached<Inverses>(pc, Inverses::attached_as);
  return inverses && inverses->is_current ? inverses : nullptr;
}

/// Empty unless the sizes suit the device.
std::vector<PetscInt> block_sizes(Mat mat, bool is_variable) {
  PetscInt count = 1;
  const PetscInt even = PetscAbsInt(mat->rmap->bs);
  const PetscInt* sizes = &even;
  is_variable = is_variable && mat->rmap->n > 0;
  if (is_variable) call(MatGetVariableBlockSizes(mat, &count, &sizes));
  const bool adds_up = !is_variable || std::accumulate(sizes, sizes + count, PetscInt{0}) == mat->rmap->n;
  const auto suits = [](PetscInt size) { return size >= 1 && size <= BlockInverses::largest_block; };
  if (!adds_up || !std::all_of(sizes, sizes + count, suits)) return {};
  return {sizes, sizes + count};
}

template <bool is_variable>
struct PointBlocks {
  static void register_as(PCType type) {
    construct_plain = preconditioner_constructor(type);
    call(PCRegister(type, entry<construct>));
  }

  static void construct(PC pc) {
    call(construct_plain(pc));
    call(PetscObjectCompose(object(pc), Inverses::attached_as, nullptr));
    plain = *pc->ops;
    pc->ops->setup = entry<set_up>;
    pc->ops->view = entry<view>;
    pc->ops->reset = entry<reset>;
  }

  static bool set_up_on_device(PC pc) {
    Mat mat = pc->pmat;
    if (!is_ours(mat) || bound_to_host(mat) || !mat->assembled || mat->factortype != MAT_FACTOR_NONE) return false;
    if (has_replaced_ops(mat) || has_replaced_part(mat)) return false;
    if (mat->rmap->n != mat->cmap->n || mat->rmap->rstart != mat->cmap->rstart) return false;
    std::vector<PetscInt> sizes = block_sizes(mat, is_variable);
    if (sizes.empty()) return false;
    const auto rows = static_cast<std::size_t>(mat->rmap->n);
    const auto* const known = attached<Inverses>(pc, Inverses::attached_as);
    if (!known || !known->fits(sizes, rows))
      attach(pc, Inverses::attached_as, std::make_unique<Inverses>(context().device, std::move(sizes), rows));
    return attached<Inverses>(pc, Inverses::attached_as)->take(Parts(mat).diagonal());
  }

  static void set_up(PC pc) {
    if (auto* const old = attached<Inverses>(pc, Inverses::attached_as)) old->is_current = false;
    const bool on_device = set_up_on_device(pc);
    pc->ops->apply = on_device ? entry<apply<false>> : plain.apply;
    pc->ops->applytranspose = on_device ? entry<apply<true>> : plain.applytranspose;
    if (!on_device) return call(plain.setup(pc));
    pc->failedreason = PC_NOERROR;
  }

  template <bool transposed>
  static void apply(PC pc, Vec x, Vec y) {
    apply_once("PCApply", prepared_point_blocks(pc, transposed), x, y);
  }

  static void view(PC pc, PetscViewer viewer) {
    const Inverses* const inverses = current_inverses(pc);
    if (!inverses || !has_type(viewer, PETSCVIEWERASCII)) return call(plain.view(pc, viewer));
    const std::vector<PetscInt>& sizes = inverses->sizes();
    const auto [least, most] = std::minmax_element(sizes.begin(), sizes.end());
    const auto print = [&](const auto&... parts) {
      call(PetscViewerASCIIPrintf(viewer, "  %s\n", concat(parts...).c_str()));
    };
    if (!is_variable) return print("point-block size ", *most);
    print("number of blocks: ", sizes.size());
    print("block sizes: min=", *least, " max=", *most);
  }

  static void reset(PC pc) {
    call(PetscObjectCompose(object(pc), Inverses::attached_as, nullptr));
    if (plain.reset) call(plain.reset(pc));
  }

  static inline Constructor<PC> construct_plain = nullptr;
  static inline _PCOps plain{};
};

}  // namespace

Prepare prepared_point_blocks(PC pc, bool transposed) {
  const Inverses* const inverses = current_inverses(pc);
  if (!inverses) return nullptr;
  return [inverses, transposed](const Binding& binding) {
    return inverses->product(engine(), binding.built_in, transposed);
  };
}

void register_point_blocks() {
  PointBlocks<false>::register_as(PCPBJACOBI);
  PointBlocks<true>::register_as(PCVPBJACOBI);
}

}  // namespace cudamanaged
