#pragma once

#include "backends/onednn/primitive.hpp"

namespace ulpgate::onednn {

void add_lnorm_bwd(Call& call);
void add_bnorm_bwd(Call& call);
void add_softmax_bwd(Call& call);
void add_eltwise_bwd(Call& call);

}  // namespace ulpgate::onednn
