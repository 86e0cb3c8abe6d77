#include "backends/cuda/program_source.hpp"

#include <bit>

#include "backends/cuda/value_source.hpp"

namespace gpulib::cuda {
namespace {

// It includes nothing: one libcu++ header would multiply the compile time by ten.
constexpr std::string_view prelude = R"(
typedef long long i64;
typedef unsigned long long u64;
template <class T, int N> struct alignas(sizeof(T) * N) Pack { T v[N]; };
template <class T, class F> __device__ T bit_cast(F from) { T to; memcpy(&to, &from, sizeof to); return to; }
template <class T> __device__ T least(T a, T b) { return a < b || a != a ? a : b; }
template <class T> __device__ T greatest(T a, T b) { return a > b || a != a ? a : b; }
// CUDA's hypot overflows at the largest double even where the other side is too small to count.
__device__ double careful_hypot(double a, double b) {
  const double larger = fmax(fabs(a), fabs(b));
  return fmin(fabs(a), fabs(b)) < 1e-9 * larger ? larger : hypot(a, b);
}
// Returns rest % extent, and leaves the quotient in rest.
__device__ i64 take_digit(i64& rest, i64 extent) {
  const i64 all = rest;
  rest = (all | extent) >> 32 ? all / extent : (i64)((unsigned)all / (unsigned)extent);
  return all - rest * extent;
}
__device__ u64 power(u64 base, u64 exponent) {
  u64 result = 1;
  for (; exponent; exponent >>= 1, base *= base) if (exponent & 1) result *= base;
  return result;
}
)";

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
    line("constexpr int W = {};", variant_.width);
    line("extern \"C\" __global__ void __launch_bounds__({}) run(const Arguments a) {{",
         block_threads);
    line("const i64 n = a.w[{}], tiles = a.w[{}], kept_rows = a.w[{}], reduced_rows = a.w[{}];",
         words_.extent(last_), int{ArgumentLayout::tiles}, int{ArgumentLayout::kept_rows},
         int{ArgumentLayout::reduced_rows});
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
  void line(fmt::format_string<Args...> pattern, Args&&... args) {
    code_ += text(pattern, std::forward<Args>(args)...) + '\n';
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
    line("const i64 column = tile * blockDim.x * W + threadIdx.x * {};",
         variant_.adjacent ? "W" : "1");
    line("const int step = {};", variant_.adjacent ? "1" : "blockDim.x");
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
      if (dimensions >> d & 1) start += text(" + i{} * a.w[{}]", d, words_.stride(operand, d));
    }
    return start;
  }

  /// The offset in its row of the thread's element k.
  std::string along_row(int operand) const {
    if (variant_.steps[operand] == Step::none) return "0";
    const bool scaled = variant_.steps[operand] == Step::general;
    return scaled ? text("(column + k * step) * a.w[{}]", words_.stride(operand, last_))
                  : "column + k * step";
  }

  /// Moves the thread's elements of each operand in this role between memory and registers.
  void transfer(Role role) {
    const auto move = [&](std::string_view guard, bool packets) {
      for (int i = 0; i < program_.operand_count; ++i) {
        if (role_of(program_, i) != role) continue;
        const bool whole = packets && variant_.steps[i] == Step::packet;
        std::string memory =
            whole ? text("*(decltype(x{0})*)(p{0} + column)", i) : text("p{}[{}]", i, along_row(i));
        std::string registers = text("x{}{}", i, whole ? "" : ".v[k]");
        if (role == Role::stored) std::swap(memory, registers);
        line("{}{} = {};",
             whole ? "" : text("_Pragma(\"unroll\") for (int k = 0; k < W; ++k) {}", guard),
             registers, memory);
      }
    };
    line("if (full) {{");
    move("", true);
    line("}} else {{");
    move("if (column + k * step < n) ", false);
    line("}}");
  }

  /// The program for the thread's elements; `accumulator` is for a reduction.
  void elements(std::string_view accumulator) {
    line("const bool full = column + (W - 1) * step < n;");
    for (int i = 0; i < program_.operand_count; ++i) {
      const Role role = role_of(program_, i);
      if (role == Role::reduced) continue;
      line("const auto p{} = {};", i,
           row_start(i, role == Role::gathered || role == Role::scattered ? 0 : ~0U));
      if (role == Role::loaded || role == Role::stored)
        line("Pack<{}, W> x{} = {{}};", memory_type(i), i);
    }
    transfer(Role::loaded);
    line("_Pragma(\"unroll\") for (int k = 0; k < W; ++k) {{");
    line("const bool inside = column + k * step < n;");
    for (int i = 0; i < program_.instruction_count; ++i) {
      line("const {0} v{1} = ({0})({2});", type_name(program_.instructions[i].type), i,
           value(program_.instructions[i]));
    }
    for (const gpulib_output& output : outputs_of(program_)) emit(output, accumulator);
    line("}}");
    transfer(Role::stored);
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
      case GPULIB_OP_INDEX: return text("p{} + {}", operand, along_row(operand));
      case GPULIB_OP_LOAD: return text("x{}.v[k]{}", operand, part());
      case GPULIB_OP_GATHER:
        return text("p{}[inside ? v{} : 0]{}", operand, instruction.arguments[0], part());
      default: return computed_value(program_, instruction);
    }
  }

  void emit(const gpulib_output& output, std::string_view accumulator) {
    const std::string result = output.imaginary < 0
                                   ? text("v{}", output.value)
                                   : text("{{{{v{}, v{}}}}}", output.value, output.imaginary);
    if (output.kind == GPULIB_OUTPUT_STORE) return line("x{}.v[k] = {};", output.operand, result);
    if (output.kind == GPULIB_OUTPUT_REDUCE)
      return line("if (inside) {0} = combine({0}, {1});", accumulator, result);
    const std::string target = text("p{}[v{}]", output.operand, output.index);
    line("if (inside && v{}) {};", output.condition,
         output.combine == 0               ? text("{} = {}", target, result)
         : output.combine == GPULIB_OP_ADD ? text("atomicAdd((u64*)&{}, (u64){})", target, result)
                                           : text("atomicMax(&{}, {})", target, result));
  }

  void elementwise() {
    split_tile("blockIdx.x", last_ > 0);
    line("const i64 row = outer * blockDim.y + threadIdx.y;");
    define_column();
    line("if (row >= kept_rows || column >= n) return;");
    split_row("row", outer_dimensions(false));
    elements("");
  }

  void define_fold() {
    const DType type = accumulator_type(program_);
    const int combine = program_.outputs[0].combine;
    line("typedef {} Total;", type_name(type));
    line("const Total identity = {};", literal(identity_bits(combine, type), type));
    line("const auto combine = [](Total x, Total y) {{ return (Total)({}); }};",
         binary_value(combine, type, "x", "y"));
  }

  /// `in_row` is the result's offset from the start of its row.
  void write_total(std::string_view total, std::string_view partial_index,
                   std::string_view in_row) {
    const int operand = program_.outputs[0].operand;
    if (variant_.split)
      return line("((Total*)a.w[{}])[{}] = {};", int{ArgumentLayout::partials}, partial_index,
                  total);
    const DType type = program_.operand_types[operand];
    line("({})[{}] = ({})({});", row_start(operand, outer_dimensions(false)), in_row,
         type_name(type), cast_value(accumulator_type(program_), type, total));
  }

  // Each row of the block folds one kept point; blockIdx.y takes a share of the tiles.
  void reduce_along_rows() {
    define_fold();
    line("const i64 row = (i64)blockIdx.x * blockDim.y + threadIdx.y;");
    split_row("row", outer_dimensions(false));
    line("Total total = identity;");
    line(
        "if (row < kept_rows) for (i64 turn = blockIdx.y; turn < tiles * reduced_rows; turn += "
        "gridDim.y) {{");
    split_tile("turn", outer_dimensions(true) != 0);
    split_row("outer", outer_dimensions(true));
    define_column();
    elements("total");
    line("}}");
    line(
        "for (int gap = min(blockDim.x, 32) / 2; gap > 0; gap /= 2) total = combine(total, "
        "__shfl_xor_sync(~0u, total, gap));");
    line("if (blockDim.x > 32) {{");
    line("__shared__ Total warps[{}];", block_threads / 32);
    line("const int warp = (threadIdx.y * blockDim.x + threadIdx.x) / 32;");
    line("if (threadIdx.x % 32 == 0) warps[warp] = total;");
    line("__syncthreads();");
    line(
        "if (threadIdx.x == 0) for (int w = 1; w < blockDim.x / 32; ++w) total = combine(total, "
        "warps[warp + w]);");
    line("}}");
    line("if (threadIdx.x == 0 && row < kept_rows)");
    write_total("total", "row * gridDim.y + blockIdx.y", "0");
  }

  // Each thread keeps its columns; the block's rows and blockIdx.y take shares of the reduced rows.
  void reduce_across_rows() {
    define_fold();
    split_tile("blockIdx.x", outer_dimensions(false) != 0);
    split_row("outer", outer_dimensions(false));
    define_column();
    line("Total totals[W];");
    line("_Pragma(\"unroll\") for (int k = 0; k < W; ++k) totals[k] = identity;");
    line(
        "if (column < n) for (i64 row = (i64)blockIdx.y * blockDim.y + threadIdx.y; row < "
        "reduced_rows; row += (i64)gridDim.y * blockDim.y) {{");
    split_row("row", outer_dimensions(true));
    elements("totals[k]");
    line("}}");
    line("__shared__ Total shares[W][{}];", block_threads);
    line("const int thread = threadIdx.y * blockDim.x + threadIdx.x;");
    line("_Pragma(\"unroll\") for (int k = 0; k < W; ++k) shares[k][thread] = totals[k];");
    line("for (int gap = blockDim.y / 2; gap > 0; gap /= 2) {{");
    line("__syncthreads();");
    line(
        "if (threadIdx.y < gap) for (int k = 0; k < W; ++k) shares[k][thread] = "
        "combine(shares[k][thread], shares[k][thread + gap * blockDim.x]);");
    line("}}");
    line("if (threadIdx.y == 0) for (int k = 0; k < W && column + k * step < n; ++k)");
    write_total("shares[k][thread]", "(blockIdx.y * kept_rows + outer) * n + column + k * step",
                along_row(program_.outputs[0].operand));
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
