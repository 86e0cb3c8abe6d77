#pragma once

#include <boost/container/small_vector.hpp>
#include <vector>

#include "core/array/expr.hpp"

namespace gpulib {

/// Builds and runs one program from expressions.
class Lowering {
 public:
  /// Where expressions are evaluated: at each point's number in row-major order, or at its
  /// position in the target.
  enum class Positions : uint8_t { counted, of_target };

  /// The iteration space is `target.shape`. `target` says where in memory each point's result goes.
  Lowering(Context& context, const Layout& target, Positions positions = Positions::counted);

  // Each adds an output and returns its operand. A store's memory may be supplied later.
  int store(const Value& value, const MemoryPtr& memory = nullptr);
  /// Folds over the dimensions in which the target's stride is 0.
  int reduce(const Expr& value, int combine, DType result_type, const MemoryPtr& memory);
  int scatter(const Value& value, const Expr& position, const Expr& condition, int combine,
              const MemoryPtr& memory);
  void set_memory(int operand, MemoryPtr memory) { operands_[operand].memory = std::move(memory); }

  /// Whether some point reads what another point writes to this output.
  bool races_with(int operand) const;
  /// Memory that is read only at each point's own position, in elements of this size.
  std::vector<Memory*> read_in_step(int element_size) const;

  /// An inner node that is also the value of a pending storage.
  struct Intermediate {
    Node* node;
    int64_t bytes_read;  ///< for each element
  };
  const std::vector<Intermediate>& intermediates() const { return intermediates_; }

  /// A rotation is two views, on either side of its seam. Where the iteration space spans a seam,
  /// the rotation is first computed apart, unless this has been called. Then the program is
  /// useless, and halves() are parts of the target to try instead.
  void allow_cuts() { may_cut_ = true; }
  const std::vector<Layout>& halves() const { return halves_; }

  void run();

 private:
  /// How a point of the iteration space determines a position: linearly, or by an instruction.
  struct Access {
    Dims strides;
    int64_t offset = 0;
    int instruction = -1;
    bool operator==(const Access&) const = default;
  };
  struct Operand {
    MemoryPtr memory;
    DType type;
    int access;  ///< -1 if gathered or scattered
    bool written = false;
    std::array<int, 2> loaded = {-1, -1};
  };
  /// A use of a formula, which the nodes for its parts share.
  struct Expansion {
    NodePtr node;
    int access;
    size_t first_step;  ///< in expanded_steps_
  };
  static constexpr int own_position = 0, target_position = 1;
  static constexpr size_t usual_length = 384;

  int lower(const Expr& expr) { return expr ? lower(*expr.node(), own_position) : -1; }
  int lower(Node& node, int access);
  int lower_uncached(Node& node, int access);
  int expand(Node& node, int access);
  int expand_step(const Expansion& expansion, int index);
  int rotate(Node& node, int access);
  bool cut_at(const Layout& index, int64_t seam);
  int load(const Node& node, int access);
  int position_value(int access);
  int through(int access, const Layout& view);
  std::optional<Access> compose(int access, const Layout& view);
  int computed_through(int access, const Layout& view);
  void split_dimension(int dimension, int64_t inner);

  int emit(int op, DType type, uint64_t slot, int a = -1, int b = -1, int c = -1);
  int emit_read(int op, const Node& load, int operand, int position);
  int emit_scalar(DType type, Bits bits);
  int intern(const Access& access);
  int input(const MemoryPtr& memory, DType type, int access);
  int output(gpulib_output output, const MemoryPtr& memory, DType type, int access);
  std::pair<Address, Address> address_range(const Operand& operand) const;

  Context& context_;
  uint64_t visit_ = new_visit();
  Dims extents_;
  bool may_cut_ = false;
  std::vector<Layout> halves_;
  boost::container::small_vector<Access, 4> accesses_;
  boost::container::small_vector<Operand, 8> operands_;
  boost::container::small_vector<gpulib_instruction, usual_length> instructions_;
  boost::container::small_vector<uint64_t, usual_length>
      operands_read_;  ///< by each instruction, as bits
  boost::container::small_vector<gpulib_output, 2> outputs_;
  boost::container::small_vector<Bits, 64> scalars_;
  std::vector<Intermediate> intermediates_;
  boost::container::small_vector<Expansion, 16> expansions_;
  boost::container::small_vector<int, usual_length> expanded_steps_;  ///< instructions, or -1
};

}  // namespace gpulib
