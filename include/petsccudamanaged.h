/* The C interface of petsc-cudamanaged. It needs none of CUDA's headers. */
#ifndef PETSCCUDAMANAGED_H
#define PETSCCUDAMANAGED_H

#include <petscpc.h>

#define VECCUDAMANAGED "cudamanaged"
#define VECSEQCUDAMANAGED "seqcudamanaged"
#define VECMPICUDAMANAGED "mpicudamanaged"
#define MATAIJCUDAMANAGED "aijcudamanaged"
#define MATSEQAIJCUDAMANAGED "seqaijcudamanaged"
#define MATMPIAIJCUDAMANAGED "mpiaijcudamanaged"
#define MATBAIJCUDAMANAGED "baijcudamanaged"
#define MATSEQBAIJCUDAMANAGED "seqbaijcudamanaged"
#define MATMPIBAIJCUDAMANAGED "mpibaijcudamanaged"
#define MATDENSECUDAMANAGED "densecudamanaged"
#define MATSEQDENSECUDAMANAGED "seqdensecudamanaged"
#define MATMPIDENSECUDAMANAGED "mpidensecudamanaged"
#define MATSOLVERCUDAMANAGED "cudamanaged"
#define MATORDERINGMULTICOLOR "multicolor"
#define PCFUSEDAMG "fusedamg"
#define KSPFUSEDCG "fusedcg"
#define KSPFUSEDBCGS "fusedbcgs"
#define KSPFUSEDGMRES "fusedgmres"
#define KSPFUSEDFGMRES "fusedfgmres"
#define KSPFUSEDMINRES "fusedminres"
#define KSPFUSEDCHEBYSHEV "fusedchebyshev"

/* A `cudaStream_t` is a pointer to this. */
struct CUstream_st;

/*@C
  PetscCUDAManagedInitializePackage - Registers `VECCUDAMANAGED`, `MATAIJCUDAMANAGED` and the plugin's other types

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
  PetscCUDAManagedOrderStreams - Makes work queued on one stream from now on follow what another holds now

  Not Collective

  Input Parameters:
+ earlier - a `cudaStream_t`; `NULL` is the default stream, which the plugin uses
- later   - another

  Level: advanced

  Note:
  The host does not wait. With `later` as `NULL`, this hands the plugin any array that `earlier` is still writing.
@*/
PETSC_EXTERN PetscErrorCode PetscCUDAManagedOrderStreams(struct CUstream_st* earlier, struct CUstream_st* later);

/*@C
  PetscCUDAManagedGetDevice - Describes this rank's GPU, and chooses it if that has not been done

  Not Collective

  Output Parameters:
+ ordinal        - its number for `cudaSetDevice()`, or -1 on the host backend
. name           - its name
- platform_class - what it allows of managed memory, in the words of `-cudamanaged_view`

  Level: intermediate

  Note:
  Pass `NULL` for what you do not need. The strings last until `PetscFinalize()`.
@*/
PETSC_EXTERN PetscErrorCode PetscCUDAManagedGetDevice(PetscInt* ordinal, const char* name[],
                                                      const char* platform_class[]);

/*@C
  PetscCUDAManagedGetMemory - Tells which kind of memory this rank uses, and why

  Not Collective

  Output Parameters:
+ kind   - a value of `-cudamanaged_memory` other than `auto`
- reason - what was found, in the words of `-cudamanaged_view`

  Level: intermediate

  Note:
  Pass `NULL` for what you do not need. The strings last until `PetscFinalize()`.

.seealso: `PetscCUDAManagedGetDevice()`
@*/
PETSC_EXTERN PetscErrorCode PetscCUDAManagedGetMemory(const char* kind[], const char* reason[]);

/*@C
  PetscCUDAManagedGetPointerAccess - Tells who can reach an address

  Not Collective

  Input Parameter:
. pointer - any address

  Output Parameters:
+ host - whether host code can; may be `NULL`
- gpu  - whether a kernel can, which on the host backend is never; may be `NULL`

  Level: advanced
@*/
PETSC_EXTERN PetscErrorCode PetscCUDAManagedGetPointerAccess(const void* pointer, PetscBool* host, PetscBool* gpu);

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
  The array is never freed. A managed or pinned one is copied only where kernels would cross the bus for it, and then at
  most once each way in a call. Operations on ordinary memory run on the host.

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
  Before PETSc 3.25 the vector reports its type as `VECMPI`, which the `VecGhost` functions insist on.

