"""The Spack recipe. Copy it to packages/petsc_cudamanaged in a repository, and use `spack dev-build` in a checkout."""

from spack.package import conflicts, depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class PetscCudamanaged(CMakePackage, CudaPackage):  # type: ignore[misc]
    """PETSc Vec and Mat types that keep one CUDA managed allocation for the host and the GPU."""

    manual_download = True
    license("BSD-2-Clause")
    version("0.2.0")

    variant("cuda", default=True, description="Build with CUDA, which is required")
    variant("fortran", default=False, description="Build the Fortran module")
    variant("managed", default=True, description="Allow managed allocations")
    conflicts("~cuda")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.24:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("cuda@12.2:")
    depends_on("petsc@3.23:")
    depends_on("petsc+fortran", when="+fortran")

    def cmake_args(self) -> list[str]:
        architectures = [each for each in self.spec.variants["cuda_arch"].value if each != "none"]
        return [
            self.define("PETSC_DIR", self.spec["petsc"].prefix),
            self.define("CMAKE_CUDA_ARCHITECTURES", architectures or "all-major"),
            self.define_from_variant("CUDAMANAGED_FORTRAN", "fortran"),
            self.define_from_variant("CUDAMANAGED_MANAGED_MEMORY", "managed"),
        ]
