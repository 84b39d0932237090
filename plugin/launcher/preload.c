/* A PETSc that is built with CUDA counts the GPUs as it starts, before it loads a plugin. That starts the driver on
   every rank, which takes over half a second for 16 of them, though most will never use it. So where there is plainly
   one GPU, this library gives PETSc that answer. Every other call goes on to CUDA. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): glibc's switch */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int has_plainly_one_gpu(void) {
  const char* const listed = getenv("CUDA_VISIBLE_DEVICES");
  int files = 0;
  for (int gpu = 0; gpu < 32; ++gpu) {
    char file[sizeof(CUDAMANAGED_DEVICE_FILES) + 2];
    snprintf(file, sizeof(file), "%s%d", CUDAMANAGED_DEVICE_FILES, gpu); /* NOLINT(clang-analyzer-security.*) */
    files += access(file, R_OK | W_OK) == 0;
  }
  if (!listed) return files == 1;
  if (strncmp(listed, "GPU-", 4) == 0) return files > 0 && !strchr(listed, ',');
  return listed[0] >= '0' && listed[0] - '0' < files && listed[1] == 0;
}

static int note_runtime(struct dl_phdr_info* library, size_t size, void* path) {
  (void)size;
  if (!strstr(library->dlpi_name, "/libcudart")) return 0;
  *(const char**)path = library->dlpi_name;
  return 1;
}

int cudaGetDeviceCount(int* count) {
  static int has_answered = 0;
  Dl_info caller;
  if (!has_answered && dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "/libpetsc.")) {
    has_answered = 1;
    if (has_plainly_one_gpu()) {
      *count = 1;
      return 0;
    }
  }
  /* Python loads CUDA where only a handle finds its symbols. */
  const char* path = NULL;
  void* real = dlsym(RTLD_NEXT, __func__);
  if (!real && dl_iterate_phdr(note_runtime, (void*)&path))
    real = dlsym(dlopen(path, RTLD_LAZY | RTLD_NOLOAD), __func__);
  const int symbol_not_found = 302; /* cudaErrorSharedObjectSymbolNotFound */
  return real ? ((int (*)(int*))real)(count) : symbol_not_found;
}