.seealso: `VecCreateGhost()`, `VecGhostGetLocalForm()`, `VecGhostUpdateBegin()`
@*/
PETSC_EXTERN PetscErrorCode VecCreateGhostCUDAManaged(MPI_Comm comm, PetscInt n, PetscInt N, PetscInt nghost,
                                                      const PetscInt ghosts[], Vec* v);

/*@C
  VecCreateGhostCUDAManagedWithArray - Creates a ghosted `VECCUDAMANAGED` vector on the caller's array

  Collective

  Input Parameters:
+ comm   - the communicator
. n      - the local length, without ghosts
. N      - the global length, or `PETSC_DETERMINE`
. nghost - the number of ghosts on this rank
. ghosts - their global indices, in any order, in memory that the host can read
- array  - `n + nghost` entries, with the ghosts last, in any memory; or `NULL`, to place one later

  Output Parameter:
. v - the vector

  Level: intermediate

  Note:
  The array is treated as by `VecCreateCUDAManagedWithArray()`.

.seealso: `VecCreateGhostBlockCUDAManagedWithArray()`, `VecCreateGhostCUDAManaged()`, `VecCreateGhostWithArray()`
@*/
PETSC_EXTERN PetscErrorCode VecCreateGhostCUDAManagedWithArray(MPI_Comm comm, PetscInt n, PetscInt N, PetscInt nghost,
                                                               const PetscInt ghosts[], const PetscScalar array[],
                                                               Vec* v);

/*@C
  VecCreateGhostBlockCUDAManagedWithArray - Like `VecCreateGhostCUDAManagedWithArray()`, with whole blocks for ghosts

  Collective

  Input Parameters:
+ comm   - the communicator
. bs     - the block size
. n      - the local length, without ghosts; a multiple of `bs`
. N      - the global length, or `PETSC_DETERMINE`
. nghost - the number of ghost blocks on this rank
. ghosts - their global indices, counted in blocks
- array  - `n + bs * nghost` entries, with the ghosts last, in any memory; or `NULL`, to place one later

  Output Parameter:
. v - the vector

  Level: intermediate

.seealso: `VecCreateGhostCUDAManagedWithArray()`, `VecCreateGhostBlockWithArray()`
@*/
PETSC_EXTERN PetscErrorCode VecCreateGhostBlockCUDAManagedWithArray(MPI_Comm comm, PetscInt bs, PetscInt n, PetscInt N,
                                                                    PetscInt nghost, const PetscInt ghosts[],
                                                                    const PetscScalar array[], Vec* v);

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

/*@C
  MatCreateSeqAIJCUDAManagedWithArrays - Creates an assembled `MATSEQAIJCUDAMANAGED` matrix on the caller's values

  Collective

  Input Parameters:
+ comm - a communicator of one process
. m    - the number of rows
. n    - the number of columns
. i    - the start of each row, counting from 0, and then the number of entries; copied
. j    - the column of each entry, increasing within a row; copied
- a    - the values; borrowed, and never freed

  Output Parameter:
. A - the matrix

  Level: intermediate

  Notes:
  Each array may be in managed, pinned, device or ordinary memory. After writing to `a`, call
  `MatCUDAManagedMarkModified()`.

  PETSc needs values that the host can reach, so a device array gets a second copy. What PETSc changes there, as by
  `MatSetValues()`, reaches `a` at the matrix's next use.

.seealso: `MatCUDAManagedGetCSR()`, `MatCreateSeqAIJWithArrays()`
@*/
PETSC_EXTERN PetscErrorCode MatCreateSeqAIJCUDAManagedWithArrays(MPI_Comm comm, PetscInt m, PetscInt n,
                                                                 const PetscInt i[], const PetscInt j[],
                                                                 PetscScalar a[], Mat* A);

