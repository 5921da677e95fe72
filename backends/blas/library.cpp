#include "backends/blas/library.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "core/error.hpp"

namespace ulpgate::blas {
namespace {

struct KnownLibrary {
  std::string name;
  std::vector<std::string> files;
};

std::vector<std::string> files_of(const std::string& lib) {
  if (lib.contains('/') || lib.contains(".so")) return {lib};
  const std::array<KnownLibrary, 3> known{
      {{"openblas", {"libopenblas.so.0", "libopenblas.so"}},
       {"blis", {"libblis.so.4", "libblis.so"}},
       {"mkl", {"libmkl_rt.so", "libmkl_rt.so.3", "libmkl_rt.so.2"}}}};
  std::vector<std::string> files;
  for (const KnownLibrary& library : known) {
    if (lib.empty() || lowercase(lib) == library.name) {
      files.insert(files.end(), library.files.begin(), library.files.end());
    }
  }
  if (files.empty()) {
    throw InputError("setting 'lib': expected openblas, blis, mkl or a path, got '{}'", lib);
  }
  return files;
}

[[noreturn]] void refuse_wide_integers(const std::string& file) {
  throw InputError("{} takes 64-bit integers; expected a CBLAS with 32-bit ones", file);
}

}  // namespace

Library::Library(const std::string& lib, const std::string& arch, int thread_count)
    : threads_{thread_count} {
  // OpenBLAS reads this as it loads, before a path can tell which library it is.
  if (!arch.empty()) setenv("OPENBLAS_CORETYPE", arch.c_str(), /*overwrite=*/1);
  load(lib);
  need<void()>("cblas_sgemm");
  need<void()>("cblas_sgemv");

  std::string kernels;
  if (symbol("openblas_get_config") != nullptr) {
    kernels = set_up_openblas();
  } else if (symbol("bli_info_get_version_str") != nullptr) {
    kernels = set_up_blis(lowercase(arch));
  } else if (symbol("MKL_Get_Version_String") != nullptr) {
    set_up_mkl();
  } else if (thread_count != 0) {
    throw InputError("setting 'threads': {} has no known way to set them", file_);
  } else {
    version_ = file_;
    is_known_ = false;
  }
  // A library falls back in silence on a name that it does not know.
  if (!arch.empty() && lowercase(kernels) != lowercase(arch)) {
    if (kernels.empty()) throw InputError("setting 'arch' is for OpenBLAS and BLIS, not {}", file_);
    throw InputError("setting 'arch': asked for {}, but {} runs {}", arch, version_, kernels);
  }
  if (!kernels.empty()) version_ += fmt::format(" ({})", kernels);
}

void Library::load(const std::string& lib) {
  std::string first_error;
  for (const std::string& file : files_of(lib)) {
    handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    file_ = file;
    if (handle_ != nullptr) return;
    if (first_error.empty()) first_error = dlerror();
  }
  throw InputError("cannot load {}: {}. Install it, or give its path as lib=PATH",
                   lib.empty() ? "OpenBLAS, BLIS or MKL" : lib, first_error);
}

void* Library::symbol(const char* name) const { return dlsym(handle_, name); }

template <class Function>
Function* Library::need(const char* name) const {
  Function* function = find<Function>(name);
  if (function == nullptr) throw InputError("expected a CBLAS, but {} has no {}", file_, name);
  return function;
}

std::string Library::set_up_openblas() {
  // Such as "OpenBLAS 0.3.21 DYNAMIC_ARCH Haswell MAX_THREADS=64".
  const std::string config = need<const char*()>("openblas_get_config")();
  if (config.contains("USE64BITINT")) refuse_wide_integers(file_);
  version_ = config.substr(0, config.find(' ', config.find(' ') + 1));
  threads_.get = need<int()>("openblas_get_num_threads");
  threads_.set = need<void(int)>("openblas_set_num_threads");
  return need<const char*()>("openblas_get_corename")();
}

std::string Library::set_up_blis(const std::string& arch) {
  const auto name_of = need<const char*(int)>("bli_arch_string");
  // BLIS 0.9 takes only a number here, and reads it on first use. Its list ends with "generic".
  std::vector<std::string> names;
  while (!arch.empty() && (names.empty() || names.back() != arch)) {
    if (!names.empty() && names.back() == "generic") {
      throw InputError("setting 'arch': expected one of {}, got '{}'", join(names, ", "), arch);
    }
    names.emplace_back(name_of(static_cast<int>(names.size())));
    setenv("BLIS_ARCH_TYPE", std::to_string(names.size() - 1).c_str(), /*overwrite=*/1);
  }
  need<void()>("bli_init")();
  if (need<int()>("bli_info_get_blas_int_type_size")() != 32) refuse_wide_integers(file_);
  version_ = fmt::format("BLIS {}", need<const char*()>("bli_info_get_version_str")());
  threads_.get = need<int()>("bli_thread_get_num_threads");
  threads_.set = need<void(int64_t)>("bli_thread_set_num_threads");
  return name_of(need<int()>("bli_arch_query_id")());
}

void Library::set_up_mkl() {
  std::array<char, 256> text{};
  need<void(char*, int)>("MKL_Get_Version_String")(text.data(), text.size() - 1);
  // "... Math Kernel Library Version 2025.3-Product Build ..."
  const std::string sentence = text.data();
  const size_t number = sentence.find_first_of("0123456789");
  version_ = "MKL " + sentence.substr(number, sentence.find_first_of(" -", number) - number);
  threads_.get = need<int()>("MKL_Get_Max_Threads");
  threads_.set = need<void(int)>("MKL_Set_Num_Threads");
}

}  // namespace ulpgate::blas
