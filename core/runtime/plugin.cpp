#include "core/runtime/plugin.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/diagnostics.hpp"
#include "core/base/shared_library.hpp"

namespace gpulib {
namespace {

using Table = gpulib_plugin;

void check(const Table& table, gpulib_status status) {
  if (status == GPULIB_OK) return;
  const char* message = table.last_error();
  throw Error(status, message ? message : "the plugin failed and gave no reason");
}

/// An object that the plugin made and must destroy.
using Owned = std::unique_ptr<void, void (*)(void*)>;

struct PluginBuffer final : Buffer {
  PluginBuffer(Address address, Owned object) : Buffer(address), object(std::move(object)) {}
  Owned object;
};

struct PluginStream final : Stream {
  explicit PluginStream(Owned object) : object(std::move(object)) {}
  Owned object;
};

struct PluginEvent final : Event {
  PluginEvent(const Table& table, Owned object) : table(table), object(std::move(object)) {}

  bool poll(bool wait) override {
    int32_t done = 0;
    check(table, table.poll_event(object.get(), wait, &done));
    return done != 0;
  }
  double milliseconds_since(Event& start) override {
    double milliseconds = 0;
    check(table, table.elapsed(static_cast<PluginEvent&>(start).object.get(), object.get(),
                               &milliseconds));
    return milliseconds;
  }

  const Table& table;
  Owned object;
};

void* unwrap(const Table& table, Stream* stream) {
  return stream && table.create_stream ? static_cast<PluginStream*>(stream)->object.get() : nullptr;
}

class PluginFunction final : public Function {
 public:
  PluginFunction(const Table& table, Owned object, const gpulib_function_properties& properties)
      : table_(table), object_(std::move(object)), properties_(properties) {}

  gpulib_function_properties properties() const override { return properties_; }
  void launch(const gpulib_launch& launch, void* const* arguments, Stream* stream) override {
    check(table_, table_.launch(object_.get(), &launch, arguments, unwrap(table_, stream)));
  }

 private:
  const Table& table_;
  Owned object_;
  gpulib_function_properties properties_;
};

class PluginModule final : public Module {
 public:
  PluginModule(const Table& table, Owned object) : table_(table), object_(std::move(object)) {}

  std::unique_ptr<Function> load_function(const std::string& name) override {
    void* function = nullptr;
    gpulib_function_properties properties{};
    check(table_, table_.load_function(object_.get(), name.c_str(), &function, &properties));
    return std::make_unique<PluginFunction>(table_, Owned(function, table_.destroy_function),
                                            properties);
  }
  Variable find_variable(const std::string& name) override {
    Variable variable{};
    check(table_,
          table_.find_variable(object_.get(), name.c_str(), &variable.address, &variable.bytes));
    return variable;
  }
  gpulib_kernel_description describe_kernel(int index) override {
    gpulib_kernel_description kernel{};
    check(table_, table_.describe_kernel(object_.get(), index, &kernel));
    return kernel;
  }

 private:
  const Table& table_;
  Owned object_;
};

class PluginDevice final : public Device {
 public:
  PluginDevice(const Table& table, int index) : table_(table) {
    check(table_, table_.open_device(index, &device_, &properties_));
    properties_.name[sizeof properties_.name - 1] = '\0';
    if (table_.features) features_ = table_.features(device_);
  }

  std::unique_ptr<Buffer> create_buffer(int kind, int64_t bytes, Address foreign) override {
    void* buffer = nullptr;
    Address address = foreign;
    check(table_, table_.create_buffer(device_, kind, bytes, &buffer, &address));
    return std::make_unique<PluginBuffer>(address, Owned(buffer, table_.destroy_buffer));
  }
  void upload(Address to, const void* from, int64_t bytes, Stream* stream, bool wait) override {
    check(table_, table_.upload(device_, to, from, bytes, unwrap(table_, stream), wait));
  }
  void download(void* to, Address from, int64_t bytes, Stream* stream, bool wait) override {
    check(table_, table_.download(device_, to, from, bytes, unwrap(table_, stream), wait));
  }
  void copy(Address to, Address from, int64_t bytes, Stream* stream) override {
    check(table_, table_.copy(device_, to, from, bytes, unwrap(table_, stream)));
  }
  gpulib_memory_usage memory_usage() override {
    gpulib_memory_usage usage = Device::memory_usage();
    if (table_.memory_usage) check(table_, table_.memory_usage(device_, &usage));
    return usage;
  }
  void trim() override {
    if (table_.trim) check(table_, table_.trim(device_));
  }
  void cancel() noexcept override {
    if (table_.cancel) table_.cancel(device_);
  }

  bool run(const gpulib_program_run& job) override { return offer(table_.run_program, job); }
  bool run(const gpulib_product& job) override { return offer(table_.multiply, job); }
  bool run(const gpulib_transform& job) override { return offer(table_.transform, job); }
  bool run(const gpulib_scan& job) override { return offer(table_.scan, job); }
  bool run(const gpulib_sorting& job) override { return offer(table_.sort, job); }
  bool run(const gpulib_compaction& job) override { return offer(table_.compact, job); }