/*@C
  MatCreateDenseCUDAManagedWithArray - Creates a `MATDENSECUDAMANAGED` matrix on the caller's array

  Collective

  Input Parameters:
+ comm  - the communicator
. m     - the number of local rows
. M     - the number of all rows, or `PETSC_DETERMINE`
. N     - the number of columns
. lda   - the entries from the start of one local column to the next, or `PETSC_DECIDE` for `m`
- array - the local rows, column after column, in managed, pinned, device or ordinary memory

  Output Parameter:
. A - the matrix

  Level: intermediate

  Note:
  The array is treated as by `VecCreateCUDAManagedWithArray()`. After writing to it, call
`MatCUDAManagedMarkModified()`.

.seealso: `MatCreateDenseFromVecType()`, `MatDenseCUDAManagedCreateColumnVec()`, `MatDensePlaceArray()`
@*/
PETSC_EXTERN PetscErrorCode MatCreateDenseCUDAManagedWithArray(MPI_Comm comm, PetscInt m, PetscInt M, PetscInt N,
                                                               PetscInt lda, PetscScalar array[], Mat* A);

/*@C
  MatDenseCUDAManagedCreateColumnVec - Creates a vector that stands on one column of a dense matrix

  Collective

  Input Parameters:
+ A      - a `MATDENSECUDAMANAGED` matrix
- column - its number, from 0

  Output Parameter:
. v - the vector, which the caller destroys

  Level: intermediate

  Note:
  Nothing is copied. Unlike that of `MatDenseGetColumnVec()`, the vector needs no restore, and any number may exist at
  once. It keeps the matrix alive, and stays on the array that the matrix had at this call.

.seealso: `MatDenseGetColumnVec()`, `VecCUDAManagedGetArray()`, `KSPMatSolve()`
@*/
PETSC_EXTERN PetscErrorCode MatDenseCUDAManagedCreateColumnVec(Mat A, PetscInt column, Vec* v);

/*@C
  MatCUDAManagedMarkModified - Reports a write to the array of values that a matrix was created on

  Logically Collective

  Input Parameter:
. A - a `MATAIJCUDAMANAGED` or `MATDENSECUDAMANAGED` matrix

  Level: intermediate

.seealso: `MatCreateSeqAIJCUDAManagedWithArrays()`, `MatCreateDenseCUDAManagedWithArray()`
@*/
PETSC_EXTERN PetscErrorCode MatCUDAManagedMarkModified(Mat A);

/*@C
  MatCUDAManagedSetPreallocationCSR - Preallocates a matrix for `MatSetValuesCOO()`, from this rank's rows in CSR form

  Collective

  Input Parameters:
+ A - a `MATAIJCUDAMANAGED` matrix with its sizes set
. i - the start of each local row and the end of the last, from 0, in any memory
- j - the global column of each entry, in any memory

  Level: intermediate

  Note:
  A row's columns may be in any order, and may repeat. `MatSetValuesCOO()` then takes the values in the order of `j`,
  and adds those of a repeated column. After an error the matrix is as it was.

.seealso: `MatSetPreallocationCOO()`, `MatCreateSeqAIJCUDAManagedWithArrays()`
@*/
PETSC_EXTERN PetscErrorCode MatCUDAManagedSetPreallocationCSR(Mat A, const PetscInt i[], const PetscInt j[]);

/*E
  PetscCUDAManagedOrder - Where entry (i, j) of a dense array is

  Values:
+ `PETSC_CUDAMANAGED_COLUMN_MAJOR` - at `i + j * lda`, as in Fortran, `MATDENSE` and cuBLAS
- `PETSC_CUDAMANAGED_ROW_MAJOR`    - at `i * lda + j`, as in C

  Level: advanced
E*/
typedef enum { PETSC_CUDAMANAGED_COLUMN_MAJOR, PETSC_CUDAMANAGED_ROW_MAJOR } PetscCUDAManagedOrder;

