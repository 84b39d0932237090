# For rattler-build. The package fits one version and kind of PETSc, which variants.yaml names.
package:
  name: petsc-cudamanaged
  version: 0.2.0

source:
  path: ../..

build:
  script:
    env:
      CUDAARCHS: ${{ env.get("CUDAARCHS", default="all-major") }}
    content:
      - cmake -S . -B conda-build -G Ninja -DPETSC_DIR="$PREFIX" -DPETSC_ARCH= -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX" -DCUDAToolkit_ROOT="$BUILD_PREFIX"
      - cmake --build conda-build --parallel "$CPU_COUNT"
      - cmake --install conda-build

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - cuda-nvcc
    - cuda-version ${{ cuda }}.*
    - cuda-cudart-dev
    - libcublas-dev
    - libcusparse-dev
    - cmake
    - ninja
    - pkg-config
  host:
    - petsc ${{ petsc }}.* ${{ petsc_build }}
    - ${{ mpi }}
    - cuda-cudart
    - cuda-version ${{ cuda }}.*
  run:
    - ${{ pin_compatible("cuda-cudart", upper_bound="x") }}
    - libcublas
    - ${{ mpi }}
  # PETSc's own package sets the version, and a framework may not have been rebuilt for the newest.
  ignore_run_exports:
    from_package:
      - ${{ mpi }}

tests:
  - script:
      - cudamanaged-run --version
      - cudamanaged-check --help

about:
  summary: Runs the solvers of PETSc programs on an NVIDIA GPU
  license: BSD-2-Clause
  license_file: LICENSE