  std::unique_ptr<Module> load_module(int format, std::string_view image,
                                      const std::string& origin) override {
    void* module = nullptr;
    check(table_, table_.load_module(device_, format, image.data(), std::ssize(image),
                                     origin.c_str(), &module));
    return std::make_unique<PluginModule>(table_, Owned(module, table_.destroy_module));
  }

  std::unique_ptr<Stream> create_stream() override {
    if (!table_.create_stream) return Device::create_stream();
    void* stream = nullptr;
    check(table_, table_.create_stream(device_, &stream));
    return std::make_unique<PluginStream>(Owned(stream, table_.destroy_stream));
  }
  void synchronize(Stream* stream) override {
    if (table_.create_stream) check(table_, table_.synchronize(device_, unwrap(table_, stream)));
  }
  std::unique_ptr<Event> record_event(Stream* stream) override {
    if (!table_.create_stream) return Device::record_event(stream);
    void* event = nullptr;
    check(table_, table_.record_event(device_, unwrap(table_, stream), &event));
    return std::make_unique<PluginEvent>(table_, Owned(event, table_.destroy_event));
  }
  void await_event(Stream* stream, Event& event) override {
    if (!table_.create_stream) return;
    check(table_, table_.await_event(device_, unwrap(table_, stream),
                                     static_cast<PluginEvent&>(event).object.get()));
  }

 private:
  template <typename Job>
  bool offer(gpulib_status (*slot)(void*, const Job*), const Job& job) {
    const gpulib_status status = slot ? slot(device_, &job) : GPULIB_ERROR_UNSUPPORTED;
    if (status == GPULIB_ERROR_UNSUPPORTED) return false;
    check(table_, status);
    return true;
  }

  const Table& table_;
  void* device_ = nullptr;
};

class PluginBackend final : public Backend {
 public:
  explicit PluginBackend(const Table& offered) {
    if (offered.version != GPULIB_PLUGIN_VERSION) {
      fail(GPULIB_ERROR_BACKEND,
           "it was built for plugin version {}, and this gpulib has version {}", offered.version,
           int{GPULIB_PLUGIN_VERSION});
    }
    std::memcpy(&table_, &offered, std::min<size_t>(offered.size, sizeof table_));
    const Table& t = table_;
    require("basic", t.last_error, t.count_devices, t.open_device, t.create_buffer,
            t.destroy_buffer, t.upload, t.download, t.copy);
    if (t.module_formats != 0) {
      require("module", t.load_module, t.destroy_module, t.describe_kernel, t.find_variable,
              t.load_function, t.destroy_function, t.launch);
    }
    if (t.create_stream) {
      require("stream", t.destroy_stream, t.synchronize, t.record_event, t.destroy_event,
              t.await_event, t.poll_event, t.elapsed);
    }
  }

  int count_devices() override {
    int32_t devices = 0;
    check(table_, table_.count_devices(&devices));
    return devices;
  }
  std::unique_ptr<Device> open_device(int index) override {
    return std::make_unique<PluginDevice>(table_, index);
  }
  unsigned module_formats() const override { return table_.module_formats; }

  std::vector<std::string_view> optional_slots() const {
    std::vector<std::string_view> names;
#define GPULIB_NOTE(slot) \
  if (table_.slot) names.emplace_back(#slot)
    GPULIB_NOTE(memory_usage);
    GPULIB_NOTE(trim);
    GPULIB_NOTE(cancel);
    GPULIB_NOTE(run_program);
    GPULIB_NOTE(multiply);
    GPULIB_NOTE(transform);
    GPULIB_NOTE(scan);
    GPULIB_NOTE(sort);
    GPULIB_NOTE(compact);
    GPULIB_NOTE(create_stream);
#undef GPULIB_NOTE
    if (table_.module_formats & GPULIB_FORMAT_PTX) names.emplace_back("ptx");
    return names;
  }

 private:
  static void require(std::string_view group, auto... slots) {
    if (!(slots && ...)) fail(GPULIB_ERROR_BACKEND, "its table lacks one of the {} slots", group);
  }

  Table table_{};
};

}  // namespace

std::unique_ptr<Backend> load_plugin(const std::filesystem::path& path,
                                     std::vector<std::string_view>& slots) {
  static constexpr gpulib_services services{sizeof services, count};
  decltype(gpulib_plugin_entry)* entry = nullptr;
  SharedLibrary({path}).bind(entry, "gpulib_plugin_entry");
  const Table* table = entry(&services);
  if (!table) fail(GPULIB_ERROR_BACKEND, "gpulib_plugin_entry returned no table");
  auto backend = std::make_unique<PluginBackend>(*table);
  slots = backend->optional_slots();
  return backend;
}

}  // namespace gpulib