/*@C
  MatCUDAManagedSetPreallocationCOOBlocked - Preallocates a matrix for `MatSetValuesCOO()`, from a list of whole blocks

  Collective

  Input Parameters:
+ A     - a `MATBAIJCUDAMANAGED` matrix with its sizes set
. bs    - the block size, which must be the matrix's if that has been set
. order - how the `bs * bs` values of each block will be laid out
. n     - the number of blocks that this rank lists
. i     - the global row of each, counted in blocks, in any memory
- j     - its global column, likewise

  Level: intermediate

  Note:
  `MatSetValuesCOO()` then takes `n * bs * bs` values, block after block. As with `MatSetPreallocationCOO()`, blocks may
  repeat or belong to other ranks, and one with a negative index is left out. After an error the matrix is as it was.

.seealso: `MatSetPreallocationCOO()`, `MatSetValuesBlocked()`, `PetscCUDAManagedOrder`
@*/
PETSC_EXTERN PetscErrorCode MatCUDAManagedSetPreallocationCOOBlocked(Mat A, PetscInt bs, PetscCUDAManagedOrder order,
                                                                     PetscCount n, const PetscInt i[],
                                                                     const PetscInt j[]);

/*@
  MatCUDAManagedGetCOOCount - Gives the number of values that `MatSetValuesCOO()` will read on this rank

  Not Collective

  Input Parameter:
. A - a matrix that was `MATAIJCUDAMANAGED` or `MATBAIJCUDAMANAGED` when `MatSetPreallocationCOO()` was called

  Output Parameter:
. count - the number

  Level: advanced
@*/
PETSC_EXTERN PetscErrorCode MatCUDAManagedGetCOOCount(Mat A, PetscCount* count);

/*@C
  VecCUDAManagedGetCOOCount - Like `MatCUDAManagedGetCOOCount()`, for `VecSetValuesCOO()`

  Not Collective

  Level: advanced
@*/
PETSC_EXTERN PetscErrorCode VecCUDAManagedGetCOOCount(Vec v, PetscCount* count);

/*E
  MatCUDAManagedBlock - A part of this rank's rows, as from `MatMPIAIJGetSeqAIJ()`

  Values:
+ `MAT_CUDAMANAGED_DIAGONAL`     - the columns that this rank owns, counted from its first; all of a sequential matrix
- `MAT_CUDAMANAGED_OFF_DIAGONAL` - the others, counted through the column map of `MatMPIAIJGetSeqAIJ()`

  Level: intermediate
E*/
typedef enum { MAT_CUDAMANAGED_DIAGONAL, MAT_CUDAMANAGED_OFF_DIAGONAL } MatCUDAManagedBlock;

/*@C
  MatCUDAManagedGetCSR - Gets a matrix's arrays, for host code and kernels to use at once

  Logically Collective

  Input Parameters:
+ A     - an assembled `MATAIJCUDAMANAGED` matrix
- block - which part

  Output Parameters:
+ nz - the number of entries
. i  - the start of each local row, counting from 0, and then `nz`
. j  - the column of each entry
- a  - the values, to read and write

  Level: intermediate

  Notes:
  Pass `NULL` for what you do not need: `i` and `j` are copies, made at the first request and kept. A sequential
  matrix's off-diagonal block has no entries and `NULL` arrays.

  The arrays are for kernels only with `-cudamanaged_memory device`, as are values that the matrix has in the caller's
  ordinary or device memory. Other use of the values is an error until `MatCUDAManagedRestoreCSR()`.

.seealso: `MatCUDAManagedGetCSRRead()`, `MatCUDAManagedBlock`
@*/
PETSC_EXTERN PetscErrorCode MatCUDAManagedGetCSR(Mat A, MatCUDAManagedBlock block, PetscInt* nz, const PetscInt* i[],
                                                 const PetscInt* j[], PetscScalar* a[]);

/*@C
  MatCUDAManagedGetCSRRead - Like `MatCUDAManagedGetCSR()`, for reading only

  Not Collective

  Level: intermediate

  Note:
  The matrix may be read meanwhile, but not changed.
@*/
PETSC_EXTERN PetscErrorCode MatCUDAManagedGetCSRRead(Mat A, MatCUDAManagedBlock block, PetscInt* nz,
                                                     const PetscInt* i[], const PetscInt* j[], const PetscScalar* a[]);

