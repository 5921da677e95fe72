#pragma once

#include <map>
#include <string>

#include "backends/model/call.hpp"
#include "backends/model/storage.hpp"

// The faults that need no line in a kernel: they replace a function, mislead a correct kernel, or
// do harm before or after it.
namespace ulpgate::model {

template <class Real>
using Function = Real (*)(Real x, Real alpha, Real beta);

// A correct eltwise function. Throws Unsupported.
Function<float> eltwise_function(const std::string& alg);
// What the fault puts in the place of an eltwise function, or nullptr.
Function<float> faulty_function(const Call& call, std::string_view alg);

// A node's tensors, by role, before a kernel gets views of them.
struct Operands {
  std::map<std::string, Storage, std::less<>> inputs;
  std::map<std::string, Storage, std::less<>> outputs;
};

void misread_attrs(const Arithmetic& arithmetic, std::string_view op, Attrs& attrs);
// `cache` lives as long as the backend.
void misaddress(const Arithmetic& arithmetic, const Graph& graph, const Node& node,
                Operands& operands, Storage& cache);

// These two get the tensors as the harness handed them over.
void misbehave_before(const Arithmetic& arithmetic, const Operands& operands);
void misbehave_after(const Arithmetic& arithmetic, const Operands& operands);

}  // namespace ulpgate::model
