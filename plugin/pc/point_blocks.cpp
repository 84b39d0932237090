// PETSc's pbjacobi and vpbjacobi, with the diagonal blocks of our matrices inverted and applied on the device. Whatever
// is wrong with a matrix, a singular block above all, is left for PETSc's own set-up to find and report.
#include <petsc/private/pcimpl.h>

#include <algorithm>
#include <numeric>

#include "intrusions/type_lists.hpp"
#include "kernels/dense/diagonal_blocks.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/parts.hpp"
#include "pc/preconditioners.hpp"

namespace cudamanaged {
namespace {

/// One thread inverts a block, which beyond this size takes longer than the host would.
constexpr PetscInt largest_block = 64;

class Inverses {
 public:
  static constexpr const char* attached_as = "cudamanaged_point_blocks";

  /// One size stands for them all.
  Inverses(std::vector<PetscInt> sizes, std::size_t rows) : sizes_(std::move(sizes)) {
    const DevicePtr& device = context().device;
    const auto even = static_cast<std::size_t>(sizes_.front());
    blocks_ = {rows / even, rows, rows * even, static_cast<std::int32_t>(even)};
    if (sizes_.size() > 1) list_blocks();
    values_ = {device, MemoryKind::device, blocks_.values};
  }

  bool fits(const std::vector<PetscInt>& sizes, std::size_t rows) const {
    return sizes == sizes_ && rows == blocks_.rows;
  }

  /// Returns false if a block is singular.
  bool compute(SeqMatrix& matrix) {
    Operation operation("PCSetUp", {}, Side::device);
    operation.for_each(TakeDiagonalBlocks{
        {}, blocks_.rows, blocks_, matrix.value_rows(Side::device), matrix.read(operation), values_.data()});
    const Arena::Scope room(context().device->arena);
    const Real singular = operation
                              .reduce(InvertDiagonalBlocks{{},
                                                           blocks_.count,
                                                           blocks_,
                                                           PETSC_MACHINE_EPSILON,
                                                           values_.data(),
                                                           room.take<std::int32_t>(blocks_.rows)})
                              .at[0];
    operation.finish(2 * static_cast<double>(blocks_.values) * static_cast<double>(sizes_.front()));
    return is_current = singular == 0;
  }

  const DiagonalBlocks& blocks() const { return blocks_; }
  const Scalar* values() const { return values_.data(); }
  const std::vector<PetscInt>& sizes() const { return sizes_; }

  bool is_current = false;
  const std::uintptr_t serial_number = next_serial_number();

 private:
  void list_blocks() {
    std::vector<DiagonalBlocks::Block> list;
    std::vector<std::int32_t> of_row;
    blocks_.values = 0;
    for (const PetscInt size : sizes_) {
      list.push_back({static_cast<std::int32_t>(of_row.size()), static_cast<std::int32_t>(size), blocks_.values});
      of_row.insert(of_row.end(), size, static_cast<std::int32_t>(list.size() - 1));
      blocks_.values += static_cast<std::size_t>(size) * size;
    }
    list_ = {context().device, list, "matrix indices"};
    of_row_ = {context().device, of_row, "matrix indices"};
    blocks_.count = list.size();
    blocks_.list = list_.data();
    blocks_.of_row = of_row_.data();
  }

  std::vector<PetscInt> sizes_;
  DiagonalBlocks blocks_{};
  Array<DiagonalBlocks::Block> list_;
  Array<std::int32_t> of_row_;
  Array<Scalar> values_;
};

/// Null unless the device has the inverses.
const Inverses* current_inverses(PC pc) {
  const auto* const inverses = attached<Inverses>(pc, Inverses::attached_as);
  return inverses && inverses->is_current ? inverses : nullptr;
}

class Multiplication final : public Recordable {
 public:
  Multiplication(const Inverses& inverses, bool transposed) : inverses_(inverses), transposed_(transposed) {}

  void bind(Operation&, BuiltIn& built_in) override { built_in.add(inverses_.serial_number, transposed_); }
  void apply(Gate* gate, const Scalar* x, Scalar* y) const override {
    launch_gated(gate, MultiplyDiagonalBlocks{
                           {}, inverses_.blocks().rows, inverses_.blocks(), inverses_.values(), transposed_, x, y});
  }
  double flops() const override { return static_cast<double>(2 * inverses_.blocks().values - inverses_.blocks().rows); }

 private:
  const Inverses& inverses_;
  bool transposed_;
};

/// Empty unless the sizes suit the device.
std::vector<PetscInt> block_sizes(Mat mat, bool is_variable) {
  PetscInt count = 1;
  const PetscInt even = PetscAbsInt(mat->rmap->bs);
  const PetscInt* sizes = &even;
  is_variable = is_variable && mat->rmap->n > 0;
  if (is_variable) call(MatGetVariableBlockSizes(mat, &count, &sizes));
  const bool adds_up = !is_variable || std::accumulate(sizes, sizes + count, PetscInt{0}) == mat->rmap->n;
  const auto suits = [](PetscInt size) { return size >= 1 && size <= largest_block; };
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
      attach(pc, Inverses::attached_as, std::make_unique<Inverses>(std::move(sizes), rows));
    return attached<Inverses>(pc, Inverses::attached_as)->compute(Parts(mat).diagonal());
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
    Multiplication multiplication(*current_inverses(pc), transposed);
    apply_once("PCApply", multiplication, x, y);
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

std::unique_ptr<Recordable> offer_point_blocks(const Application& application) {
  const Inverses* const inverses = current_inverses(application.preconditioner);
  return inverses ? std::make_unique<Multiplication>(*inverses, application.transposed) : nullptr;
}

void register_point_blocks() {
  PointBlocks<false>::register_as(PCPBJACOBI);
  PointBlocks<true>::register_as(PCVPBJACOBI);
}

}  // namespace cudamanaged