/*@C
  MatCUDAManagedRestoreCSR - Ends the access begun by `MatCUDAManagedGetCSR()`; solvers then see the new values

  Logically Collective

  Level: intermediate

  Note:
  It waits for kernels on the default stream. For another stream, call `PetscCUDAManagedOrderStreams()` first.
@*/
PETSC_EXTERN PetscErrorCode MatCUDAManagedRestoreCSR(Mat A, MatCUDAManagedBlock block);

/*@C
  MatCUDAManagedRestoreCSRRead - Like `MatCUDAManagedRestoreCSR()`, after `MatCUDAManagedGetCSRRead()`

  Not Collective

  Level: intermediate
@*/
PETSC_EXTERN PetscErrorCode MatCUDAManagedRestoreCSRRead(Mat A, MatCUDAManagedBlock block);

/*S
  PetscCUDAManagedCompressor - A plan for turning dense arrays of one size into CSR on a stream, with no hidden wait

  Level: advanced

.seealso: `PetscCUDAManagedCompressorCreate()`, `PetscCUDAManagedCompressorRun()`
S*/
typedef struct _n_PetscCUDAManagedCompressor* PetscCUDAManagedCompressor; /* NOLINT(bugprone-reserved-identifier) */

/*@C
  PetscCUDAManagedCompressorCreate - Makes a plan, with all the memory and kernels that its runs will need

  Not Collective

  Input Parameters:
+ m        - the number of rows
. n        - the number of columns
- capacity - the most entries that a result may have

  Output Parameter:
. plan - the plan, whose result is an empty matrix until its first run

  Level: advanced

  Note:
  A plan holds one result, so use one plan for each buffer in flight.
@*/
PETSC_EXTERN PetscErrorCode PetscCUDAManagedCompressorCreate(PetscInt m, PetscInt n, PetscInt capacity,
                                                             PetscCUDAManagedCompressor* plan);

/*@C
  PetscCUDAManagedCompressorRun - Queues the compression of a dense array

  Not Collective

  Input Parameters:
+ plan      - the plan
. dense     - the array, in device, managed or pinned memory
. order     - its layout
. lda       - its leading dimension
. tolerance - entries of this magnitude or less are dropped; NaN is kept
- stream    - a `cudaStream_t`, which may be capturing a graph

  Level: advanced

  Note:
  It allocates nothing, waits for nothing and uses no other stream.

.seealso: `PetscCUDAManagedCompressorGetArrays()`, `PetscCUDAManagedCompressorCreateMat()`
@*/
PETSC_EXTERN PetscErrorCode PetscCUDAManagedCompressorRun(PetscCUDAManagedCompressor plan, const PetscScalar dense[],
                                                          PetscCUDAManagedOrder order, PetscInt lda,
                                                          PetscReal tolerance, struct CUstream_st* stream);

/*@C
  PetscCUDAManagedCompressorGetArrays - Gives the device addresses at which every run leaves its result

  Not Collective

  Input Parameter:
. plan - the plan

  Output Parameters:
+ count - the number of entries to keep, or 2^31 - 1 if that is less
. i     - the start of each row
. j     - the column of each entry
- a     - the values

  Level: advanced

  Note:
  A count above the capacity reports an overflow: only the first `capacity` entries were then written. Pass `NULL` for
  what you do not need.
@*/
PETSC_EXTERN PetscErrorCode PetscCUDAManagedCompressorGetArrays(PetscCUDAManagedCompressor plan,
                                                                const PetscInt* count[], const PetscInt* i[],
                                                                const PetscInt* j[], const PetscScalar* a[]);

/*@C
  PetscCUDAManagedCompressorCreateMat - Copies the latest result into a new `MATSEQAIJCUDAMANAGED` matrix

  Not Collective

  Input Parameters:
+ plan   - the plan
- stream - the stream of the run, which is the only one waited for

  Output Parameter:
. A - the matrix, on `PETSC_COMM_SELF`

  Level: advanced

  Note:
  An overflow is an error that gives the count. Later operations on the matrix use the default stream.
@*/
PETSC_EXTERN PetscErrorCode PetscCUDAManagedCompressorCreateMat(PetscCUDAManagedCompressor plan,
                                                                struct CUstream_st* stream, Mat* A);

