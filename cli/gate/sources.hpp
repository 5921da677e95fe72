#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/graph.hpp"

namespace ulpgate {

// The files that results depend on: plugins, what their settings name, graphs and tensors.
class Sources {
 public:
  void add_file(const std::string& path);
  void add_backend(const std::string& backend);
  void add_tensors(const Graph& graph);

  std::vector<std::string> paths() const;
  // Of their contents; empty if there are none. Throws InputError.
  std::string digest() const;

 private:
  std::set<std::string> files_;
  std::map<std::string, Dims> tensors_;  // By the text of their TensorSource
};

}  // namespace ulpgate
