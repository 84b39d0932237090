// A B, A^T B and P^T A P. Each rank multiplies whole rows on its device; in parallel the last two are then
// assembled as from coordinates, which carries entries to the ranks that own them.
#include <string_view>
#include "intrusions/composed_functions.hpp"
#include "mat/dense/ops.hpp"
#include "mat/dense/type.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/joined_rows.hpp"
#include "mat/storage/structure.hpp"
#include "petsc/versions.hpp"

namespace cudamanaged {
namespace {

constexpr const char* name = "MatProductNumeric";

/// A matrix that only the product sees.
using Intermediate = DeviceMatrix<Scalar>;

Intermediate intermediate_on(DeviceCsr pattern) {
  return Intermediate(std::make_shared<DevicePattern>(context().device, std::move(pattern), context().options.spmv));
}

SparseValues view_of(const Intermediate& matrix) { return {matrix.pattern()->rows(), matrix.values()}; }

void multiply(Operation& operation, const SparseValues& a, const SparseValues& b, const DeviceRows& c, Scalar* values) {
  if (c.entries > 0) operation.run(MultiplyMatrices{a, b, c, values});
}

class ProductPlan {
 public:
  /// Sets the result's pattern. Collective.
  ProductPlan(Mat result, const Parts& a, const Parts& b)
      : type_(result->product->type), a_rows_(a, nullptr), b_rows_(b, type_ == MATPRODUCT_AtB ? nullptr : &a) {
    const DevicePtr& device = context().device;
    DeviceRows left = a_rows_.pattern(a);
    DeviceRows right = b_rows_.pattern(b);
    if (type_ != MATPRODUCT_AB) {
      const Parts& flipped = type_ == MATPRODUCT_PtAP ? b : a;
      DeviceRows own_rows = type_ == MATPRODUCT_PtAP ? right : left;
      own_rows.rows = flipped.diagonal().csr().rows;
      own_rows.entries = static_cast<std::int32_t>(flipped.entries());
      if (type_ == MATPRODUCT_PtAP)
        right = ap_.emplace(intermediate_on(product_pattern(device, left, right))).pattern()->rows();
      RearrangedPattern transposed = transpose(device, own_rows);
      left = transposed_.emplace(intermediate_on(std::move(transposed.pattern))).pattern()->rows();
      transposed_index_ = std::move(transposed.value_index);
    }

    DeviceCsr local = product_pattern(device, left, right);
    entries_ = local.view().entries;
    if (!a.halo) {
      set_pattern(result, local);
    } else {
      type_ == MATPRODUCT_AB ? split(result, b, std::move(local)) : distribute(result, a, b, std::move(local));
    }
    own_entries_ = values_in(pattern_of(sequential_parts_of(result)[0]));
  }

  /// Whether the matrices have the patterns that the plan was made for. Collective.
  bool fits(const Parts& result, const Parts& a, const Parts& b) const {
    const bool holds_product = structure_ ? structure_->has_same_pattern(result) : result[0].entries() == own_entries_;
    return on_all_ranks(comm_of(result.mat), a_rows_.fits(a) && b_rows_.fits(b) && holds_product &&
                                                 (!others_ || result[1].entries() == others_order_.size()));
  }

  void compute(const Parts& result, const Parts& a, const Parts& b) {
    Edit edit(name, result, {}, Side::device);
    SparseValues left = a_rows_.values(edit, a);
    SparseValues right = b_rows_.values(edit, b);
    double flops = 0;
    const auto step = [&](const DeviceRows& pattern, Scalar* values) {
      multiply(edit, left, right, pattern, values);
      flops += 2.0 * left.pattern.entries * right.pattern.entries / std::max(right.pattern.rows, 1);  // On average.
    };
    if (transposed_) {
      const SparseValues& original = ap_ ? right : left;
      edit.for_each(Gather{transposed_index_.size(), transposed_->values_to_write(), original.values,
                           static_cast<std::size_t>(original.pattern.entries), transposed_index_.data()});
      if (ap_) {
        step(ap_->pattern()->rows(), ap_->values_to_write());
        right = view_of(*ap_);
      }
      left = view_of(*transposed_);
    }
    if (structure_) {
      step(local_->pattern()->rows(), local_->values_to_write());
      structure_->assemble(edit, result, local_->values(), false);
    } else {
      step(result.diagonal().rows(Side::device), result.diagonal().write(edit, Access::write));
    }
    if (others_ && others_order_.size() > 0) {
      edit.run(MultiplyMatrices{left, right, others_->pattern()->rows(), others_->values_to_write(),
                                result[0].csr().columns});
      edit.for_each(Gather{others_order_.size(), result[1].write(edit, Access::write), others_->values(),
                           others_order_.size(), others_order_.data()});
    }
    edit.finish(flops);
    for (SeqMatrix* part : result) part->set_only_ours(true);
  }

  /// The product of factors whose patterns have changed since the plan was made, as by MatZeroRows().
  OwnedMat replanned;

