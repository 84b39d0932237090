// A CUDA-aware MPI can fail on managed memory. These stand in front of MPI, so any test that hands it some fails.
#include "conformance/support/support.hpp"

#if !defined(PETSC_HAVE_MPIUNI)
namespace {

void refuse_managed(const char* function, const void* buffer, MPI_Count count) {
  using namespace conformance;
  if (count > 0 && existing_context() && sim() && sim()->is_managed(buffer))
    ADD_FAILURE() << function << " was given managed memory";
}

}  // namespace

// The parentheses keep PETSc's macros of the same names out.
extern "C" {
#define WATCH(function, parameters, arguments, ...)                            \
  int(MPI_##function) parameters {                                             \
    for (const void* buffer : std::initializer_list<const void*>{__VA_ARGS__}) \
      refuse_managed("MPI_" #function, buffer, count);                         \
    return PMPI_##function arguments;                                          \
  }
#define WATCH_REQUEST(function, Buffer)                                                                                \
  WATCH(function, (Buffer data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request* request), \
        (data, count, type, peer, tag, comm, request), data)

WATCH_REQUEST(Isend, const void*)
WATCH_REQUEST(Irecv, void*)
WATCH_REQUEST(Send_init, const void*)
WATCH_REQUEST(Recv_init, void*)
WATCH(Send, (const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm),
      (data, count, type, peer, tag, comm), data)
WATCH(Recv, (void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Status* status),
      (data, count, type, peer, tag, comm, status), data)
WATCH(Ibcast, (void* data, int count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Request* request),
      (data, count, type, root, comm, request), data)
WATCH(Igatherv,
      (const void* from, int count, MPI_Datatype type, void* to, const int* counts, const int* starts,
       MPI_Datatype to_type, int root, MPI_Comm comm, MPI_Request* request),
      (from, count, type, to, counts, starts, to_type, root, comm, request), from, to)
WATCH(Iallgatherv,
      (const void* from, int count, MPI_Datatype type, void* to, const int* counts, const int* starts,
       MPI_Datatype to_type, MPI_Comm comm, MPI_Request* request),
      (from, count, type, to, counts, starts, to_type, comm, request), from, to)
WATCH(Iscatterv,
      (const void* from, const int* counts, const int* starts, MPI_Datatype type, void* to, int count,
       MPI_Datatype to_type, int root, MPI_Comm comm, MPI_Request* request),
      (from, counts, starts, type, to, count, to_type, root, comm, request), from, to)
WATCH(Allreduce, (const void* from, void* to, int count, MPI_Datatype type, MPI_Op operation, MPI_Comm comm),
      (from, to, count, type, operation, comm), from, to)
}
#endif
