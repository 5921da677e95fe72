#include "backends/common/backend.hpp"

#include <oneapi/dnnl/dnnl_debug.h>

#include "backends/common/settings.hpp"
#include "backends/onednn/gemm_api.hpp"
#include "backends/onednn/graph_api/partitions.hpp"
#include "backends/onednn/primitive.hpp"

namespace ulpgate::onednn {
namespace {

using backend::NamedKernel;

void cap_isa(const backend::SettingsReader& settings) {
  using enum dnnl::cpu_isa;
  std::map<std::string, dnnl::cpu_isa> isas = newer_isas();
  isas.insert({{"sse41", sse41},
               {"avx", avx},
               {"avx2", avx2},
               {"avx2_vnni", avx2_vnni},
               {"avx512_core", avx512_core},
               {"avx512_core_vnni", avx512_core_vnni},
               {"avx512_core_bf16", avx512_core_bf16},
               {"avx512_core_amx", avx512_core_amx}});
  const std::optional<dnnl::cpu_isa> cap = settings.pick("isa", isas);
  const std::string isa = lowercase(settings.text("isa"));

  // oneDNN takes a cap once in a process, before its first use.
  static std::optional<std::string> first;
  if (!first && cap && dnnl::set_max_cpu_isa(*cap) != dnnl::status::success) {
    throw InputError("setting 'isa': this build of oneDNN cannot be capped to {}", isa);
  }
  if (first.value_or(isa) != isa) {
    throw InputError("setting 'isa': oneDNN already runs with isa='{}' in this process", *first);
  }
  first = isa;
}

bool has_arithmetic_in(DType dtype) {
  try {
    describe_eltwise({}, {dnnl::algorithm::eltwise_relu, 0, 0},
                     desc_of({1}, dtype, row_major({1})));
    return true;
  } catch (const dnnl::error&) {
    return false;
  }
}

// Whether the node reads a 16-bit float that oneDNN can only copy on this CPU.
bool reads_unusable_type(const Graph& graph, const Node& node) {
  static const bool has_f16 = has_arithmetic_in(DType::f16);
  static const bool has_bf16 = has_arithmetic_in(DType::bf16);
  return std::ranges::any_of(node.inputs, [&](const Port& port) {
    const DType dtype = graph.tensors[port.tensor].dtype;
    return (dtype == DType::f16 && !has_f16) || (dtype == DType::bf16 && !has_bf16);
  });
}

NamedKernel prepare_graph(const Graph& graph) {
  if constexpr (is_version_3) return prepare_partitions(graph);
  throw Unsupported("oneDNN 2 has no Graph API");
}

class OneDnn : public backend::Backend {
 public:
  explicit OneDnn(const backend::SettingsReader& settings)
      : api_(settings.choice("api", {"primitive", "graph", "gemm", "sgemm"})),
        threads_{settings.threads()} {
    if (api_ == "graph" && !is_version_3) {
      throw InputError("setting 'api': the Graph API needs oneDNN 3, and this is oneDNN 2");
    }
    if (threads_.wanted != 0 && DNNL_CPU_THREADING_RUNTIME != DNNL_RUNTIME_OMP) {
      throw InputError("setting 'threads' needs a oneDNN that was built with OpenMP");
    }
    cap_isa(settings);
    // The cache takes layouts that differ along an extent of 1 for the same, so an earlier case
    // could pick this one's kernel, and its repro would run another.
    dnnl::set_primitive_cache_capacity(0);
  }

  Settings describe() const override {
    const dnnl::version_t* version = dnnl::version();
    const std::string isa = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());
    return {{"version", fmt::format("oneDNN {}.{}.{} ({})", version->major, version->minor,
                                    version->patch, isa.substr(isa.find("isa_") + 4))},
            {"ops", is_version_3 ? "every op, post-ops and graphs"
                                 : "every op but select and gen_index; post-ops"},
            {"types", is_version_3
                          ? "f32; the others where the CPU has kernels for them"
                          : "f32; bf16, f16, s32, s8 and u8 where the CPU has kernels for them"},
            {"settings", "isa=sse41|avx2|avx512_core|..., threads=N, api=primitive|graph|gemm"}};
  }

  // "Input validation notes" in the developer guide (doc/programming_model/api.md) leaves the
  // result of a NaN input open. Sums and products keep a NaN all the same, and are held to that.
  // "Rounding mode and denormal handling" (doc/programming_model/data_types.md) lets low-precision
  // instructions flush their results, and a reorder stores bf16 with those.
  // "General numerical behavior" on that page says that floats do not saturate, and that fp8
  // may be rounded twice, through f16. "What if Channels Are not Multiples of 8 (or 16)?"
  // (doc/advanced/understanding_memory_formats.md) promises zeros in the padding.
  // Sums follow the floating-point environment ("Rounding mode and denormal handling").
  Settings contract() const override {
    Settings fields = backend::cpu_contract();
    fields.insert(fields.end(), {{"function-nan", "any"},
                                 {"copy-flush", "bf16"},
                                 {"fp8-overflow", "nonfinite"},
                                 {"fp8-store", "through-f16"},
                                 {"padding", "zero"}});
    return fields;
  }

  std::unique_ptr<backend::Plan> prepare(const Graph& graph) override {
    // A primitive is tuned for the thread count at the time it is made.
    const backend::ThreadScope scope(threads_);
    return backend::plan_on(threads_, choose_kernel(graph));
  }

 private:
  NamedKernel choose_kernel(const Graph& graph) const {
    if (api_.ends_with("gemm")) return prepare_gemm(graph);
    if (api_ == "graph") return prepare_graph(graph);
    const std::optional<Fusion> fusion = fusion_of(graph);
    if (!fusion) {
      if (api_ == "primitive") throw Unsupported("a primitive is one op and its post-ops");
      return prepare_graph(graph);
    }
    try {
      return prepare_primitive(graph, *fusion);
    } catch (const Unsupported& no_primitive) {
      // Taken apart, a quantized kernel would only be an f32 one between reorders.
      if (api_ == "primitive" || fusion->has_scales()) throw;
      // The Graph API has the same kernels, and takes long to find that out.
      if (reads_unusable_type(graph, *fusion->node)) throw;
      try {
        return prepare_graph(graph);
      } catch (const Unsupported&) {
        throw no_primitive;
      }
    }
  }

  std::string api_;
  backend::ThreadCount threads_;
};

}  // namespace
}  // namespace ulpgate::onednn

namespace ulpgate::backend {

const char* const plugin_name = "onednn";

std::unique_ptr<Backend> open_backend(const Settings& settings) {
  return std::make_unique<onednn::OneDnn>(SettingsReader(settings, {"isa", "threads", "api"}));
}

}  // namespace ulpgate::backend
