#include "core/runtime/context.hpp"

#include <algorithm>
#include <atomic>

#include "core/base/diagnostics.hpp"

namespace gpulib {
namespace {

std::atomic<void (*)()> wait_hook;

}  // namespace

void set_wait_hook(void (*hook)()) { wait_hook = hook; }

void announce_wait() {
  if (const auto hook = wait_hook.load()) hook();
}

Memory::Memory(Context& context, std::unique_ptr<Buffer> buffer, int64_t bytes,
               std::function<void()> release)
    : context_(context), buffer_(std::move(buffer)), bytes_(bytes), release_(std::move(release)) {
  if (release_) return;
  context_.used_bytes_ += bytes_;
  context_.peak_bytes_ = std::max(context_.peak_bytes_, context_.used_bytes_);
}

Memory::~Memory() {
  // Freeing is quiet even on a lost device.
  to_status([&] {
    use(nullptr, true);
    if (!release_) return;
    announce_wait();
    context_.device().synchronize(nullptr);
  });
  buffer_.reset();
  if (release_) {
    release_();
  } else {
    context_.used_bytes_ -= bytes_;
  }
}

void Memory::order_after_other_streams(const StreamPtr& stream, bool write) {
  Device& device = context_.device();
  const auto wait_for = [&](const StreamPtr& other) {
    if (other != stream) device.await_event(stream.get(), *device.record_event(other.get()));
  };
  if (write) {
    wait_for(writer_);
    if (writer_) wait_for(nullptr);
    std::ranges::for_each(readers_, wait_for);
    readers_.clear();
    writer_ = stream;
  } else if (!std::ranges::contains(readers_, stream)) {
    wait_for(writer_);
    if (stream) readers_.push_back(stream);
  }
}

Context::Context(Backend& backend, std::string backend_name, int index)
    : backend_(backend),
      backend_name_(std::move(backend_name)),
      index_(index),
      name_(text("{}:{}", backend_name_, index)),
      device_(backend.open_device(index)) {
  set_memory_limit(0);
}

void Context::set_memory_limit(int64_t bytes) {
  if (bytes < 0) fail(GPULIB_ERROR_VALUE, "the memory limit {} is negative", bytes);
  memory_limit_ = bytes == 0 ? properties().memory_bytes : bytes;
}

int64_t Context::free_bytes() {
  return std::clamp<int64_t>(memory_limit_ - used_bytes_, 0, device_->memory_usage().free_bytes);
}

void Context::out_of_memory(int64_t bytes) {
  fail(GPULIB_ERROR_MEMORY, "out of memory on {}: {} bytes requested, {} free, {} in use by arrays",
       name_, bytes, free_bytes(), used_bytes_);
}

void Context::check_capacity(int64_t bytes) {
  if (bytes > memory_limit_) out_of_memory(bytes);
}

std::unique_ptr<Buffer> Context::try_allocate(int64_t bytes) {
  if (bytes == 0 || bytes > memory_limit_ - used_bytes_) return nullptr;
  try {
    return device_->create_buffer(GPULIB_MEMORY_DEVICE, bytes, 0);
  } catch (const Error& error) {
    if (error.status() != GPULIB_ERROR_MEMORY) throw;
    return nullptr;
  }
}

MemoryPtr Context::allocate(int64_t bytes) {
  finish_folds();
  return allocate_result(bytes);
}

MemoryPtr Context::allocate_result(int64_t bytes) {
  check_capacity(bytes);
  const auto release_orphans = [&] {
    finish_pending([](PendingWork& work) {
      const bool holds = work.holds_orphaned_memory();
      if (holds) trace("cutting an expression: memory is short");
      return holds;
    });
  };
  if (!has_plenty_for(bytes)) release_orphans();
  if (auto buffer = try_allocate(bytes))
    return std::make_shared<Memory>(*this, std::move(buffer), bytes);
  if (bytes > 0) release_orphans();
  return allocate_for_pending(bytes);
}

MemoryPtr Context::allocate_for_pending(int64_t bytes) {
  auto buffer = try_allocate(bytes);
  if (!buffer && bytes > 0) {
    announce_wait();
    device_->trim();
    buffer = try_allocate(bytes);
    if (!buffer) out_of_memory(bytes);
  }
  return std::make_shared<Memory>(*this, std::move(buffer), bytes);
}

MemoryPtr Context::wrap(Address address, int64_t bytes, std::function<void()> release) {
  auto buffer =
      bytes == 0 ? nullptr : device_->create_buffer(GPULIB_MEMORY_FOREIGN, bytes, address);
  auto memory = std::make_shared<Memory>(*this, std::move(buffer), bytes, std::move(release));
  memory->exposed = true;
  return memory;
}

StreamPtr Context::create_stream() {
  std::erase_if(streams_, [](const auto& stream) { return stream.expired(); });
  StreamPtr stream = device_->create_stream();
  streams_.push_back(stream);
  return stream;
}

std::vector<StreamPtr> Context::streams() {
  std::vector<StreamPtr> all = {nullptr};
  for (const auto& weak : streams_) {
    if (auto stream = weak.lock()) all.push_back(std::move(stream));
  }
  return all;
}

void Context::wait_for_streams() {
  for (const StreamPtr& stream : streams()) device_->synchronize(stream.get());
}

void Context::finish_pending(const std::function<bool(PendingWork&)>& wanted) {
  // Finishing one item may finish others, but destroys none.
  std::vector<PendingWork*> selected;
  for (PendingWork& work : pending) {
    if (wanted(work)) selected.push_back(&work);
  }
  for (PendingWork* work : selected) {
    if (work->is_linked()) work->finish();
  }
}

void require_same_context(const Context& first, const Context& second) {
  if (&first == &second) return;
  fail(GPULIB_ERROR_VALUE,
       "the operands are on different devices, {} and {}; copy one across first", first.name(),
       second.name());
}

}  // namespace gpulib
