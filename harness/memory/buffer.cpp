#include "harness/memory/buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <new>
#include <vector>

#include "core/dims.hpp"

namespace ulpgate {

struct Mapping {
  void* reserved = MAP_FAILED;
  size_t reserved_size = 0;
  std::byte* begin = nullptr;
  size_t size = 0;
  int fd = -1;

  Mapping() = default;
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (reserved != MAP_FAILED) munmap(reserved, reserved_size);
    if (fd >= 0) close(fd);
  }
};

namespace {

constexpr size_t huge_page = size_t{2} << 20;
constexpr size_t max_idle = 64;

std::vector<std::unique_ptr<Mapping>>& idle_mappings() {
  thread_local std::vector<std::unique_ptr<Mapping>> idle;
  return idle;
}

size_t capacity_for(size_t bytes) {
  if (bytes <= huge_page / 4) return std::max(std::bit_ceil(bytes), guard_size);
  return (bytes + huge_page - 1) / huge_page * huge_page;
}

std::unique_ptr<Mapping> map_guarded(size_t size, bool shared) {
  auto mapping = std::make_unique<Mapping>();
  const size_t alignment = std::min(size, huge_page);
  mapping->size = size;
  mapping->reserved_size = size + alignment + 2 * guard_size;
  mapping->reserved =
      mmap(nullptr, mapping->reserved_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping->reserved == MAP_FAILED) throw std::bad_alloc();
  void* begin = static_cast<std::byte*>(mapping->reserved) + guard_size;
  size_t space = size + alignment;
  std::align(alignment, size, begin, space);
  if (shared) {
    mapping->fd = memfd_create("ulpgate", MFD_CLOEXEC);
    if (mapping->fd < 0 || ftruncate(mapping->fd, static_cast<off_t>(size)) != 0)
      throw std::bad_alloc();
  }
  const int flags = MAP_FIXED | (shared ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS);
  if (mmap(begin, size, PROT_READ | PROT_WRITE, flags, mapping->fd, 0) == MAP_FAILED)
    throw std::bad_alloc();
  if (size >= huge_page) madvise(begin, size, MADV_HUGEPAGE);
  mapping->begin = static_cast<std::byte*>(begin);
  return mapping;
}

std::unique_ptr<Mapping> acquire(size_t bytes, bool shared) {
  auto& idle = idle_mappings();
  const size_t size = capacity_for(bytes);
  const auto fits = std::find_if(idle.rbegin(), idle.rend(), [&](const auto& mapping) {
    return mapping->size >= size && mapping->size <= size + size / 2 &&
           (mapping->fd >= 0) == shared;
  });
  if (fits != idle.rend()) {
    std::unique_ptr<Mapping> mapping = std::move(*fits);
    idle.erase(std::next(fits).base());
    return mapping;
  }
  // Giving back as much as is asked for keeps idle memory from raising the peak.
  for (size_t freed = 0; size >= huge_page && freed < size && !idle.empty();
       idle.erase(idle.begin())) {
    freed += idle.front()->size;
  }
  return map_guarded(size, shared);
}

}  // namespace

Buffer::Buffer(size_t bytes, MemoryNeeds needs) : size_(bytes) {
  auto aligned = static_cast<size_t>(
      round_up(static_cast<int64_t>(bytes), static_cast<int64_t>(needs.alignment)));
  if (needs.is_skewed) aligned |= needs.alignment;
  mapping_ = acquire(aligned + lead, needs.shared);
  data_ = mapping_->begin + mapping_->size - aligned;
}

Buffer::~Buffer() {
  auto& idle = idle_mappings();
  if (idle.size() == max_idle) idle.erase(idle.begin());
  idle.push_back(std::move(mapping_));
}

const std::byte* Buffer::begin() const { return mapping_->begin; }
const std::byte* Buffer::end() const { return mapping_->begin + mapping_->size; }
int Buffer::fd() const { return mapping_->fd; }

}  // namespace ulpgate
