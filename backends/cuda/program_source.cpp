#include "backends/cuda/program_source.hpp"

#include <algorithm>
#include <bit>
#include <boost/algorithm/string/replace.hpp>
#include <map>

#include "backends/cuda/prelude.hpp"
#include "backends/cuda/value_source.hpp"

namespace gpulib::cuda {
namespace {

class KernelWriter {
 public:
  KernelWriter(const gpulib_program& program, const Variant& variant)
      : program_(program),
        variant_(variant),
        last_(variant.rank - 1),
        words_{variant.rank, program.operand_count, program.scalar_count} {}

  std::string write() {
    code_ = prelude;
    line("struct Arguments {{ i64 w[{}]; }};", words_.size());
    line("constexpr int W = {}, THREADS = {};", variant_.width, block_threads);
    outline_maths();
    line("extern \"C\" __global__ void __launch_bounds__(THREADS) run(const Arguments a) {{");
    line("const i64 n = a.w[{}], tiles = a.w[{}], kept_rows = a.w[{}], reduced_rows = a.w[{}];",
         words_.extent(last_), int{ArgumentLayout::tiles}, int{ArgumentLayout::kept_rows},
         int{ArgumentLayout::reduced_rows});
    line("const int backwards = a.w[{}], turns = a.w[{}], lead = a.w[{}];",
         int{ArgumentLayout::backwards}, int{ArgumentLayout::turns}, int{ArgumentLayout::lead});
    for (const char axis : {'x', 'y', 'z'})
      line("const i64 block_{0} = backwards ? gridDim.{0} - 1 - blockIdx.{0} : blockIdx.{0};",
           axis);
    line("follow_last_kernel();");
    if (!is_reduction(program_)) {
      elementwise();
    } else if (variant_.reduces_last()) {
      reduce_along_rows();
    } else {
      reduce_across_rows();
    }
    return code_ + "}\n";
  }

 private:
  template <typename... Args>
  void line(std::format_string<Args...> pattern, Args&&... args) {
    code_ += text(pattern, std::forward<Args>(args)...) + '\n';
  }

  /// Opens a loop that is not unrolled, which would multiply the time to compile it.
  void loop(std::string_view header) { line("_Pragma(\"unroll 1\") for ({}) {{", header); }

  /// Each copy of a long function costs the compiler milliseconds, so one that is used often is
  /// called instead.
  void outline_maths() {
    constexpr int max_copies = 8;
    std::map<std::string, int> uses;
    for (const gpulib_instruction& step : instructions_of(program_)) {
      if (step.op != GPULIB_OP_MATH || step.slot <= GPULIB_MATH_rint) continue;
      const std::string name = math_name(step);
      if (++uses[name] != max_copies / variant_.width + 1) continue;
      line(
          "template <class... T> __device__ __noinline__ {} shared_{}(T... x) {{ return {}(x...); "
          "}}",
          type_name(step.type), name, name);
      line("#define {0} shared_{0}", name);
    }
  }

  uint32_t outer_dimensions(bool reduced) const {
    return (reduced ? variant_.reduced : ~variant_.reduced) & ((1U << last_) - 1);
  }

  /// Defines the indices i0, i1, ... of these dimensions from their flat number.
  void split_row(std::string_view flat, uint32_t dimensions) {
    if (dimensions == 0) return;
    const int first = std::countr_zero(dimensions);
    line("i64 i{} = {};", first, flat);
    for (int d = last_ - 1; d > first; --d) {
      if (dimensions >> d & 1)
        line("const i64 i{} = take_digit(i{}, a.w[{}]);", d, first, words_.extent(d));
    }
  }

  /// Defines `tile` and `outer` from a flat number in which the tile varies fastest.
  void split_tile(std::string_view flat, bool has_outer) {
    has_outer ? line("i64 outer = {}; const i64 tile = take_digit(outer, tiles);", flat)
              : line("const i64 outer = 0, tile = {};", flat);
  }

  void define_column() {
    line("const int step = {};", variant_.adjacent    ? "1"
                                 : variant_.is_narrow ? "blockDim.x"
                                                      : "32");
    line("const i64 column = tile * blockDim.x * W + {};",
         variant_.is_narrow ? "threadIdx.x"
                            : "(threadIdx.x / step * step * W + threadIdx.x % step)");
  }

  /// Whether the thread's element k is in the row.
  const char* inside() const {
    return variant_.has_lead ? "column + k * step >= lead && column + k * step < n"
                             : "column + k * step < n";
  }

