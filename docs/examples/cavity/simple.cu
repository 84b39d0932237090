#include <petsccudamanaged.h>

#include <vector>

#include "flow.cuh"
#include "simple.hpp"

namespace cavity {
namespace {

constexpr PetscReal velocity_relaxation = 0.8;
constexpr PetscReal pressure_relaxation = 0.2;

template <class Work>
__global__ void each_cell(const Flow flow) {
  const PetscInt cell = static_cast<PetscInt>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (cell < flow.slab.cells()) Work::on(flow, cell);
}

Slab slab_of(const Simple& simple) { return {simple.n, simple.nz, simple.first_y, simple.end_y}; }

bool has_type(void* object, const char* sequential, const char* parallel) {
  PetscBool same = PETSC_FALSE;
  static_cast<void>(PetscObjectTypeCompareAny(static_cast<PetscObject>(object), &same, sequential, parallel, ""));
  return same == PETSC_TRUE;
}
bool is_managed(Vec vec) { return has_type(vec, VECSEQCUDAMANAGED, VECMPICUDAMANAGED); }
bool is_on_gpu(Mat mat) {
  return has_type(mat, MATSEQAIJCUDAMANAGED, MATMPIAIJCUDAMANAGED) ||
         has_type(mat, MATSEQAIJCUSPARSE, MATMPIAIJCUSPARSE);
}

// The array where the Vec does its work. Kernels go to the default stream, so the host need not wait.
PetscErrorCode get_array(Vec vec, PetscReal** array) {
  return is_managed(vec) ? VecCUDAManagedGetArrayAsync(vec, array, nullptr)
                         : VecGetArrayAndMemType(vec, array, nullptr);
}

PetscErrorCode restore_array(Vec vec, PetscReal** array) {
  return is_managed(vec) ? VecCUDAManagedRestoreArrayAsync(vec, array, nullptr) : VecRestoreArrayAndMemType(vec, array);
}

bool is_for_kernels(const void* array) {
  cudaPointerAttributes where{};
  return cudaPointerGetAttributes(&where, array) == cudaSuccess && where.type != cudaMemoryTypeUnregistered;
}

template <class Work>
PetscErrorCode for_each_cell(const Simple& simple) {
  Flow flow{slab_of(simple), static_cast<PetscReal>(simple.n) / simple.reynolds, velocity_relaxation,
            pressure_relaxation};
  const std::array<Field*, field_count> fields{
      &flow.velocity[0],      &flow.velocity[1],   &flow.velocity[2],   &flow.free_velocity[0], &flow.free_velocity[1],
      &flow.free_velocity[2], &flow.pressure,      &flow.flux_pressure, &flow.diagonal,         &flow.right_side[0],
      &flow.right_side[1],    &flow.right_side[2], &flow.correction};
  const auto with_every_array = [&](auto action) {
    for (int k = 0; k < field_count; ++k) {
      PetscCall(action(simple.fields[k], &fields[k]->own));
      if (simple.halos[k]) PetscCall(action(simple.halos[k], &fields[k]->halo));
    }
    return action(simple.coefficients, &flow.coefficients);
  };

  PetscFunctionBeginUser;
  PetscCall(with_every_array(get_array));
  if (is_for_kernels(flow.coefficients)) {
    constexpr int threads = 128;
    each_cell<Work><<<(flow.slab.cells() + threads - 1) / threads, threads>>>(flow);
    const cudaError_t status = cudaGetLastError();
    PetscCheck(status == cudaSuccess, PETSC_COMM_SELF, PETSC_ERR_GPU, "%s", cudaGetErrorString(status));
  } else {
    for (PetscInt cell = 0; cell < flow.slab.cells(); ++cell) Work::on(flow, cell);
  }
  PetscCall(with_every_array(restore_array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode update_halos(const Simple& simple, std::initializer_list<int> names) {
  PetscFunctionBeginUser;
  for (const int name : names) {
    if (!simple.to_halo) break;
    PetscCall(VecScatterBegin(simple.to_halo, simple.fields[name], simple.halos[name], INSERT_VALUES, SCATTER_FORWARD));
    PetscCall(VecScatterEnd(simple.to_halo, simple.fields[name], simple.halos[name], INSERT_VALUES, SCATTER_FORWARD));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/// Negative at a wall, so that PETSc drops the entry.
PetscInt column_of(const Slab& slab, PetscInt cell, int point) {
  const PetscInt first = slab.first_y * slab.plane();
  if (point == Slab::centre) return first + cell;
  return slab.at_wall(cell, point) ? -1 : first + slab.neighbour(cell, point);
}

PetscErrorCode fill(const Simple& simple, Mat matrix) {
  const Slab slab = slab_of(simple);
  const PetscReal* on_host = nullptr;
  PetscReal* in_place = nullptr;

  PetscFunctionBeginUser;
  if (!simple.host_assembly && is_on_gpu(matrix)) {
    PetscCall(get_array(simple.coefficients, &in_place));
    PetscCall(MatSetValuesCOO(matrix, in_place, INSERT_VALUES));
    PetscCall(restore_array(simple.coefficients, &in_place));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(VecGetArrayRead(simple.coefficients, &on_host));
  if (simple.host_assembly) {
    for (PetscInt cell = 0; cell < slab.cells(); ++cell) {
      PetscInt columns[Slab::points];
      for (int point = 0; point < Slab::points; ++point) columns[point] = column_of(slab, cell, point);
      PetscCall(MatSetValues(matrix, 1, &columns[Slab::centre], Slab::points, columns,
                             on_host + PetscCount{Slab::points} * cell, INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  } else {
    PetscCall(MatSetValuesCOO(matrix, on_host, INSERT_VALUES));
  }
  PetscCall(VecRestoreArrayRead(simple.coefficients, &on_host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode create_vec(MPI_Comm comm, PetscInt size, Vec* vec) {
  return VecCreateFromOptions(comm, nullptr, 1, size, PETSC_DETERMINE, vec);
}

/// Stands three Vecs of ours on the columns of a new matrix.
PetscErrorCode join_components(Vec* components, Mat* matrix) {
  PetscInt size = 0;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(components[0], &size));
  PetscCall(MatCreateDenseFromVecType(PETSC_COMM_WORLD, VECCUDAMANAGED, size, PETSC_DECIDE, PETSC_DETERMINE, 3,
                                      PETSC_DECIDE, nullptr, matrix));
  for (int k = 0; k < 3; ++k) {
    PetscCall(VecDestroy(&components[k]));
    PetscCall(MatDenseCUDAManagedCreateColumnVec(*matrix, k, &components[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/// The three components share a matrix, which a fused solver then reads once for them all.
PetscErrorCode solve_momentum(const Simple& simple) {
  PetscFunctionBeginUser;
  if (simple.velocities) {
    PetscCall(KSPMatSolve(simple.momentum_solver, simple.right_sides, simple.velocities));
  } else {
    for (int k = 0; k < 3; ++k)
      PetscCall(KSPSolve(simple.momentum_solver, simple.fields[right_side + k], simple.fields[velocity + k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode create_matrix(const Simple& simple, Mat* matrix) {
  const Slab slab = slab_of(simple);
  std::vector<PetscInt> rows;
  std::vector<PetscInt> columns;

  PetscFunctionBeginUser;
  PetscCall(MatCreateFromOptions(PETSC_COMM_WORLD, nullptr, 1, slab.cells(), slab.cells(), PETSC_DETERMINE,
                                 PETSC_DETERMINE, matrix));
  if (simple.host_assembly) {
    PetscCall(MatSeqAIJSetPreallocation(*matrix, Slab::points, nullptr));
    PetscCall(MatMPIAIJSetPreallocation(*matrix, Slab::points, nullptr, 2, nullptr));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  for (PetscInt cell = 0; cell < slab.cells(); ++cell) {
    rows.insert(rows.end(), Slab::points, column_of(slab, cell, Slab::centre));
    for (int point = 0; point < Slab::points; ++point) columns.push_back(column_of(slab, cell, point));
  }
  PetscCall(MatSetPreallocationCOO(*matrix, static_cast<PetscCount>(rows.size()), rows.data(), columns.data()));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode create_halos(Simple* simple) {
  const Slab slab = slab_of(*simple);
  std::vector<PetscInt> sources;
  IS from = nullptr;

  PetscFunctionBeginUser;
  for (const PetscInt y : {PetscMax(slab.first_y - 1, 0), PetscMin(slab.end_y, slab.n - 1)}) {
    for (PetscInt k = 0; k < slab.plane(); ++k) sources.push_back(y * slab.plane() + k);
  }
  for (int name = 0; name <= diagonal; ++name)
    PetscCall(create_vec(PETSC_COMM_SELF, 2 * slab.plane(), &simple->halos[name]));
  PetscCall(VecSet(simple->halos[diagonal], 1));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, 2 * slab.plane(), sources.data(), PETSC_COPY_VALUES, &from));
  PetscCall(VecScatterCreate(simple->fields[0], from, simple->halos[0], nullptr, &simple->to_halo));
  PetscCall(ISDestroy(&from));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode create_solver(const char* prefix, Mat matrix, KSP* solver) {
  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, solver));
  PetscCall(KSPSetOptionsPrefix(*solver, prefix));
  PetscCall(KSPSetOperators(*solver, matrix, matrix));
  PetscCall(KSPSetFromOptions(*solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode set_default_options() {
  constexpr const char* defaults[][2] = {
      {"-momentum_ksp_type", KSPBCGS}, {"-momentum_ksp_max_it", "5"},
      {"-momentum_ksp_rtol", "1e-10"}, {"-momentum_ksp_initial_guess_nonzero", "true"},
      {"-momentum_pc_type", PCJACOBI}, {"-pressure_ksp_type", KSPCG},
      {"-pressure_ksp_rtol", "0.01"},  {"-pressure_pc_type", PCFUSEDAMG}};
  PetscFunctionBeginUser;
  for (const auto& option : defaults) {
    PetscBool given = PETSC_FALSE;
    PetscCall(PetscOptionsHasName(nullptr, nullptr, option[0], &given));
    if (!given) PetscCall(PetscOptionsSetValue(nullptr, option[0], option[1]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

}  // namespace

PetscErrorCode set_up(Simple* simple) {
  PetscBool flat = PETSC_FALSE;
  PetscInt planes = PETSC_DECIDE;
  PetscMPIInt ranks = 0;
  MatNullSpace constants = nullptr;

  PetscFunctionBeginUser;
  PetscCall(PetscCUDAManagedInitializePackage());
  PetscCall(set_default_options());
  PetscCall(PetscOptionsGetInt(nullptr, nullptr, "-n", &simple->n, nullptr));
  PetscCall(PetscOptionsGetBool(nullptr, nullptr, "-two_d", &flat, nullptr));
  PetscCall(PetscOptionsGetReal(nullptr, nullptr, "-reynolds", &simple->reynolds, nullptr));
  PetscCall(PetscOptionsGetBool(nullptr, nullptr, "-host_assembly", &simple->host_assembly, nullptr));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  simple->nz = flat ? 1 : simple->n;
  const double entries = static_cast<double>(Slab::points) * simple->n * simple->n * simple->nz;
  PetscCheck(
      simple->n >= PetscMax(ranks, 2) && entries <= PETSC_INT_MAX && simple->reynolds > 0, PETSC_COMM_WORLD,
      PETSC_ERR_ARG_OUTOFRANGE,
      "-n must be at least 2 and the number of ranks, and small enough for PetscInt; -reynolds must be positive");
  PetscCall(PetscSplitOwnership(PETSC_COMM_WORLD, &planes, &simple->n));
  PetscCallMPI(MPI_Scan(&planes, &simple->end_y, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  simple->first_y = simple->end_y - planes;

  const PetscInt cells = slab_of(*simple).cells();
  for (Vec& field : simple->fields) PetscCall(create_vec(PETSC_COMM_WORLD, cells, &field));
  if (is_managed(simple->fields[velocity])) {
    PetscCall(join_components(&simple->fields[velocity], &simple->velocities));
    PetscCall(join_components(&simple->fields[right_side], &simple->right_sides));
  }
  PetscCall(VecSet(simple->fields[diagonal], 1));
  PetscCall(create_vec(PETSC_COMM_SELF, Slab::points * cells, &simple->coefficients));
  if (ranks > 1) PetscCall(create_halos(simple));
  PetscCall(create_matrix(*simple, &simple->momentum));
  PetscCall(create_matrix(*simple, &simple->continuity));
  PetscCall(MatSetOption(simple->continuity, MAT_SYMMETRIC, PETSC_TRUE));
  PetscCall(MatSetOption(simple->continuity, MAT_SYMMETRY_ETERNAL, PETSC_TRUE));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, &constants));
  PetscCall(MatSetNullSpace(simple->continuity, constants));
  PetscCall(MatNullSpaceDestroy(&constants));
  PetscCall(create_solver("momentum_", simple->momentum, &simple->momentum_solver));
  PetscCall(create_solver("pressure_", simple->continuity, &simple->pressure_solver));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode iterate(Simple* simple, PetscReal* imbalance) {
  const auto& fields = simple->fields;

  PetscFunctionBeginUser;
  PetscCall(for_each_cell<DiscretiseMomentum>(*simple));
  PetscCall(fill(*simple, simple->momentum));
  PetscCall(MatGetDiagonal(simple->momentum, fields[diagonal]));
  PetscCall(VecScale(fields[diagonal], 1 / velocity_relaxation));
  PetscCall(MatDiagonalSet(simple->momentum, fields[diagonal], INSERT_VALUES));
  PetscCall(solve_momentum(*simple));

  PetscCall(for_each_cell<RemovePressureGradient>(*simple));
  PetscCall(update_halos(*simple, {free_velocity + 1, diagonal}));
  PetscCall(for_each_cell<DiscretiseContinuity>(*simple));
  PetscCall(fill(*simple, simple->continuity));
  PetscCall(VecNorm(fields[right_side], NORM_1, imbalance));
  *imbalance /= static_cast<PetscReal>(simple->n * simple->n * simple->nz);
  PetscCall(KSPSolve(simple->pressure_solver, fields[right_side], fields[correction]));

  PetscCall(for_each_cell<CorrectPressure>(*simple));
  PetscCall(update_halos(*simple, {pressure, flux_pressure}));
  PetscCall(for_each_cell<CorrectVelocity>(*simple));
  PetscCall(update_halos(*simple, {velocity, velocity + 1, velocity + 2}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode tear_down(Simple* simple) {
  PetscFunctionBeginUser;
  PetscCall(KSPDestroy(&simple->momentum_solver));
  PetscCall(KSPDestroy(&simple->pressure_solver));
  PetscCall(MatDestroy(&simple->momentum));
  PetscCall(MatDestroy(&simple->continuity));
  PetscCall(MatDestroy(&simple->velocities));
  PetscCall(MatDestroy(&simple->right_sides));
  PetscCall(VecScatterDestroy(&simple->to_halo));
  PetscCall(VecDestroy(&simple->coefficients));
  for (Vec& vec : simple->fields) PetscCall(VecDestroy(&vec));
  for (Vec& vec : simple->halos) PetscCall(VecDestroy(&vec));
  PetscFunctionReturn(PETSC_SUCCESS);
}

}  // namespace cavity
