// A lid-driven cavity in CUDA C++; cavity.F90 is its twin.
//
//   cavity -n 64 -vec_type cudamanaged -mat_type aijcudamanaged
#include <fstream>

#include "simple.hpp"

namespace {

constexpr const char* help =
    "A lid-driven cavity: -n <32> -two_d -reynolds <100> -iterations <2000> -tolerance <1e-7> -output <cavity.vtk>\n"
    "-host_assembly, and solver options with the prefixes -momentum_ and -pressure_\n";

PetscErrorCode write_vtk(const cavity::Simple& simple, const char* path) {
  const std::array<std::pair<const char*, int>, 4> outputs{
      {{"u", cavity::velocity}, {"v", cavity::velocity + 1}, {"w", cavity::velocity + 2}, {"p", cavity::pressure}}};
  const PetscInt n = simple.n;
  const PetscInt nz = simple.nz;
  const double h = 1.0 / static_cast<double>(n);
  VecScatter gather = nullptr;
  Vec all = nullptr;
  PetscMPIInt rank = 0;
  std::ofstream file;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(VecScatterCreateToZero(simple.fields[0], &gather, &all));
  if (rank == 0) file.open(path);
  file << "# vtk DataFile Version 3.0\nLid-driven cavity\nASCII\nDATASET STRUCTURED_POINTS\nDIMENSIONS " << n + 1 << ' '
       << n + 1 << ' ' << nz + 1 << "\nORIGIN 0 0 0\nSPACING " << h << ' ' << h << ' ' << h << "\nCELL_DATA "
       << n * n * nz << '\n';
  for (const auto& [name, field] : outputs) {
    const PetscReal* values = nullptr;
    PetscCall(VecScatterBegin(gather, simple.fields[field], all, INSERT_VALUES, SCATTER_FORWARD));
    PetscCall(VecScatterEnd(gather, simple.fields[field], all, INSERT_VALUES, SCATTER_FORWARD));
    PetscCall(VecGetArrayRead(all, &values));
    file << "SCALARS " << name << " double\nLOOKUP_TABLE default\n";
    for (PetscInt k = 0; rank == 0 && k < n * n * nz; ++k)
      file << values[k % n + n * (k / (n * n) + nz * (k / n % n))] << '\n';
    PetscCall(VecRestoreArrayRead(all, &values));
  }
  PetscCheck(rank > 0 || file.flush(), PETSC_COMM_SELF, PETSC_ERR_FILE_WRITE, "Could not write %s", path);
  PetscCall(VecDestroy(&all));
  PetscCall(VecScatterDestroy(&gather));
  PetscFunctionReturn(PETSC_SUCCESS);
}

}  // namespace

int main(int argc, char** argv) {
  cavity::Simple simple;
  PetscInt iterations = 2000;
  PetscReal tolerance = 1e-7;
  char path[PETSC_MAX_PATH_LEN] = "cavity.vtk";

  PetscCall(PetscInitialize(&argc, &argv, nullptr, help));
  PetscCall(PetscOptionsGetInt(nullptr, nullptr, "-iterations", &iterations, nullptr));
  PetscCall(PetscOptionsGetReal(nullptr, nullptr, "-tolerance", &tolerance, nullptr));
  PetscCall(PetscOptionsGetString(nullptr, nullptr, "-output", path, sizeof(path), nullptr));
  PetscCall(cavity::set_up(&simple));
  for (PetscInt done = 1; done <= iterations; ++done) {
    PetscReal imbalance = 0;
    PetscCall(cavity::iterate(&simple, &imbalance));
    PetscCheck(!PetscIsInfOrNanReal(imbalance), PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED,
               "The iteration diverged; use a finer grid");
    const bool last = imbalance < tolerance || done == iterations;
    if (last || done % 50 == 1)
      PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%5" PetscInt_FMT "  mass imbalance %.3e\n", done,
                            static_cast<double>(imbalance)));
    if (last) break;
  }
  PetscCall(write_vtk(simple, path));
  PetscCall(cavity::tear_down(&simple));
  PetscCall(PetscFinalize());
  return 0;
}
