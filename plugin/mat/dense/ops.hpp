// Each family of a dense matrix's operations fills in its part of the table, and of the composed functions.
#pragma once

#include <petsc/private/matimpl.h>

#include <string>
#include <utility>
#include <vector>

#include "intrusions/composed_functions.hpp"
#include "mat/dense/array.hpp"
#include "mat/storage/identity.hpp"

namespace cudamanaged {

struct DenseTable {
  template <class Function>
  void compose(const char* function, Function ours) {
    functions.emplace_back(function_name::of_dense(function), reinterpret_cast<void (*)()>(ours));
  }

  bool is_parallel;
  _MatOps ops;
  std::vector<std::pair<std::string, void (*)()>> functions = {};
};

/// What the parent of a dense matrix of ours has, under the names that we compose.
const DenseTable& dense_parent(Mat mat);
void (*dense_parents_function(Mat mat, const char* function))();

void set_dense_access_ops(DenseTable& table);
void set_dense_part_ops(DenseTable& table);
void set_dense_arithmetic_ops(DenseTable& table);
void set_dense_multiply_ops(DenseTable& table);
void set_dense_conversion_ops(DenseTable& table);

/// Runs the function that the parent composes under a name.
template <class... Args>
void call_dense_parent(const char* function, Mat mat, Args... args) {
  call(reinterpret_cast<PetscErrorCode (*)(Mat, Args...)>(dense_parents_function(mat, function))(mat, args...));
}

}  // namespace cudamanaged
