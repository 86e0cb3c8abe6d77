// What the code for single threads does at the places that find_speculation has marked.
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>

#include "backends/cpu/simt/emit/emitter.hpp"

namespace gpulib::cpu::simt {

llvm::BasicBlock* Emitter::restart() {
  if (restart_) return restart_;
  const llvm::IRBuilderBase::InsertPointGuard guard(b_);
  b_.SetInsertPoint(restart_ = b_.block());
  b_.CreateRet(b_.getInt32(restarted));
  return restart_;
}

// This code never moves the window, so an element of a fixed array needs only its index compared.
Val Emitter::within_fixed_window(const Op& op, Val address) {
  using namespace llvm::PatternMatch;
  const auto once = [&](auto make) { return at_start(make, true); };
  const Val first = window_field(op, offsetof(Window, first));
  Val places = window_field(op, offsetof(Window, places));
  if (is_blind_) {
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
  uint64_t scale = 0;
  const bool is_element =
      match(static_cast<llvm::Value*>(address),
            m_Add(m_Instruction(array), m_Mul(m_Value(index), m_ConstantInt(scale)))) &&
      array->getParent()->isEntryBlock() && scale > 0;
  if (!is_element) return less(address - first, places);
  return less(b_.wrap(index), once([&] {
                const Val lead = b_.wrap(array) - first;
                // Frozen, or LLVM would turn the one test back into two.
                return b_.wrap(b_.CreateFreeze(
                    select(less(lead, places), (places - lead - 1) / scale + 1, lead.like(0))));
              }));
}

// How often a remainder loop turns is often a coin toss for the processor. So the loop's longest
// run is done regardless, and the results are picked from the turn at which it would have ended.
void Emitter::emit_blind_turns(int branch) {
  const std::vector<Block>& blocks = plan_.graph.blocks;
  const int body = branch + 2, after = branch + 4;
  const auto goes_on = [&](int block) {
    const Val condition = read(blocks[block].condition).bases[0];
    return blocks[block].next[0] == after ? ~condition : condition;
  };
  std::vector<std::pair<int, Val>> kept;
  const RegisterSet& live = plan_.stops[after].live;
  for (size_t number = live.find_first(); number != RegisterSet::npos;
       number = live.find_next(number)) {
    const int reg = plan_.crossing_registers[number];
    kept.emplace_back(reg, b_.variable(register_type(reg)));
    b_.store(read(reg).bases[0], kept.back().second);
  }

  llvm::BasicBlock *ended = b_.block(), *fatal = restart();
  Val running = goes_on(branch);
  is_blind_ = true;
  for (int turn = 0; turn < plan_.stops[branch].blind_turns; ++turn) {
    {
      // An access that the thread would never have made may well be out of range.
      const llvm::IRBuilderBase::InsertPointGuard guard(b_);
      b_.SetInsertPoint(restart_ = b_.block());
      b_.CreateCondBr(running, fatal, ended);
    }
    for (int block = turn == 0 ? body - 1 : body; block <= body; ++block)
      std::ranges::for_each(blocks[block].ops, [&](const Op& op) { emit_op(op); });
    for (const auto& [reg, variable] : kept) {
      auto* choice = llvm::SelectInst::Create(running, read(reg).bases[0],
                                              b_.load(register_type(reg), variable));
      choice->setMetadata(llvm::LLVMContext::MD_unpredictable,
                          llvm::MDBuilder(b_.getContext()).createUnpredictable());
      b_.store(b_.wrap(b_.Insert(choice)), variable);
    }
    running = running & goes_on(body);
  }
  is_blind_ = false;
  restart_ = fatal;
  b_.require(~running, fatal);
  b_.CreateBr(ended);
  b_.SetInsertPoint(ended);
  for (const auto& [reg, variable] : kept)
    write(reg, Value::of_rows({b_.load(register_type(reg), variable)}));
  go_to(after);
}

}  // namespace gpulib::cpu::simt
