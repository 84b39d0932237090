#include "mat/storage/given_csr.hpp"

namespace cudamanaged {

std::shared_ptr<Buffer> given_device_values(Mat mat, const PetscScalar* values) {
  const auto* const given = attached<GivenCsr>(mat, GivenCsr::attached_as);
  const bool is_host_copy =
      given && given->both && given->both->address(Side::host) == static_cast<const void*>(values);
  return is_host_copy ? given->both : nullptr;
}

}  // namespace cudamanaged
