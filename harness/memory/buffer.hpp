#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace ulpgate {

// What a backend asks of the memory that it gets.
struct MemoryNeeds {
  bool shared = false;
  size_t alignment = 1;
  bool is_skewed = false;  // The address has that alignment and no more
};

struct Mapping;

// Memory that ends against a guard page. Mappings are recycled, since a page fault costs more than
// filling the page; so the contents start out arbitrary. Each thread has its own pool.
// A process may have only so many mappings, so buffers beyond the first thousands share one.
class Buffer {
 public:
  // The bytes before data() that belong to the buffer as well.
  static constexpr size_t lead = 64;

  // Throws std::bad_alloc.
  Buffer(size_t bytes, MemoryNeeds needs);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  // Where the guard pages start and end. Only alignment leaves a gap before the second.
  const std::byte* begin() const;
  const std::byte* end() const;
  int fd() const;
  int64_t fd_offset() const;

 private:
  std::unique_ptr<Mapping> mapping_;
  std::byte* data_;
  size_t size_;
};

// How far past begin() and end() an access is sure to fault.
constexpr size_t guard_size = size_t{1} << 16;

}  // namespace ulpgate
