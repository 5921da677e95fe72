#pragma once

#include "backends/model/specimen.hpp"

// The zoo's backward passes.
namespace ulpgate::model {

// clang-format off
inline constexpr Specimen gradient_zoo[] = {
    {"gradient-serial", "order=serial:acc-rounding=truncate", Kind::correct, "gradients", "",
     "The gradients' sums are serial, and truncate"},
    {"gradient-prescaled", "mean=prescale:norm=rsqrt:div=reciprocal", Kind::correct, "gradients", "",
     "A norm's gradient scales each term by 1/n and 1/sqrt(var + eps) before adding it"},
    {"gradient-uncentred", "norm=affine", Kind::correct, "gradients", "",
     "A norm's gradient sums dy * src and dy * mean apart, and is a * dy + b * src + c"},
    {"gradient-multiplies-by-mask", planted, Kind::correct, "masked-gradient", "",
     "The fused relu's mask is a factor, so a closed NaN stays"},
    {"softmax-gradient-expanded", planted, Kind::correct, "softmax-bwd", "",
     "y * dy - y * sum, with no bracket"},

    {"gradient-acc-bf16", "acc=bf16", Kind::narrow, "lnorm-bwd bnorm-bwd softmax-bwd", "--dt=f32,bf16",
     "A gradient's sums accumulate in bf16", "narrow-accumulator inexact-sum"},
    {"gradient-acc-21-bits", "acc=21", Kind::narrow, "lnorm-bwd bnorm-bwd softmax-bwd", "--dt=f32,bf16",
     "A gradient's accumulator is three bits short", "narrow-accumulator narrow-intermediate inexact-sum"},
    {"unshifted-acc-21-bits", "acc=21", Kind::narrow, "lnorm-bwd-data bnorm-bwd-data", "--dt=f32,bf16",
     "The same where no diff_shift shows a sum", "narrow-accumulator"},
    {"gradient-keeps-xhat-in-bf16", planted, Kind::narrow, "lnorm-bwd bnorm-bwd", "--dt=f32,bf16",
     "The normalised value is rounded to bf16 on its way into the gradient", "narrow-intermediate"},
    {"softmax-gradient-sum-in-bf16", planted, Kind::narrow, "softmax-bwd", "--dt=f32,bf16",
     "sum(y * dy) is rounded to bf16", "narrow-intermediate"},
    {"tanh-gradient-from-bf16", planted, Kind::narrow, "eltwise-bwd", "--alg=tanh --dt=f32,bf16",
     "1 - y^2, with y rounded to bf16", "narrow-intermediate"},

    {"logistic-gradient-overflows", planted, Kind::overflow, "eltwise-bwd", "--alg=logistic",
     "exp(-x) / (1 + exp(-x))^2, which is NaN below -88.7", "overflow"},

    {"gradient-lacks-mean-term", planted, Kind::formula, "lnorm-bwd bnorm-bwd", "--dt=f32,bf16",
     "No gradient flows through the mean", "missing-term"},
    {"gradient-lacks-variance-term", planted, Kind::formula, "lnorm-bwd bnorm-bwd", "--dt=f32,bf16",
     "No gradient flows through the variance", "missing-term input-ignored"},
    {"gradient-over-n-minus-1", planted, Kind::formula, "lnorm-bwd bnorm-bwd", "",
     "The gradient's sums are divided by n - 1", "n-minus-1"},
    {"gradient-sums-skip-scale", planted, Kind::formula, "lnorm-bwd", "",
     "The scale multiplies the sums, though it differs along the row", "input-ignored"},
    {"gradient-sums-skip-mask", planted, Kind::formula, "bnorm-bwd", "--flags=CHR",
     "What the fused relu closed still joins the sums", "input-ignored"},
    {"global-statistics-differentiated", planted, Kind::formula, "lnorm-bwd bnorm-bwd", "--flags=G",
     "A gradient flows through statistics that were constants", "attribute-ignored"},
    {"rms-gradient-centres", planted, Kind::formula, "lnorm-bwd", "--flags=M",
     "An RMS norm's gradient has its mean subtracted", "attribute-ignored"},
    {"diff-scale-not-normalised", planted, Kind::formula, "lnorm-bwd bnorm-bwd", "",
     "diff_scale lacks the factor 1/sqrt(var + eps)", "missing-term"},
    {"softmax-gradient-diagonal", planted, Kind::formula, "softmax-bwd", "--alg=softmax,logsoftmax",
     "Only the diagonal of the Jacobian is applied", "missing-term"},
    {"logsoftmax-gradient-lacks-exp", planted, Kind::formula, "softmax-bwd", "--alg=logsoftmax",
     "dy - y * sum(dy), where y is a logarithm", "missing-term"},
    {"gelu-gradients-swapped", planted, Kind::formula, "eltwise-bwd", "--alg=gelu_erf,gelu_tanh",
     "Each gelu has the other's gradient", "other-function"},
    {"relu-gradient-open-at-zero", planted, Kind::formula, "eltwise-bwd", "--alg=relu,relu_dst",
     "The slope of relu at 0 is 1", "kink attribute-ignored"},
    {"result-taken-for-argument", planted, Kind::formula, "eltwise-bwd", "--alg=tanh_dst,exp_dst",
     "The forward pass's result goes into the formula for its input", "other-function"},
};
// clang-format on

}  // namespace ulpgate::model
