#pragma once

#include <array>
#include <string_view>

// The problems on which the zoo's faults must be caught. No size is a multiple of a vector, so that
// each has a tail.
namespace ulpgate::model {

struct Family {
  std::string_view name;
  std::string_view options;
  // Small, odd and larger, or fewer. The first may be empty, for the shapes in the graph's file.
  std::array<std::string_view, 3> sizes;
  std::string_view graph_file = "";  // For --case
  bool is_costly = false;            // It needs gigabytes, or seconds for each fill
};

constexpr std::array<std::string_view, 3> matmul_sizes{"3x12:12x6", "13x131:131x37",
                                                       "66x2052:2052x70"};
constexpr std::array<std::string_view, 3> grouped_sizes{"3x96:96x6", "13x160:160x37",
                                                        "66x2080:2080x70"};
constexpr std::array<std::string_view, 3> reduce_sizes{"3x12:3x1", "13x131:13x1", "67x2052:67x1"};
constexpr std::array<std::string_view, 3> row_sizes{"3x12", "13x131", "67x2052"};
constexpr std::array<std::string_view, 3> channel_sizes{"mb2ic3ih2iw3", "mb3ic13ih7iw7",
                                                        "mb4ic18ih19iw27"};
constexpr std::array<std::string_view, 3> pair_sizes{"3x12:3x12", "13x131:13x131",
                                                     "67x2052:67x2052"};

inline constexpr Family families[] = {
    {"matmul", "--matmul", matmul_sizes},
    {"gated", "--matmul --attr-post-ops=swish:1+mul:f16", matmul_sizes},
    {"batched-matmul", "--matmul", {"2x3x12:2x12x6", "3x13x131:3x131x37", "8x33x516:8x516x35"}},
    // A buffer of these sizes that ends on a page starts on 16 bytes.
    {"even-matmul", "--matmul", {"4x16:16x8", "16x128:128x32"}},
    {"strided-matmul", "--matmul --strides=::80x1", matmul_sizes},
    // Sums of 8-bit products leave f32's integers only past 518 terms.
    {"deep-matmul", "--matmul", {"3x4100:4100x6", "13x8191:8191x37", "34x16388:16388x38"}},
    {"int8-matmul",
     "--matmul --dt=u8:s8:f32 --attr-scales=src:common:0.25+wei:per_oc "
     "--attr-zero-points=src:common:3",
     matmul_sizes},
    {"weights-only",
     "--matmul --dt=f16:u4:f16 --attr-fpmath=f16:true --attr-scales=wei:per_ocic:f16:32x1 "
     "--attr-zero-points=wei:per_ocic:u8:32x1",
     grouped_sizes},
    {"mx-matmul",
     "--matmul --dt=f8_e4m3:f8_e4m3:f32 "
     "--attr-scales=src:per_tensor:e8m0:1x32+wei:per_tensor:e8m0:32x1",
     grouped_sizes},
    {"scaled-matmul", "--matmul --attr-scales=src:common:0.3+wei:common:1.7", matmul_sizes},
    {"quantize", "--reorder --sdt=f32 --attr-scales=dst:per_dim_1", row_sizes},
    {"dequantize",
     "--reorder --sdt=u8 --ddt=f32 --attr-scales=src:per_dim_1 --attr-zero-points=src:common:3",
     row_sizes},
    {"reduce", "--reduce", reduce_sizes},
    {"sum", "--reduce --alg=sum", reduce_sizes},
    {"mean", "--reduce --alg=mean", reduce_sizes},
    {"long-mean", "--reduce --alg=mean", {"1x1048576:1x1", "1x2000003:1x1", "1x4194304:1x1"}},
    // Sums of bytes leave s16 only past 258 terms, and come back only past twice that.
    {"int8-reduce", "--reduce", {"3x601:3x1", "13x1403:13x1", "5x20003:5x1"}},
    // Only a division by a power of two is exact.
    {"int8-mean", "--reduce --alg=mean", {"3x4:3x1", "13x128:13x1", "67x2048:67x1"}},
    {"wide-sum", "--reduce --alg=sum", {"2x32770:2x1", "521x131:521x1", "67x2052:67x1"}},
    {"lnorm", "--lnorm", row_sizes},
    {"long-lnorm", "--lnorm", {"1x131072"}},
    {"lnorm-3d", "--lnorm", {"2x3x12", "5x7x131", "4x17x2052"}},
    {"bnorm", "--bnorm", channel_sizes},
    {"long-bnorm", "--bnorm", {"mb16ic1ih256iw256"}},
    {"gnorm", "--gnorm", {"g2mb2ic4ih2iw3", "g3mb3ic9ih7iw7", "g2mb4ic8ih19iw27"}},
    {"softmax", "--softmax", row_sizes},
    {"long-softmax", "--softmax", {"3x37", "13x131", "67x2052"}},
    {"vocabulary-softmax", "--softmax", {"1x131072"}},
    {"eltwise", "--eltwise", row_sizes},
    {"lnorm-bwd", "--lnorm --dir=BWD_DW --flags=CH", row_sizes},
    {"bnorm-bwd", "--bnorm --dir=BWD_DW --flags=CH", channel_sizes},
    {"lnorm-bwd-data", "--lnorm --dir=BWD_D", {"3x21", "13x131", "67x2052"}},
    {"bnorm-bwd-data", "--bnorm --dir=BWD_D", {"mb2ic3ih3iw5", "mb3ic13ih7iw7", "mb4ic18ih19iw27"}},
    {"softmax-bwd", "--softmax --dir=BWD_D", row_sizes},
    {"eltwise-bwd", "--eltwise --dir=BWD_D", row_sizes},
    {"wide-eltwise", "--eltwise --alg=abs", {"65540", "521x131", "67x2052"}},
    {"binary", "--binary", pair_sizes},
    {"div", "--binary --alg=div", pair_sizes},
    {"reorder", "--reorder", row_sizes},
    {"huge-reorder", "--reorder --sdt=s8 --ddt=s8", {"2147483700"}, "", /*is_costly=*/true},
    {"heads",
     "--reshape-transpose --perm=0x2x1x3",
     {"--shape=1x8x2x6 1x1x8x12", "--shape=1x37x3x11 1x1x37x33",
      "--shape=1x256x4x120 1x1x256x480"}},
    {"rotate", "--reshape-transpose --perm=1x2x0", {"2x2x2", "3x5x7", "33x33x33"}},
    {"broadcast",
     "--graph",
     {"", "--in-shapes=src:13x1 --op-attrs=dst:shape:13x131",
      "--in-shapes=src:67x1 --op-attrs=dst:shape:67x2052"},
     "cases/zoo/broadcast.json"},
    {"concat",
     "--graph",
     {"", "--in-shapes=left:13x37+right:13x131", "--in-shapes=left:67x2052+right:67x3"},
     "cases/zoo/concat.json"},
    {"gen-index",
     "--graph",
     {"", "--in-shapes=src:13x131", "--in-shapes=src:67x2052"},
     "cases/zoo/gen_index.json"},

    // For the fused kernels. Where a sum has a model's length, the other extents are small.
    {"causal", "--graph", {""}, "cases/zoo/causal.json"},
    {"long-causal",
     "--graph",
     {"--in-shapes=q:1x131x20+k:1x20x131+v:1x131x20"},
     "cases/zoo/causal.json"},
    {"gqa", "--graph", {""}, "cases/zoo/grouped_query.json"},
    {"decode", "--graph", {""}, "cases/zoo/decode.json"},
    {"decode-4k",
     "--graph",
     {"--in-shapes=q:16x1x4+k:1x4x4099+v:1x4099x16"},
     "cases/zoo/decode.json"},
    {"decode-128k",
     "--graph",
     {"--in-shapes=q:4x1x8+k:1x8x131072+v:1x131072x8"},
     "cases/zoo/decode.json",
     /*is_costly=*/true},
    {"mlp", "--graph", {""}, "cases/zoo/mlp.json"},
    {"geglu", "--graph --op-attrs=act:alg:gelu_erf", {""}, "cases/zoo/mlp.json"},
    {"deep-mlp",
     "--graph",
     {"--in-shapes=x:4x4100+w_gate:4100x6+w_up:4100x6+w_down:6x64"},
     "cases/zoo/mlp.json"},
    {"wide-mlp",
     "--graph",
     {"--in-shapes=x:16x4+w_gate:4x4100+w_up:4x4100+w_down:4100x16"},
     "cases/zoo/mlp.json"},
    {"add-rms",
     "--graph",
     {"", "--in-shapes=x:3x4100+residual:3x4100+gain:4100"},
     "cases/zoo/residual_rms_norm.json"},
    {"even-add-rms",
     "--graph",
     {"--in-shapes=x:4x128+residual:4x128+gain:128"},
     "cases/zoo/residual_rms_norm.json"},
    {"add-rms-128k",
     "--graph",
     {"--in-shapes=x:1x131072+residual:1x131072+gain:131072"},
     "cases/zoo/residual_rms_norm.json"},
    {"add-lnorm",
     "--graph",
     {"", "--in-shapes=x:3x4100+residual:3x4100+gain:4100+bias:4100"},
     "cases/zoo/residual_layer_norm.json"},
    {"loss", "--graph", {""}, "cases/zoo/loss.json"},
    {"loss-4k", "--graph", {"--in-shapes=logits:16x4100+labels:16x1"}, "cases/zoo/loss.json"},
    {"loss-128k", "--graph", {""}, "cases/zoo/long_loss.json", /*is_costly=*/true},
    {"decoder", "--graph", {"--in-shapes=x:45x64"}, "cases/decoder_block_small.json"},
};

// The problems that a correct kernel must pass are drawn at random, as `ulpgate hunt` draws them.
struct RandomFamily {
  std::string_view name;
  std::string_view drivers;  // With the options that stay fixed
};

inline constexpr RandomFamily random_families[] = {
    {"sums", "--matmul --reduce --lnorm --bnorm --softmax"},
    {"all",
     "--matmul --reduce --lnorm --bnorm --softmax --eltwise --binary --reorder "
     "--reshape-transpose"},
    {"quantized",
     "--matmul --dt=u8:s8:f32 --attr-scales=src:common:0.3+wei:per_oc "
     "--attr-zero-points=src:common:100+wei:common:-3 "
     "--matmul --dt=s8:s8:u8 --attr-scales=wei:per_oc+dst:common:7 --attr-zero-points=dst:common:5 "
     "--matmul --dt=bf16:u4:bf16 --attr-scales=wei:per_oc:bf16 --attr-zero-points=wei:per_oc:u8 "
     "--reorder --sdt=f32 --ddt=s8 --attr-scales=dst:per_dim_0 --attr-zero-points=dst:common:3 "
     "--matmul --reorder"},
    {"fp8",
     "--matmul --dt=f8_e4m3 --matmul --dt=f8_e5m2 --reorder --ddt=f8_e4m3 --reorder --ddt=f8_e5m2"},
    {"fp8-matmul", "--matmul --dt=f8_e4m3:f8_e4m3:f32 --matmul --dt=f8_e5m2:f8_e4m3:bf16"},
    {"matmul", "--matmul"},
    {"reduce", "--reduce"},
    {"mean", "--reduce --alg=mean"},
    {"lnorm", "--lnorm"},
    {"bnorm", "--bnorm"},
    {"gnorm", "--gnorm"},
    {"softmax", "--softmax"},
    {"eltwise", "--eltwise"},
    {"gradients", "--lnorm --dir=BWD_DW --attr-post-ops= --bnorm --dir=BWD_DW --attr-post-ops="},
    {"masked-gradient", "--bnorm --dir=BWD_DW --flags=CHR --attr-post-ops="},
    {"softmax-bwd", "--softmax --dir=BWD_D --attr-post-ops="},
    {"binary", "--binary"},
    {"reorder", "--reorder"},
    {"heads", "--reshape-transpose"},
};

// It must pass these files of cases/ too.
inline constexpr std::string_view small_graphs[] = {"gated_mlp_small",     "attention_small",
                                                    "decoder_block_small", "norm_chain_small",
                                                    "bnorm_add_relu",      "broadcast_matmul"};

}  // namespace ulpgate::model
