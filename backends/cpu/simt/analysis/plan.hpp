// How a kernel will run for one block shape.
//
// A block's threads are divided into gangs of 32 or 64, one thread to a SIMD lane. The lanes of a
// gang that are at the same place form a group. Generated code runs one group, with its registers
// in SIMD registers, until a branch splits it; one side is then parked, with its registers in
// memory. The parked group that is earliest in the block order always runs next, which brings
// groups together again where their paths meet.
//
// A short branch is not worth that, and runs both sides under masks. A kernel that would mostly
// gather has gangs of one thread.
//
// A register whose lanes follow a pattern is held as scalars, and each group has its own copy of
// those. Groups merge only if their copies agree, so no analysis of divergence can make a result
// wrong: it only decides which registers are better held as vectors.
#pragma once

#include <boost/dynamic_bitset.hpp>

#include "backends/cpu/simt/graph.hpp"

namespace gpulib::cpu::simt {

inline constexpr int max_lanes = 64, max_rows = 4;
/// The most values that a thread moves in one access.
inline constexpr int max_elements = 8;

/// Thread (x, y, z) has the number x + pitch * (y + block[1] * z), and gangs take consecutive
/// numbers.
struct Geometry {
  int rows() const { return lanes / row_lanes; }
  /// Whether x rises by one from lane to lane in each row, with y and z fixed.
  bool has_linear_rows() const { return pitch % row_lanes == 0; }
  Extents thread(int number) const {
    return {number % pitch, number / pitch % block[1], number / pitch / block[1]};
  }

  Extents block;
  int pitch;  ///< more than block[0] where idle lanes pad each line of threads
  int lanes, row_lanes, gangs;
};

/// The pattern of a register's lanes. `lane` counts within a row.
struct Shape {
  enum class Form : uint8_t {
    unset,
    uniform,  ///< base
    linear,   ///< base[row] + step_to(lane); the stride is 0 unless the register has 32 bits
    widened,  ///< base[row] + scale * (extend(index[row] + step_to(lane)) - extend(index[row]))
    indexed,  ///< base + scale * extend(vector), where the vector has 32 bits
    varying   ///< vector
  };

  bool has_vector() const { return form >= Form::indexed; }
  bool is_constant_in_rows() const {
    return form == Form::uniform || (form == Form::linear && stride == 0);
  }
  /// From lane to lane, where that is known; or else 0.
  int64_t lane_step() const {
    return form == Form::widened ? stride * scale : form == Form::linear ? stride : 0;
  }
  int64_t step_to(int lane) const { return stride * ((lane ^ flip) - flip); }
  int scalar_count(int rows) const {
    return std::array{0, 1, rows, 2 * rows, 1, 0}[static_cast<int>(form)];
  }
  bool operator==(const Shape&) const = default;

  Form form = Form::unset;
  bool is_signed = false;  ///< how the index is extended
  int zeros = 0;           ///< low bits of every base that are known to be zero
  int flip = 0;            ///< the lanes are permuted, as in a butterfly exchange
  int64_t stride = 0, scale = 0;
  std::optional<int64_t> constant;
};

/// Indexed by Plan::Register::crossing.
using RegisterSet = boost::dynamic_bitset<>;

struct Plan {
  struct Register {
    Shape shape;
    /// Its only definition, if that depends on nothing but the launch and the thread's number.
    /// Such a register is computed wherever it is needed, and is never saved.
    const Op* invariant = nullptr;
    bool follows_threads = false;  ///< is computed from thread numbers, so is often contiguous
    bool follows_data = false;     ///< is computed from loaded or floating values
    bool is_read = false;
    /// For a pointer that walks from an invariant one, that one. Speculative code keeps only the
    /// distance between them, which is all that a range test needs.
    int origin = -1;
    int crossing = -1;  ///< its number among the registers that outlive a block
    int first_scalar = 0;
    int64_t vector_offset = 0;
  };
  struct Stop {
    RegisterSet live;
    RegisterSet dirty;         ///< may have changed since generated code was entered
    std::vector<int> scalars;  ///< the live ones, for an entry
    const Op* wait = nullptr;  ///< the barrier or warp_sync that leads here
    int chunk = 0;
    /// For a branch that runs the blocks before this one under masks, without splitting the group.
    int meeting = 0;
    std::vector<int> blended;  ///< the registers that those blocks must write under their masks
    std::vector<int> fresh;    ///< the registers that they write and that hold nothing before
    /// For a branch past a remainder loop: the turns that speculative code takes in any case,
    /// and the register that says how many of them count.
    int blind_turns = 0, turn_counter = -1;
    bool is_masked = false;  ///< is one of those blocks
    bool is_join = false;
    bool is_entry = false;       ///< a group can be resumed here
    bool is_full_entry = false;  ///< and by the code for whole gangs too
  };

  /// With `wide_grid`, it may run the threads in long lines instead of blocks of the given shape.
  Plan(Graph lowered, const Extents& block, bool wide_grid);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  const Shape& shape(int reg) const { return registers[reg].shape; }
  bool diverges(const Block& block) const {
    return block.end == Block::End::branch && shape(block.condition).form != Shape::Form::uniform;
  }
  /// Whether a load reads one value for each row, or one for all.
  bool loads_by_row(const Op& load) const;
  /// Whether the record of an access has each row's first address, and not each lane's.
  bool logs_by_row(const Op& op) const {
    return op.space == Space::shared && shape(op.inputs[0].reg).form <= Shape::Form::linear;
  }
  bool leads_to(int from_block, int to_block) const;

  Graph graph;  ///< with its blocks in order
  Extents launched_block;
  Geometry geometry{};
  std::vector<Register> registers;
  std::vector<Stop> stops;  ///< the start of each block
  std::vector<int> crossing_registers;
  std::vector<const Op*> sites;
  /// Chunk i is the blocks from chunk_starts[i] up to the next. Each is compiled when first
  /// reached.
  std::vector<int> chunk_starts;
  int scalar_words = 0;
  int granule_bytes = 0;  ///< of the narrowest logged access; 0 if nothing is logged
  int64_t vector_bytes = 0;
  bool plain_barriers = true;  ///< every barrier is __syncthreads()
  bool has_loops = false, polls = false;
  /// No gang ever waits for another, so they run one after another.
  bool gangs_are_independent = false;
  /// Nor do they share anything, so they may run on different workers.
  bool gangs_are_separable = false;
};

/// Simplifies the graph, gives each loop a latch, and sorts the blocks so that only latches lead
/// backwards and each loop's blocks are together.
void order_blocks(Graph& graph);
/// Gives the readers of a loop's counter that are outside the loop a copy of their own.
void copy_counters(Graph& graph);
/// Also drops pure ops whose results are never read.
void find_liveness(Plan& plan);
void find_shapes(Plan& plan);
/// Marks the joins. Returns registers that are live at one and may differ between its groups.
std::vector<int> find_divergent_registers(Plan& plan);

void find_masked_regions(Plan& plan);
void mark_checked_ops(Plan& plan);
/// For gangs of one thread, in a kernel of one chunk.
void find_speculation(Plan& plan);
/// True if it changed anything, which outdates the shapes.
bool join_field_accesses(Plan& plan);
/// Makes the kernel give each thread of the grid the same result in blocks of another shape, if it
/// can.
bool reshape_blocks(Graph& graph, const Extents& from, const Extents& to);

/// The input that gives its index to a widened or indexed result.
size_t index_source(const Plan& plan, const Op& op);

}  // namespace gpulib::cpu::simt
