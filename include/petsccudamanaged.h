/* The C interface of petsc-cudamanaged. It needs none of CUDA's headers. */
#ifndef PETSCCUDAMANAGED_H
#define PETSCCUDAMANAGED_H

#include <petscmat.h>

#define VECCUDAMANAGED "cudamanaged"
#define VECSEQCUDAMANAGED "seqcudamanaged"
#define VECMPICUDAMANAGED "mpicudamanaged"
#define MATAIJCUDAMANAGED "aijcudamanaged"
#define MATSEQAIJCUDAMANAGED "seqaijcudamanaged"
#define MATMPIAIJCUDAMANAGED "mpiaijcudamanaged"
#define MATSOLVERCUDAMANAGED "cudamanaged"
#define KSPFUSEDCG "fusedcg"
#define KSPFUSEDBCGS "fusedbcgs"
#define KSPFUSEDGMRES "fusedgmres"
#define KSPFUSEDCHEBYSHEV "fusedchebyshev"

/* A `cudaStream_t` is a pointer to this. */
struct CUstream_st;

/*@C
  PetscCUDAManagedInitializePackage - Registers the `VECCUDAMANAGED` and `MATAIJCUDAMANAGED` types

  Not Collective

  Level: beginner

  Note:
  Call it after `PetscInitialize()` in a program that links the library. `-dll_append` and the constructors below
  call it too. Later calls do nothing, and none touches the GPU.
@*/
PETSC_EXTERN PetscErrorCode PetscCUDAManagedInitializePackage(void);

/*@C
  PetscCUDAManagedSynchronize - Waits until all work on this rank's GPU has finished

  Not Collective

  Level: intermediate

  Note:
  Needed only for timing, and before touching an array directly after the stream-ordered calls.

.seealso: `VecCUDAManagedGetArrayAsync()`
@*/
PETSC_EXTERN PetscErrorCode PetscCUDAManagedSynchronize(void);

/*@C
  VecCreateCUDAManaged - Creates a `VECCUDAMANAGED` vector of zeros

  Collective

  Input Parameters:
+ comm - the communicator
. n    - the local length, or `PETSC_DECIDE`
- N    - the global length, or `PETSC_DETERMINE`

  Output Parameter:
. v - the vector

  Level: beginner

.seealso: `VecCreateCUDAManagedWithArray()`, `VecCreateGhostCUDAManaged()`
@*/
PETSC_EXTERN PetscErrorCode VecCreateCUDAManaged(MPI_Comm comm, PetscInt n, PetscInt N, Vec* v);

/*@C
  VecCreateCUDAManagedWithArray - Creates a `VECCUDAMANAGED` vector on the caller's array

  Collective

  Input Parameters:
+ comm  - the communicator
. bs    - the block size
. n     - the local length
. N     - the global length, or `PETSC_DETERMINE`
- array - `n` entries of managed, pinned, device or ordinary memory, or `NULL` until `VecPlaceArray()`

  Output Parameter:
. v - the vector

  Level: intermediate

  Notes:
  The array is never freed, and a managed or pinned one is never copied. Operations on ordinary memory run on the host.

  No work on the array is pending when a PETSc call returns, so the caller may touch it at any time. After writing to
  it, call `VecCUDAManagedMarkModified()`.

.seealso: `VecCreateCUDAManaged()`, `VecPlaceArray()`
@*/
PETSC_EXTERN PetscErrorCode VecCreateCUDAManagedWithArray(MPI_Comm comm, PetscInt bs, PetscInt n, PetscInt N,
                                                          const PetscScalar array[], Vec* v);

/*@C
  VecCreateGhostCUDAManaged - Creates a ghosted `VECCUDAMANAGED` vector of zeros

  Collective

  Input Parameters:
+ comm   - the communicator
. n      - the local length, without ghosts
. N      - the global length, or `PETSC_DETERMINE`
. nghost - the number of ghosts on this rank
- ghosts - their global indices, in any order

  Output Parameter:
. v - the vector

  Level: intermediate

  Note:
  `VecSetType()` and `-vec_type` drop a vector's ghosts, so use this or `VecCUDAManagedConvert()`. Before PETSc 3.25
  the vector reports its type as `VECMPI`, which the `VecGhost` functions insist on.

.seealso: `VecCreateGhost()`, `VecGhostGetLocalForm()`, `VecGhostUpdateBegin()`
@*/
PETSC_EXTERN PetscErrorCode VecCreateGhostCUDAManaged(MPI_Comm comm, PetscInt n, PetscInt N, PetscInt nghost,
                                                      const PetscInt ghosts[], Vec* v);

