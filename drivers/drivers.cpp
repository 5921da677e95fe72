#include <array>

#include "drivers/driver.hpp"

namespace ulpgate {

const Driver& matmul_driver();
const Driver& reduce_driver();
const Driver& lnorm_driver();
const Driver& bnorm_driver();
const Driver& gnorm_driver();
const Driver& reshape_transpose_driver();
const Driver& graph_driver();
const Driver& eltwise_driver();
const Driver& binary_driver();
const Driver& softmax_driver();
const Driver& reorder_driver();

const std::vector<const Driver*>& all_drivers() {
  static const std::vector<const Driver*> drivers{
      &matmul_driver(),  &reduce_driver(),  &lnorm_driver(),
      &bnorm_driver(),   &gnorm_driver(),   &reshape_transpose_driver(),
      &graph_driver(),   &eltwise_driver(), &binary_driver(),
      &softmax_driver(), &reorder_driver(),
  };
  return drivers;
}

const Driver* find_driver(std::string_view name) {
  static const std::array<Driver, 15> benchdnn_only{{{"brgemm"},
                                                     {"concat"},
                                                     {"conv"},
                                                     {"deconv"},
                                                     {"ip"},
                                                     {"lrn"},
                                                     {"pool"},
                                                     {"prelu"},
                                                     {"resampling"},
                                                     {"rnn"},
                                                     {"sdpa"},
                                                     {"self"},
                                                     {"shuffle"},
                                                     {"sum"},
                                                     {"zeropad"}}};
  for (const Driver* driver : all_drivers()) {
    if (driver->name == name || (!name.empty() && driver->alias == name)) return driver;
  }
  for (const Driver& driver : benchdnn_only) {
    if (driver.name == name) return &driver;
  }
  return nullptr;
}

}  // namespace ulpgate
