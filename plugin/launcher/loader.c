/* PETSc opens a plugin with RTLD_GLOBAL, which makes the plugin's dependencies global too. Where PETSc itself was
   loaded privately, as by Python, other libraries would then bind to PETSc's METIS or BLAS in place of their own. So
   PETSc opens this library, which depends on nothing, and this opens the plugin privately. */
#include <dlfcn.h>
#include <stdio.h>

int PetscDLLibraryRegister_petsccudamanagedloader(void) {
  const int cannot_open_file = 65; /* PETSC_ERR_FILE_OPEN */
  void* const plugin = dlopen("$ORIGIN/" CUDAMANAGED_PLUGIN_FILE, RTLD_NOW | RTLD_LOCAL);
  void* const start = plugin ? dlsym(plugin, "PetscDLLibraryRegister_petsccudamanaged") : NULL;
  if (start) return ((int (*)(void))start)();
  fprintf(stderr, "cudamanaged: the plugin could not be loaded: %s\n", dlerror());
  return cannot_open_file;
}
