#pragma once

#include <string>

#include "backends/common/threads.hpp"

namespace ulpgate::blas {

// A CBLAS with 32-bit integers. It stays loaded, since its threads outlive any one user.
class Library {
 public:
  // `lib` is openblas, blis, mkl or a path; if empty, the first of those three that loads. `arch`
  // may be empty and `thread_count` 0. Throws InputError.
  Library(const std::string& lib, const std::string& arch, int thread_count);

  // nullptr if the library has no such function.
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }
  const std::string& version() const { return version_; }
  // Whether it is one of those three. Any other CBLAS may hand its work to a GPU.
  bool is_known() const { return is_known_; }
  const backend::ThreadCount& threads() const { return threads_; }

 private:
  void load(const std::string& lib);
  void* symbol(const char* name) const;
  template <class Function>
  Function* need(const char* name) const;

  // Each returns the name of the kernels that the library chose.
  std::string set_up_openblas();
  std::string set_up_blis(const std::string& arch);
  void set_up_mkl();

  void* handle_ = nullptr;
  std::string file_;
  std::string version_;
  bool is_known_ = true;
  backend::ThreadCount threads_;
};

}  // namespace ulpgate::blas