/*@C
  VecCUDAManagedConvert - Makes a vector `VECCUDAMANAGED` in place, keeping its values and ghosts

  Collective

  Input Parameter:
. v - the vector

  Level: intermediate

  Note:
  An array that the vector owns is moved, so pointers from earlier `VecGetArray()` calls are no longer valid. An array
  that it does not own, as from `VecCreateMPIWithArray()`, stays in place and is treated as by
  `VecCreateCUDAManagedWithArray()`.

.seealso: `VecCreateGhostCUDAManaged()`, `VecSetType()`
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedConvert(Vec v);

/*@C
  VecCUDAManagedCreateSlice - Creates a vector on part of another's local array

  Collective

  Input Parameters:
+ v      - a `VECCUDAMANAGED` vector
. offset - the first local entry of the part
- n      - its local length

  Output Parameter:
. s - the slice, on the communicator of `v`

  Level: intermediate

  Note:
  Nothing is copied, and the slice keeps an array that `v` owns alive. Changing a slice drops the cached norms of all
  vectors on the same array, so it is logically collective.

.seealso: `VecGetSubVector()`
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedCreateSlice(Vec v, PetscInt offset, PetscInt n, Vec* s);

/*@C
  VecCUDAManagedMarkModified - Reports a write through a pointer that the caller kept, and drops cached norms

  Logically Collective

  Input Parameter:
. v - a `VECCUDAMANAGED` vector

  Level: intermediate

.seealso: `VecCreateCUDAManagedWithArray()`
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedMarkModified(Vec v);

/*@C
  VecCUDAManagedGetArray - Gets the local array, for host code and kernels to read and write at once

  Logically Collective

  Input Parameter:
. v - a `VECCUDAMANAGED` vector

  Output Parameter:
. a - the array; for kernels only with `-cudamanaged_memory device`, or if `v` is on ordinary or device memory

  Level: intermediate

  Note:
  Any other use of `v` is an error until `VecCUDAManagedRestoreArray()`.

.seealso: `VecCUDAManagedGetArrayRead()`, `VecCUDAManagedGetArrayWrite()`, `VecCUDAManagedGetArrayAsync()`
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedGetArray(Vec v, PetscScalar* a[]);

/*@C
  VecCUDAManagedGetArrayRead - Like `VecCUDAManagedGetArray()`, for reading only

  Not Collective

  Level: intermediate

  Note:
  `v` may be read meanwhile, also through more calls of this function, but not changed.
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedGetArrayRead(Vec v, const PetscScalar* a[]);

/*@C
  VecCUDAManagedGetArrayWrite - Like `VecCUDAManagedGetArray()`, for a caller who will set every entry

  Logically Collective

  Level: intermediate
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedGetArrayWrite(Vec v, PetscScalar* a[]);

/*@C
  VecCUDAManagedRestoreArray - Ends the access begun by `VecCUDAManagedGetArray()`

  Logically Collective

  Input Parameters:
+ v - the vector
- a - the address of the pointer, which is set to `NULL`; may be `NULL`

  Level: intermediate

  Note:
  Kernels on the default stream may still be running. Those on a non-blocking stream must have finished, unless
  `-cudamanaged_sync_device` is set.
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedRestoreArray(Vec v, PetscScalar* a[]);

/*@C
  VecCUDAManagedRestoreArrayRead - Like `VecCUDAManagedRestoreArray()`, after `VecCUDAManagedGetArrayRead()`

  Not Collective

  Level: intermediate
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedRestoreArrayRead(Vec v, const PetscScalar* a[]);

/*@C
  VecCUDAManagedRestoreArrayWrite - Like `VecCUDAManagedRestoreArray()`, after `VecCUDAManagedGetArrayWrite()`

  Logically Collective

  Level: intermediate
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedRestoreArrayWrite(Vec v, PetscScalar* a[]);

/*@C
  VecCUDAManagedGetArrayAsync - Gets the local array for kernels on a stream, without making the host wait

  Logically Collective

  Input Parameters:
+ v      - a `VECCUDAMANAGED` vector
- stream - a `cudaStream_t`; work queued there from now on follows the work pending on `v`

  Output Parameter:
. a - the array, for that stream only

  Level: advanced

  Note:
  If the array was lent, operations on it stop waiting before they return. From then on reach it only through
  an accessor, or after `PetscCUDAManagedSynchronize()`. `VecCUDAManagedGetArray()` and its kin bring the waits back.

.seealso: `VecCUDAManagedRestoreArrayAsync()`, `VecCUDAManagedGetArray()`
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedGetArrayAsync(Vec v, PetscScalar* a[], struct CUstream_st* stream);

/*@C
  VecCUDAManagedGetArrayReadAsync - Like `VecCUDAManagedGetArrayAsync()`, for reading only

  Not Collective

  Level: advanced
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedGetArrayReadAsync(Vec v, const PetscScalar* a[], struct CUstream_st* stream);

/*@C
  VecCUDAManagedGetArrayWriteAsync - Like `VecCUDAManagedGetArrayAsync()`, for a caller who will set every entry

  Logically Collective

  Level: advanced
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedGetArrayWriteAsync(Vec v, PetscScalar* a[], struct CUstream_st* stream);

/*@C
  VecCUDAManagedRestoreArrayAsync - Ends the access begun by `VecCUDAManagedGetArrayAsync()`

  Logically Collective

  Input Parameters:
+ v      - the vector
. a      - the address of the pointer, which is set to `NULL`; may be `NULL`
- stream - a `cudaStream_t`; later uses of `v` follow the work queued there so far

  Level: advanced
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedRestoreArrayAsync(Vec v, PetscScalar* a[], struct CUstream_st* stream);

/*@C
  VecCUDAManagedRestoreArrayReadAsync - Like `VecCUDAManagedRestoreArrayAsync()`, after
  `VecCUDAManagedGetArrayReadAsync()`

  Not Collective

  Level: advanced
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedRestoreArrayReadAsync(Vec v, const PetscScalar* a[],
                                                                struct CUstream_st* stream);

/*@C
  VecCUDAManagedRestoreArrayWriteAsync - Like `VecCUDAManagedRestoreArrayAsync()`, after
  `VecCUDAManagedGetArrayWriteAsync()`

  Logically Collective

  Level: advanced
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedRestoreArrayWriteAsync(Vec v, PetscScalar* a[], struct CUstream_st* stream);

#endif
