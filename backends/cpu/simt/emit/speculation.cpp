// What the code for single threads does at the places that find_speculation has marked.
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/SaveAndRestore.h>

#include "backends/cpu/simt/emit/emitter.hpp"
#include "core/base/numbers.hpp"

namespace gpulib::cpu::simt {

llvm::BasicBlock* Emitter::restart() {
  if (restart_) return restart_;
  const llvm::IRBuilderBase::InsertPointGuard guard(b_);
  b_.SetInsertPoint(restart_ = b_.block());
  b_.CreateRet(b_.getInt32(restarted));
  return restart_;
}

Val Emitter::origin_of(int reg) {
  const int origin = plan_.registers[reg].origin;
  return speculates_ && origin >= 0 ? read(origin).bases[0] : Val();
}

// This code never moves the window, so an element of a fixed array needs only its index compared.
Val Emitter::within_fixed_window(const Op& op, Val address) {
  using namespace llvm::PatternMatch;
  const auto once = [&](auto make) { return at_start(make, true); };
  const Val first = window_field(op, offsetof(Window, first));
  Val places = window_field(op, offsetof(Window, places));
  if (is_blind_ && plan_.registers[op.inputs[0].reg].crossing >= 0) {
    // The first turn's test leaves room for the later ones to step into.
    constexpr uint64_t room = 64;
    const Val tested = blindly_tested_.try_emplace(op.site, address).first->second;
    llvm::Value* earlier = address;
    uint64_t distance = 0, step = 0;
    for (llvm::Value* before = nullptr;
         earlier != tested && match(earlier, m_Add(m_Value(before), m_ConstantInt(step))) &&
         step <= room;
         earlier = before)
      distance += step;
    if (earlier == tested && distance > 0 && distance <= room) return b_.integer(1, 1);
    places = once([&] { return places.call(llvm::Intrinsic::usub_sat, {places.like(room)}); });
  }
  llvm::Instruction* array = nullptr;
  llvm::Value* index = nullptr;
  if (!match(static_cast<llvm::Value*>(address), m_Add(m_Instruction(array), m_Value(index))) ||
      !array->getParent()->isEntryBlock())
    return less(address - first, places);
  int64_t scale = 1;
  llvm::Value* element = nullptr;
  if (llvm::ConstantInt* size = nullptr;
      match(index, m_Mul(m_Value(element), m_ConstantInt(size))) && size->getSExtValue() > 0) {
    index = element;
    scale = size->getSExtValue();
  }
  const int64_t lowest = ceil_div(std::max<int64_t>(-op.offset, 0), scale);
  return less(b_.wrap(index) - lowest, once([&] {
                const Val lead = b_.wrap(array) + lowest * scale - first;
                // Frozen, or LLVM would turn the one test back into two.
                return b_.wrap(b_.CreateFreeze(
                    select(less(lead, places), (places - lead - 1) / scale + 1, lead.like(0))));
              }));
}

/// What a thread `ahead` of the running one would load, or else anything, if that is out of range.
Vals Emitter::load_for_thread(const Op& op, llvm::Instruction* where, int ahead) {
  const llvm::IRBuilderBase::InsertPointGuard guard(b_);
  b_.SetInsertPoint(where);
  const llvm::SaveAndRestore start(gang_start_, where);
  const llvm::SaveAndRestore index(index_variable_, b_.spill(gang_index() + ahead));
  const llvm::SaveAndRestore invariants(invariants_, {});
  const Val address = read(op.inputs[0].reg).bases[0].resize(64);
  const Val pointer = select(within_range(op, address), host_pointer(op, address), worker_);
  Vals values;
  for (int i = 0; i < op.element_count(); ++i) {
    // Volatile, or LLVM would move it down to where it is used.
    values.push_back(b_.wrap(b_.CreateAlignedLoad(
        element_type(op), b_.offset(pointer, int64_t{i} * op.type.bytes()), llvm::Align(1), true)));
  }
  return values;
}

// Nothing orders such a load after the stores of another thread, so it may overtake them.
void Emitter::emit_loads_ahead() {
  llvm::Instruction* entry = dispatch_->getFunction()->getEntryBlock().getTerminator();
  const llvm::IRBuilderBase::InsertPointGuard guard(b_);
  for (const Op* op : plan_.sites) {
    if (!op->loads_ahead) continue;
    const Vals first = load_for_thread(*op, entry, 0), next = load_for_thread(*op, dispatch_, 1);
    for (size_t i = 0; i < first.size(); ++i) {
      b_.SetInsertPoint(entry);
      const Val held = b_.spill(first[i]);
      b_.SetInsertPoint(dispatch_);
      loaded_ahead_[op->site].push_back(b_.load(first[i].type(), held));
      b_.store(next[i], held);
    }
  }
}

// How often a remainder loop turns is often a coin toss for the processor. So the loop's longest
// run is done regardless, and the results are picked from the turn at which it would have ended.
void Emitter::emit_blind_turns(int branch) {
  using namespace llvm::PatternMatch;
  const Plan::Stop& stop = plan_.stops[branch];
  const int body = branch + 2, after = branch + 4;
  const Val turns = read(stop.turn_counter).bases[0].resize(64);
  struct Result {
    int reg;
    Val by_turn;  ///< an array on the stack
    Vals values;
  };
  std::vector<Result> results;
  const RegisterSet& live = plan_.stops[after].live;
  for (size_t number = live.find_first(); number != RegisterSet::npos;
       number = live.find_next(number)) {
    const int reg = plan_.crossing_registers[number];
    results.push_back(
        {reg, b_.variable(llvm::ArrayType::get(register_type(reg), stop.blind_turns + 1)), {}});
  }
  const auto slot = [&](const Result& result, Val turn) {
    return b_.wrap(
        b_.CreateGEP(register_type(result.reg), result.by_turn, static_cast<llvm::Value*>(turn)));
  };
  const auto record = [&](int turn) {
    for (Result& result : results) {
      result.values.push_back(read(result.reg).bases[0]);
      b_.store(result.values.back(), slot(result, turns.like(turn)));
    }
  };

  llvm::BasicBlock *ended = b_.block(), *fatal = restart();
  record(0);
  is_blind_ = true;
  for (int turn = 0; turn < stop.blind_turns; ++turn) {
    {
      // An access that the thread would never have made may well be out of range.
      const llvm::IRBuilderBase::InsertPointGuard guard(b_);
      b_.SetInsertPoint(restart_ = b_.block());
      b_.CreateCondBr(less(turns.like(turn), turns), fatal, ended);
    }
    for (int block = turn == 0 ? body - 1 : body; block <= body; ++block) {
      for (const Op& op : plan_.graph.blocks[block].ops) emit_op(op);
    }
    record(turn + 1);
  }
  is_blind_ = false;
  restart_ = fatal;
  b_.CreateBr(ended);
  b_.SetInsertPoint(ended);
  for (const Result& result : results) {
    const Vals& values = result.values;
    llvm::ConstantInt* step = nullptr;
    bool counts = match(&*values[1], m_Add(m_Specific(values[0]), m_ConstantInt(step)));
    for (size_t turn = 2; counts && turn < values.size(); ++turn)
      counts = match(&*values[turn], m_Add(m_Specific(values[turn - 1]), m_Specific(step)));
    const Val value = std::ranges::count(values, values[0]) == std::ssize(values) ? values[0]
                      : counts ? values[0] + turns.resize(values[0].bits()) * b_.wrap(step)
                               : b_.load(register_type(result.reg), slot(result, turns));
    write(result.reg, Value::of_rows({value}));
  }
  go_to(after);
}

}  // namespace gpulib::cpu::simt