 private:
  /// Every row of A B is the rank's own. Its diagonal part is computed in place, and only the rest is put in order.
  void split(Mat result, const Parts& b, std::optional<DeviceCsr> pattern) {
    OwnedCsr diagonal = std::exchange(pattern, std::nullopt)->download();
    OwnedCsr others{diagonal.columns};
    OwnedCsr off_diagonal;
    std::vector<std::int32_t> order;
    diagonal.columns = b.diagonal().csr().columns;
    const auto global = [&](std::int32_t entry) { return b_rows_.global_column(b, others.column[entry]); };
    Index kept = 0;
    for (Index row = 0, k = 0; row < diagonal.view().rows; diagonal.row_start[++row] = kept) {
      for (; k < diagonal.row_start[row + 1]; ++k) {
        if (diagonal.column[k] < diagonal.columns) {
          diagonal.column[kept++] = diagonal.column[k];
        } else {
          order.push_back(static_cast<std::int32_t>(others.column.size()));
          others.column.push_back(diagonal.column[k]);
        }
      }
      const auto first = order.begin() + others.row_start.back();
      std::sort(first, order.end(), [&](std::int32_t x, std::int32_t y) { return global(x) < global(y); });
      std::transform(first, order.end(), std::back_inserter(off_diagonal.column), global);
      others.end_row();
      off_diagonal.end_row();
    }
    const DevicePtr& device = context().device;
    others_ = intermediate_on({device, others.view()});
    others_order_ = {device, order, "matrix indices"};
    const DeviceCsr on_device(device, std::exchange(diagonal, {}).view());
    set_pattern(result, on_device, off_diagonal);
  }

  void distribute(Mat result, const Parts& a, const Parts& b, DeviceCsr pattern) {
    const OwnedCsr local = pattern.download();
    local_ = intermediate_on(std::move(pattern));
    std::vector<PetscInt> rows(entries_);
    std::vector<PetscInt> columns(entries_);
    for (std::int32_t row = 0; row < local.view().rows; ++row) {
      const PetscInt global = type_ == MATPRODUCT_AtB ? a_rows_.global_column(a, row) : b_rows_.global_column(b, row);
      for (Index k = local.row_start[row]; k < local.row_start[row + 1]; ++k) {
        rows[k] = global;
        columns[k] = b_rows_.global_column(b, local.column[k]);
      }
    }
    structure_.emplace(result,
                       Coordinates{entries_, rows.data(), columns.data(), result->rmap, result->cmap->N, false});
  }

