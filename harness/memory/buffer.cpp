#include "harness/memory/buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <new>
#include <vector>

#include "core/dims.hpp"

namespace ulpgate {

namespace {

std::atomic<size_t> guarded_mappings = 0;

}  // namespace

struct Mapping {
  void* reserved = MAP_FAILED;
  size_t reserved_size = 0;
  std::byte* begin = nullptr;
  size_t size = 0;
  int fd = -1;
  std::shared_ptr<Mapping> slab;  // If this is only a piece of one, with no guard pages of its own

  Mapping() = default;
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (reserved == MAP_FAILED) return;
    munmap(reserved, reserved_size);
    --guarded_mappings;
    if (fd >= 0) close(fd);
  }
};

namespace {

constexpr size_t huge_page = size_t{2} << 20;
constexpr size_t max_idle = 64;
constexpr size_t slab_bytes = 8 * huge_page;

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
  ++guarded_mappings;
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

// Each takes up to three of the 65,530 that Linux allows by default, and a shared one a file too.
size_t max_guarded_mappings(bool shared) {
  constexpr size_t most = 16384;
  static const size_t files = sysconf(_SC_OPEN_MAX);
  return shared ? std::min(most, files * 3 / 4) : most;
}

std::unique_ptr<Mapping> cut_from_slab(size_t bytes, MemoryNeeds needs) {
  struct Slab {
    std::weak_ptr<Mapping> mapping;
    size_t used = 0;
  };
  thread_local std::array<Slab, 2> slabs;
  auto& [latest, used] = slabs.at(needs.shared ? 1 : 0);
  // A buffer lies at the end of its piece, which must be aligned even for a skewed one.
  const auto end_after = [&](size_t start) {
    return static_cast<size_t>(
        round_up(static_cast<int64_t>(start + bytes),
                 static_cast<int64_t>(std::max(2 * needs.alignment, Buffer::lead))));
  };
  std::shared_ptr<Mapping> slab = latest.lock();
  if (!slab || end_after(used) > slab->size) {
    latest = slab = map_guarded(capacity_for(std::max(end_after(0), slab_bytes)), needs.shared);
    used = 0;
  }
  auto piece = std::make_unique<Mapping>();
  piece->begin = slab->begin + used;
  piece->size = end_after(used) - used;
  piece->fd = slab->fd;
  piece->slab = std::move(slab);
  used += piece->size;
  return piece;
}

std::unique_ptr<Mapping> acquire(size_t bytes, MemoryNeeds needs) {
  const bool shared = needs.shared;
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
  if (guarded_mappings >= max_guarded_mappings(shared)) return cut_from_slab(bytes, needs);
  return map_guarded(size, shared);
}

}  // namespace

Buffer::Buffer(size_t bytes, MemoryNeeds needs) : size_(bytes) {
  auto aligned = static_cast<size_t>(
      round_up(static_cast<int64_t>(bytes), static_cast<int64_t>(needs.alignment)));
  if (needs.is_skewed) aligned |= needs.alignment;
  mapping_ = acquire(aligned + lead, needs);
  data_ = mapping_->begin + mapping_->size - aligned;
}

Buffer::~Buffer() {
  if (mapping_->slab) return;
  auto& idle = idle_mappings();
  if (idle.size() == max_idle) idle.erase(idle.begin());
  idle.push_back(std::move(mapping_));
}

const std::byte* Buffer::begin() const { return mapping_->begin; }
const std::byte* Buffer::end() const { return mapping_->begin + mapping_->size; }
int Buffer::fd() const { return mapping_->fd; }

int64_t Buffer::fd_offset() const {
  return data_ - (mapping_->slab ? mapping_->slab->begin : mapping_->begin);
}

}  // namespace ulpgate
