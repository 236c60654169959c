// Only the aligned forms are replaced.
#include <cstdint>
#include <cstdlib>
#include <new>

void *operator new(size_t bytes, std::align_val_t alignment) {
  auto step = static_cast<size_t>(alignment);
  char *start = static_cast<char *>(aligned_alloc(step, bytes + step));
  reinterpret_cast<char **>(start + step)[-1] = start;
  return start + step;
}

void operator delete(void *block, std::align_val_t) noexcept {
  free(static_cast<char **>(block)[-1]);
}

void operator delete(void *block, size_t, std::align_val_t alignment) noexcept {
  operator delete(block, alignment);
}