  std::string memory_type(int operand) const {
    const DType type = program_.operand_types[operand];
    return is_complex(type) ? text("Pack<{}, 2>", type_name(real_type(type)))
                            : type_name(type == GPULIB_BOOL ? GPULIB_UINT8 : type);
  }

  /// The operand's pointer, or its index, at the start of the row.
  std::string row_start(int operand, uint32_t dimensions) const {
    const bool is_index = role_of(program_, operand) == Role::index;
    std::string start =
        text("({})a.w[{}]", is_index ? "i64" : memory_type(operand) + "*", words_.base(operand));
    for (int d = 0; d < last_; ++d) {
      if (dimensions >> d & 1)
        start += text(" + i{} * a.w[{}]", d, words_.stride(variant_.row_models[operand], d));
    }
    return start;
  }

  /// The offset in its row of the thread's element k.
  std::string along_row(int operand, std::string_view place = "column + k * step") const {
    if (variant_.steps[operand] == Step::none) return "0";
    const bool scaled = variant_.steps[operand] == Step::general;
    return scaled ? text("({}) * a.w[{}]", place, words_.stride(operand, last_))
                  : std::string(place);
  }

  /// In a program that gathers, places past the row's end repeat the thread's first, so they gather
  /// safely. Another thread's might already have been overwritten.
  const char* safe_place() const {
    return has_gather(program_) ? "(column + k * step < n ? column + k * step : min(column, n - 1))"
                                : "column + k * step";
  }

  bool is_read_once(int operand) const {
    return variant_.steps[operand] == Step::none && role_of(program_, operand) == Role::loaded;
  }

  /// Moves the thread's elements of each operand in this role between memory and registers.
  void transfer(Role role) {
    std::string packets, singles, last_ones, copies, copies_back;
    const bool repeats_last = role == Role::loaded && has_gather(program_);
    const auto move = [&](std::string_view registers, std::string_view memory) {
      return role == Role::stored ? text("{} = {};\n", memory, registers)
                                  : text("{} = {};\n", registers, memory);
    };
    for (int i = 0; i < program_.operand_count; ++i) {
      if (role_of(program_, i) != role || is_read_once(i)) continue;
      const std::string element = text("p{}[{}]", i, along_row(i));
      if (variant_.steps[i] == Step::packet) {
        packets += move(text("x{}", i), text("*(decltype(x{0})*)(p{0} + column)", i));
      } else {
        singles += move(text("x{}.v[k]", i), element);
      }
      last_ones += move(text("y{}.v[k]", i),
                        repeats_last ? text("p{}[{}]", i, along_row(i, safe_place())) : element);
      copies += text("auto y{0} = x{0};\n", i);
      copies_back += text("x{0} = y{0};\n", i);
    }
    line("if (full) {{\n{}_Pragma(\"unroll\") for (int k = 0; k < W; ++k) {{\n{}}}", packets,
         singles);
    // Only one thread in a row has part of a packet. A real loop, over copies that may live in
    // memory, compiles much sooner than a long unrolled one.
    line("}} else {{\n{}_Pragma(\"unroll{}\") for (int k = 0; k < W; ++k)", copies,
         variant_.adjacent && variant_.width > 4 ? " 1" : "");
    line("if ({}) {{\n{}}}\n{}}}", repeats_last ? "true" : inside(), last_ones,
         role == Role::loaded ? copies_back : "");
  }

  /// The program for the thread's elements; A reduction's totals are indexed by `slot`.
  void elements(std::string_view slot) {
    line("const bool full = {}column + (W - 1) * step < n;",
         variant_.has_lead ? "column >= lead && " : "");
    for (int i = 0; i < program_.operand_count; ++i) {
      const Role role = role_of(program_, i);
      if (role == Role::reduced) continue;
      line("const auto p{} = {};", i,
           row_start(i, role == Role::gathered || role == Role::scattered ? 0 : ~0U));
      if (is_read_once(i)) {
        line("const auto x{0} = *p{0};", i);
      } else if (role == Role::loaded || role == Role::stored) {
        line("Pack<{}, W> x{} = {{}};", memory_type(i), i);
      }
    }
    transfer(Role::loaded);
    line("_Pragma(\"unroll\") for (int k = 0; k < W; ++k) {{");
    line("const bool inside = {};", inside());
    for (int i = 0; i < program_.instruction_count; ++i) {
      if (write_sine_and_cosine(i)) continue;
      line("const {0} v{1} = ({0})({2});", type_name(program_.instructions[i].type), i,
           value(program_.instructions[i]));
    }
    for (const gpulib_output& output : outputs_of(program_)) emit(output, slot);
    line("}}");
    transfer(Role::stored);
  }