  MatProductType type_;
  JoinedRows a_rows_, b_rows_;
  std::optional<Intermediate> ap_, transposed_, local_;
  std::optional<Intermediate> others_;  ///< The columns of A B that other ranks own.
  Array<std::int32_t> transposed_index_, others_order_;
  std::optional<CooStructure> structure_;
  std::size_t entries_ = 0;
  std::size_t own_entries_ = 0;  ///< In the result's diagonal part.
};

void symbolic(Mat result);

void multiply_factors(Mat left, Mat right, Mat result) {
  const Mat_Product& product = *result->product;
  Mat a = expanded(left);
  Mat b = expanded(right);
  require(is_our_aij(result) && is_ours(a) && is_ours(b), Failure::wrong_type,
          "A matrix has changed its type since the product's symbolic phase; use MAT_INITIAL_MATRIX");
  ProductPlan& plan = *static_cast<ProductPlan*>(product.data);
  const auto computes_into = [&](Mat target) {
    ProductPlan& its_plan = *static_cast<ProductPlan*>(target->product->data);
    const Parts parts[] = {Parts(target), Parts(a), Parts(b)};
    const bool fits = its_plan.fits(parts[0], parts[1], parts[2]);
    if (fits) its_plan.compute(parts[0], parts[1], parts[2]);
    return fits;
  };
  if (!plan.replanned && computes_into(result)) return;
  if (!plan.replanned || !computes_into(plan.replanned)) {
    plan.replanned = {};
    call(MatProductCreate(a, b, nullptr, plan.replanned.out()));
    call(MatProductSetType(plan.replanned, product.type));
    symbolic(plan.replanned);
    computes_into(plan.replanned);
  }
  call(MatCopy(plan.replanned, result, DIFFERENT_NONZERO_PATTERN));  // The result keeps its other entries, as zeros.
}

void numeric(Mat result) { multiply_factors(result->product->A, result->product->B, result); }

void symbolic(Mat result) {
  Mat_Product& product = *result->product;
  const Parts a(expanded(product.A));
  const Parts b(expanded(product.B));
  const PetscLayout inner = product.type == MATPRODUCT_AtB ? a.mat->rmap : a.mat->cmap;  // NOLINT(misc-misplaced-const)
  const bool conforms = inner->n == b.mat->rmap->n && (product.type != MATPRODUCT_PtAP || a.mat->rmap->n == inner->n);
  require(on_all_ranks(comm_of(result), conforms), Failure::wrong_size, "The factors' local sizes do not match");

  const PetscLayout rows = product.type == MATPRODUCT_AB    ? a.mat->rmap  // NOLINT(misc-misplaced-const)
                           : product.type == MATPRODUCT_AtB ? a.mat->cmap
                                                            : b.mat->cmap;
  call(MatSetSizes(result, rows->n, b.mat->cmap->n, rows->N, b.mat->cmap->N));
  call(MatSetBlockSizes(result, PetscAbsInt(rows->bs), PetscAbsInt(b.mat->cmap->bs)));
  call(MatSetType(result, object(a.mat)->type_name));
  call(PetscLayoutSetUp(result->rmap));
  call(PetscLayoutSetUp(result->cmap));
  product.data = new ProductPlan(result, a, b);
  product.destroy = [](auto argument) {
    void* const address = argument;
    delete (petsc_version::product_destroy_takes_address ? *static_cast<ProductPlan**>(address)
                                                         : static_cast<ProductPlan*>(address));
    return PETSC_SUCCESS;
  };
  call(MatSetOption(result, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  result->ops->productsymbolic = entry<symbolic>;
  result->ops->productnumeric = entry<numeric>;
  // PETSc calls these for the last step of a triple product that it has split in two.
  result->ops->matmultnumeric = result->ops->transposematmultnumeric = entry<multiply_factors>;
}

/// Null if the product can run on the device.
const char* obstacle_to(Mat result) {
  const Mat_Product& product = *result->product;
  if (product.type != MATPRODUCT_AB && product.type != MATPRODUCT_AtB && product.type != MATPRODUCT_PtAP)
    return "only AB, AtB and PtAP have kernels";
  const auto may_be_ours = [](Mat mat) { return is_ours(mat) || is_maij(mat); };
  if (!may_be_ours(product.A) || !may_be_ours(product.B)) return "a factor is of another type";
  Mat a = expanded(product.A);
  Mat b = expanded(product.B);
  if (!is_ours(a) || !is_ours(b) || bound_to_host(a) || bound_to_host(b))
    return "a factor is of another type, or bound to the host";
  if (result->force_diagonals) return "a whole diagonal is asked for";
  return distribution_of(a) != distribution_of(b) ? "only one factor is parallel" : nullptr;
}

/// Products of mixed types are looked up by name, so look again under the parent's.
void find_product_as_parents(Mat result) {
  const Mat_Product& product = *result->product;
  std::vector<Mat> factors{product.A, product.B};
  if (product.type == MATPRODUCT_ABC) factors.push_back(product.C);
  const auto chooser_of = [](Mat factor) {
    return (is_ours(factor)        ? parent_ops(parent_of(factor))
            : is_our_dense(factor) ? dense_parent(factor).ops
                                   : *factor->ops)
        .productsetfromoptions;
  };
  PetscErrorCode (*found)(Mat) = chooser_of(product.A);
  if (found && std::all_of(factors.begin(), factors.end(), [&](Mat factor) { return chooser_of(factor) == found; })) {
    call(found(result));
    if (result->ops->productsymbolic) return mark_host_product(result, true);
  }

  std::vector<const char*> types(factors.size());
  std::transform(factors.begin(), factors.end(), types.begin(), [](Mat factor) {
    if (is_our_dense(factor)) return dense_parent(factor).is_parallel ? MATMPIDENSE : MATSEQDENSE;
    return is_ours(factor) ? parent_type(parent_of(factor)) : object(factor)->type_name;
  });
  const std::string key = function_name::product_of(types);
  found = nullptr;
  for (Mat factor : factors) {
    if (!found) found = composed<decltype(found)>(factor, key.c_str());
  }
  if (found) call(found(result));
  mark_host_product(result, result->ops->productsymbolic != nullptr);
  if (result->ops->productsymbolic) return;

  // We may have been asked before a factor that has a general rule of its own.
  found = nullptr;
  for (Mat factor : factors) {
    if (!found && !is_ours(factor) && !is_our_dense(factor))
      found = composed<decltype(found)>(factor, function_name::any_product);
  }
  if (found) call(found(result));
}

}  // namespace

void choose_product_algorithm(Mat result) {
  // Stock CUDA's sparse products would take our dense type for their own. With none, it goes column by column.
  const bool meets_stock = is_our_dense(result->product->B) && !is_dense(result->product->A) &&
                           std::string_view(result->product->A->defaultvectype) == VECCUDA;
  if (choose_dense_product(result) || meets_stock) return mark_host_product(result, false);
  if (const char* const obstacle = obstacle_to(result)) {
    inform(result, "The product is left to PETSc, because ", obstacle);
    return find_product_as_parents(result);
  }
  inform(result, "The product runs on the device");
  mark_host_product(result, false);
  result->ops->productsymbolic = entry<symbolic>;
}

void set_product_ops(_MatOps& ops) { ops.productsetfromoptions = entry<choose_product_algorithm>; }

}  // namespace cudamanaged
