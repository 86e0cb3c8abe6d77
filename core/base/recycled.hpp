#pragma once

#include <cstddef>
#include <new>
#include <utility>

namespace gpulib {

/// A base for a final class whose objects come and go by the hundred, which is more than malloc
/// keeps at hand. Each thread keeps some freed ones for reuse.
template <typename T>
class Recycled {
 public:
  static void* operator new(size_t bytes) {
    Spares& own = spares();
    if (!own.first) return ::operator new(bytes);
    ++own.room;
    return std::exchange(own.first, own.first->next);
  }

  static void operator delete(void* memory) {
    Spares& own = spares();
    if (own.room == 0) [[unlikely]]
      return delete_without_room(memory);
    --own.room;
    own.first = ::new (memory) Spare{own.first};
  }

 private:
  struct Spare {
    Spare* next;
  };
  struct Spares {
    Spare* first = nullptr;
    int room = 0;
    bool has_sweeper = false;
  };
  /// Apart from Spares, which exit handlers may still use after it has run.
  struct Sweeper {
    ~Sweeper() {
      Spares& own = spares();
      own.room = 0;
      while (own.first) ::operator delete(std::exchange(own.first, own.first->next));
    }
  };

  static Spares& spares() {
    static thread_local constinit Spares own;
    return own;
  }

  [[gnu::noinline]] static void delete_without_room(void* memory) {
    ::operator delete(memory);
#ifndef GPULIB_SANITIZED
    if (std::exchange(spares().has_sweeper, true)) return;
    static thread_local const Sweeper sweeper;
    spares().room = 1024;
#endif
  }
};

}  // namespace gpulib