  /// The two of one angle share most of their work. False if instruction i is not one of a pair.
  bool write_sine_and_cosine(int i) {
    const gpulib_instruction& own = program_.instructions[i];
    const auto find = [&](uint64_t function) {
      const auto all = instructions_of(program_);
      return std::ranges::find_if(all,
                                  [&](const gpulib_instruction& other) {
                                    return other.op == GPULIB_OP_MATH && other.slot == function &&
                                           other.arguments[0] == own.arguments[0];
                                  }) -
             all.begin();
    };
    if (own.op != GPULIB_OP_MATH || (own.slot != GPULIB_MATH_sin && own.slot != GPULIB_MATH_cos))
      return false;
    const auto sine = find(GPULIB_MATH_sin), cosine = find(GPULIB_MATH_cos);
    if (std::max(sine, cosine) == program_.instruction_count) return false;
    if (i != sine && i != cosine)
      line("const auto v{} = v{};", i, own.slot == GPULIB_MATH_sin ? sine : cosine);
    if (i == std::min(sine, cosine))
      line("{0} v{1}, v{2}; sine_and_cosine(v{3}, &v{1}, &v{2});", type_name(own.type), sine,
           cosine, own.arguments[0]);
    return true;
  }

  std::string value(const gpulib_instruction& instruction) const {
    const auto operand = static_cast<int>(instruction.slot);
    const auto part = [&] {
      return is_complex(program_.operand_types[operand]) ? text(".v[{}]", instruction.part) : "";
    };
    switch (instruction.op) {
      case GPULIB_OP_CONSTANT: return literal(instruction.slot, instruction.type);
      case GPULIB_OP_SCALAR:
        return text("bit_cast<{}>(a.w[{}])", type_name(instruction.type), words_.scalar(operand));
      case GPULIB_OP_INDEX: return text("p{} + {}", operand, along_row(operand, safe_place()));
      case GPULIB_OP_LOAD:
        return text("x{}{}{}", operand, is_read_once(operand) ? "" : ".v[k]", part());
      case GPULIB_OP_GATHER: return text("p{}[v{}]{}", operand, instruction.arguments[0], part());
      default: return computed_value(program_, instruction);
    }
  }

  void emit(const gpulib_output& output, std::string_view slot) {
    const std::string result = output.imaginary < 0
                                   ? text("v{}", output.value)
                                   : text("{{{{v{}, v{}}}}}", output.value, output.imaginary);
    if (output.kind == GPULIB_OUTPUT_STORE) return line("x{}.v[k] = {};", output.operand, result);
    if (output.kind == GPULIB_OUTPUT_REDUCE)
      return line("if (inside) total{0}[{1}] = combine{0}(total{0}[{1}], {2});", output.operand,
                  slot, result);
    const std::string target = text("p{}[v{}]", output.operand, output.index);
    line("if (inside && v{}) {};", output.condition,
         output.combine == 0               ? text("{} = {}", target, result)
         : output.combine == GPULIB_OP_ADD ? text("atomicAdd((u64*)&{}, (u64){})", target, result)
                                           : text("atomicMax(&{}, {})", target, result));
  }

  void elementwise() {
    loop(text("int turn = 0; turn < {}; ++turn", variant_.loops ? "turns" : "1"));
    const char* with_turn = variant_.loops ? " * turns + turn" : "";
    if (last_ == 0) {
      line("const i64 tile = block_x{}, row = threadIdx.y;", with_turn);
    } else {
      line("const i64 tile = block_x;");
      line("const i64 row = ((block_z * gridDim.y + block_y){}) * blockDim.y + threadIdx.y;",
           with_turn);
    }
    define_column();
    line("if (row >= kept_rows || column >= n) return;");
    split_row("row", outer_dimensions(false));
    elements("");
    line("}}");
  }

  /// Writes the line once for each output, with its operand's number in place of each @.
  void for_each_total(std::string_view pattern) {
    for (const gpulib_output& output : outputs_of(program_))
      code_ +=
          boost::replace_all_copy(std::string(pattern), "@", std::to_string(output.operand)) + '\n';
  }

  void define_totals(std::string_view count) {
    for (const gpulib_output& output : outputs_of(program_)) {
      const DType type = accumulator_type(program_, output);
      line("typedef {} Total{};", type_name(type), output.operand);
      line("const auto combine{0} = [](Total{0} x, Total{0} y) {{ return (Total{0})({1}); }};",
           output.operand, binary_value(output.combine, type, "x", "y"));
      line("Total{0} total{0}[{1}];", output.operand, count);
      line("_Pragma(\"unroll\") for (int k = 0; k < {}; ++k) total{}[k] = {};", count,
           output.operand, literal(identity_bits(output.combine, type), type));
    }
  }