/*@C
  PetscCUDAManagedCompressorDestroy - Waits for the GPU, and frees a plan

  Not Collective

  Input Parameter:
. plan - the address of the plan, which is set to `NULL`

  Level: advanced
@*/
PETSC_EXTERN PetscErrorCode PetscCUDAManagedCompressorDestroy(PetscCUDAManagedCompressor* plan);

/*E
  PCFusedAMGRebuild - When new values of a matrix with the same pattern get a whole new hierarchy

  Values:
+ `PC_FUSEDAMG_REBUILD_NEVER`  - the aggregates and all patterns are kept, and only values are computed
. `PC_FUSEDAMG_REBUILD_ALWAYS` - at every set-up
. `PC_FUSEDAMG_REBUILD_SLOWER` - as `PC_FUSEDAMG_REBUILD_STALE`, and also once a solve has taken many more iterations
                                than the first since the latest build
- `PC_FUSEDAMG_REBUILD_STALE`  - when the strong entries are no longer those that the aggregates follow. The default

  Level: intermediate
E*/
typedef enum {
  PC_FUSEDAMG_REBUILD_NEVER,
  PC_FUSEDAMG_REBUILD_ALWAYS,
  PC_FUSEDAMG_REBUILD_SLOWER,
  PC_FUSEDAMG_REBUILD_STALE
} PCFusedAMGRebuild;

/*@C
  PCFusedAMGSetThreshold - Sets which entries tie rows into one aggregate

  Logically Collective

  Input Parameters:
+ pc        - a `PCFUSEDAMG` preconditioner
- threshold - the least share of a row's strongest entry, from 0 to 1

  Options Database Key:
. -pc_fusedamg_threshold <0.25> - the threshold

  Level: intermediate

  Note:
  Coarse levels use 0.7 times as much.
@*/
PETSC_EXTERN PetscErrorCode PCFusedAMGSetThreshold(PC pc, PetscReal threshold);

/*@C
  PCFusedAMGSetDegree - Sets the degree of the Chebyshev smoother

  Logically Collective

  Input Parameters:
+ pc     - a `PCFUSEDAMG` preconditioner
- degree - from 1 to 8

  Options Database Key:
. -pc_fusedamg_degree <2> - the degree

  Level: intermediate
@*/
PETSC_EXTERN PetscErrorCode PCFusedAMGSetDegree(PC pc, PetscInt degree);

/*@C
  PCFusedAMGSetFullPrecision - Keeps the cycle's matrices in PETSc's precision, not in single

  Logically Collective

  Input Parameters:
+ pc   - a `PCFUSEDAMG` preconditioner
- full - whether to do so

  Options Database Key:
. -pc_fusedamg_full_precision <false> - whether to do so

  Level: intermediate
@*/
PETSC_EXTERN PetscErrorCode PCFusedAMGSetFullPrecision(PC pc, PetscBool full);

/*@C
  PCFusedAMGSetRebuild - Sets when new values get a whole new hierarchy

  Logically Collective

  Input Parameters:
+ pc     - a `PCFUSEDAMG` preconditioner
. when   - the rule
- growth - the factor in iterations that counts as slower, at least 1, or `PETSC_CURRENT`

  Options Database Keys:
+ -pc_fusedamg_rebuild <stale,never,always,slower> - the rule
- -pc_fusedamg_rebuild_growth <1.5>                - the factor

  Level: intermediate
@*/
PETSC_EXTERN PetscErrorCode PCFusedAMGSetRebuild(PC pc, PCFusedAMGRebuild when, PetscReal growth);

/*@C
  PCFusedAMGGetHierarchy - Gets the shape of a hierarchy that is set up

  Not Collective

  Input Parameter:
. pc - a `PCFUSEDAMG` preconditioner

  Output Parameters:
+ levels              - their number
. grid_complexity     - the rows of all levels, over the matrix's
- operator_complexity - the nonzeros of all levels, over the matrix's

  Level: intermediate

  Note:
  Pass `NULL` for what you do not need.
@*/
PETSC_EXTERN PetscErrorCode PCFusedAMGGetHierarchy(PC pc, PetscInt* levels, PetscReal* grid_complexity,
                                                   PetscReal* operator_complexity);

#endif
