#pragma once

#include "backends/model/call.hpp"

// One kernel for each op of docs/ops.md.
namespace ulpgate::model {

using Kernel = void (*)(const Call& call);

void matmul(const Call& call);
// A matmul and the nodes that dequantize its operands. Their inputs come as src_scale and so on.
void scaled_matmul(const Call& call);
void reduce(const Call& call);
void lnorm(const Call& call);
void bnorm(const Call& call);
void gnorm(const Call& call);
void softmax(const Call& call);
void eltwise(const Call& call);
void lnorm_bwd(const Call& call);
void bnorm_bwd(const Call& call);
void softmax_bwd(const Call& call);
void eltwise_bwd(const Call& call);
void binary(const Call& call);
void select(const Call& call);
void accumulate(const Call& call);
void quantize(const Call& call);
void dequantize(const Call& call);
void reorder(const Call& call);
void transpose(const Call& call);
void broadcast(const Call& call);
void concat(const Call& call);
void gen_index(const Call& call);

// A kernel is handed views, which hide layouts, so a reshape is a copy in row-major order too.
inline constexpr std::pair<std::string_view, Kernel> kernels[] = {
    {"matmul", matmul},
    {"reduce", reduce},
    {"lnorm", lnorm},
    {"bnorm", bnorm},
    {"gnorm", gnorm},
    {"softmax", softmax},
    {"eltwise", eltwise},
    {"lnorm_bwd", lnorm_bwd},
    {"bnorm_bwd", bnorm_bwd},
    {"softmax_bwd", softmax_bwd},
    {"eltwise_bwd", eltwise_bwd},
    {"binary", binary},
    {"select", select},
    {"accumulate", accumulate},
    {"reorder", reorder},
    {"reshape", reorder},
    {"transpose", transpose},
    {"broadcast", broadcast},
    {"concat", concat},
    {"gen_index", gen_index},
    {"quantize", quantize},
    {"dequantize", dequantize},
};

}  // namespace ulpgate::model