  /// `in_row` is the result's offset from the start of its row.
  void write_totals(std::string_view slot, std::string_view partial_index,
                    std::string_view in_row) {
    for (int i = 0; const gpulib_output& output : outputs_of(program_)) {
      const std::string total = text("total{}[{}]", output.operand, slot);
      const DType type = program_.operand_types[output.operand];
      if (variant_.split) {
        line("((Total{}*)(a.w[{}] + {} * a.w[{}]))[{}] = {};", output.operand,
             int{ArgumentLayout::partials}, i++, int{ArgumentLayout::partials_apart}, partial_index,
             total);
      } else {
        line("({})[{}] = ({})({});", row_start(output.operand, outer_dimensions(false)), in_row,
             type_name(type), cast_value(accumulator_type(program_, output), type, total));
      }
    }
  }

  // Each row of the block folds one kept point; block_y takes a share of the tiles.
  void reduce_along_rows() {
    define_totals("1");
    line("const i64 row = block_x * blockDim.y + threadIdx.y;");
    split_row("row", outer_dimensions(false));
    line("if (row < kept_rows)");
    loop("i64 turn = block_y; turn < tiles * reduced_rows; turn += gridDim.y");
    split_tile("turn", outer_dimensions(true) != 0);
    split_row("outer", outer_dimensions(true));
    define_column();
    elements("0");
    line("}}");
    for_each_total(
        "for (int gap = min(blockDim.x, 32) / 2; gap > 0; gap /= 2) total@[0] = "
        "combine@(total@[0], __shfl_xor_sync(~0u, total@[0], gap));");
    line("if (blockDim.x > 32) {{");
    line("const int warp = (threadIdx.y * blockDim.x + threadIdx.x) / 32;");
    for_each_total(
        "__shared__ Total@ warps@[THREADS / 32]; if (threadIdx.x % 32 == 0) warps@[warp] = "
        "total@[0];");
    line("__syncthreads();");
    loop("int w = 1; threadIdx.x == 0 && w < blockDim.x / 32; ++w");
    for_each_total("total@[0] = combine@(total@[0], warps@[warp + w]);");
    line("}} }}");
    line("if (threadIdx.x == 0 && row < kept_rows) {{");
    write_totals("0", "row * gridDim.y + block_y", "0");
    line("}}");
  }

  // Each thread keeps its columns; the block's rows and block_y take shares of the reduced rows.
  void reduce_across_rows() {
    define_totals("W");
    split_tile("block_x", outer_dimensions(false) != 0);
    split_row("outer", outer_dimensions(false));
    define_column();
    line("if (column < n)");
    loop(
        "i64 row = block_y * blockDim.y + threadIdx.y; row < reduced_rows; row += (i64)gridDim.y * "
        "blockDim.y");
    split_row("row", outer_dimensions(true));
    elements("k");
    line("}}");
    line("const int thread = threadIdx.y * blockDim.x + threadIdx.x;");
    for_each_total("__shared__ Total@ shares@[W][THREADS];");
    loop("int gap = blockDim.y / 2; gap > 0; gap /= 2");
    line(
        "if (threadIdx.y >= gap && threadIdx.y < 2 * gap) _Pragma(\"unroll\") for (int k = 0; k < "
        "W; ++k) {{");
    for_each_total("shares@[k][thread] = total@[k];");
    line("}}");
    line("__syncthreads();");
    line("if (threadIdx.y < gap) _Pragma(\"unroll\") for (int k = 0; k < W; ++k) {{");
    for_each_total("total@[k] = combine@(total@[k], shares@[k][thread + gap * blockDim.x]);");
    line("}} }}");
    line(
        "_Pragma(\"unroll\") for (int k = 0; k < W; ++k) if (threadIdx.y == 0 && column + k * step "
        "< n) {{");
    write_totals("k", "(block_y * kept_rows + outer) * n + column + k * step",
                 along_row(program_.outputs[0].operand));
    line("}}");
  }

  const gpulib_program& program_;
  const Variant& variant_;
  int last_;
  ArgumentLayout words_;
  std::string code_;
};

}  // namespace

std::string program_source(const gpulib_program& program, const Variant& variant) {
  return KernelWriter(program, variant).write();
}

}  // namespace gpulib::cuda
