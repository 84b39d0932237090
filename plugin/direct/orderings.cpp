#include "direct/orderings.hpp"
#include <optional>

namespace cudamanaged {

namespace {

constexpr const char* attached_as = "cudamanaged_ordering";

struct PutOff {
  std::string type;
  std::optional<PetscReal> diagonal_tolerance = std::nullopt;
  bool is_symmetric = false;
  OwnedIS rows = {}, columns = {};
};

}  // namespace

void put_off_ordering(Mat mat, MatOrderingType type, IS* rows, IS* columns) {
  call(MatGetOrdering(mat, MATORDERINGNATURAL, rows, columns));
  attach(*rows, attached_as, std::make_unique<PutOff>(PutOff{type}));
}

void reorder_for_diagonal(Mat mat, PetscReal tolerance, IS rows, IS columns) {
  PutOff* const asked = rows ? attached<PutOff>(rows, attached_as) : nullptr;
  if (!asked) return call(MatReorderForNonzeroDiagonal(mat, tolerance, rows, columns));
  asked->diagonal_tolerance = tolerance;
  asked->is_symmetric = rows == columns;
}

std::pair<IS, IS> due_orderings(Mat mat, IS rows, IS columns) {
  PutOff* const asked = rows ? attached<PutOff>(rows, attached_as) : nullptr;
  if (!asked) return {rows, columns};
  if (!asked->rows) {
    call(MatGetOrdering(mat, asked->type.c_str(), asked->rows.out(), asked->columns.out()));
    if (asked->diagonal_tolerance)
      call(MatReorderForNonzeroDiagonal(mat, *asked->diagonal_tolerance, asked->rows,
                                        asked->is_symmetric ? asked->rows : asked->columns));
  }
  return {asked->rows, asked->columns};
}

}  // namespace cudamanaged
