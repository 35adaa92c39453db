#include "formats/tflite/untie.h"

#include <map>
#include <set>

#include "base/fail.h"

namespace snugfit::tflite {
namespace {

// Operators that give the elements of their first input in another type or order.
bool IsEncoding(fb::Builtin code) {
  using enum fb::Builtin;
  return code == DEQUANTIZE || code == DENSIFY || code == CAST || code == RESHAPE ||
         code == SQUEEZE || code == EXPAND_DIMS || code == TRANSPOSE;
}

class Untier {
 public:
  Untier(ModelEditor& editor, Place constant, std::span<const int> readers)
      : editor_(editor), constant_(constant), readers_(readers.begin(), readers.end()) {
    for (const OperatorDraft& op : operators()) {
      if (Encodes(op) && forms_.contains(op.inputs[0])) forms_.insert(op.outputs[0]);
    }
  }

  bool HasOtherReaders() const {
    const auto is_form = [&](int tensor) { return forms_.contains(tensor); };
    const auto reads = [&](const OperatorDraft& op) {
      return !readers_.contains(op.number) && !Encodes(op) &&
             std::ranges::any_of(op.inputs, is_form);
    };
    return std::ranges::any_of(operators(), reads) ||
           std::ranges::any_of(editor_.model().subgraph(constant_.subgraph).outputs(), is_form);
  }

  Place Copy() {
    std::map<int, int> copies;
    for (const int form : FormsUsedByReaders()) {
      copies[form] = editor_.CopyTensor({constant_.subgraph, form});
    }
    const auto rewired = [&](OperatorDraft op) {
      for (auto* tensors : {&op.inputs, &op.outputs}) {
        for (int32_t& tensor : *tensors) tensor = copies.contains(tensor) ? copies[tensor] : tensor;
      }
      return op;
    };
    std::vector<OperatorDraft> result;
    for (const OperatorDraft& op : operators()) {
      result.push_back(readers_.contains(op.number) ? rewired(op) : op);
      if (Encodes(op) && copies.contains(op.outputs[0])) result.push_back(rewired(op));
    }
    operators() = std::move(result);
    return {constant_.subgraph, copies[constant_.index]};
  }

 private:
  std::vector<OperatorDraft>& operators() const { return editor_.operators(constant_.subgraph); }

  bool Encodes(const OperatorDraft& op) const {
    return !readers_.contains(op.number) && IsEncoding(editor_.model().CodeOf(*op.base)) &&
           !op.inputs.empty() && op.outputs.size() == 1;
  }

  std::set<int> FormsUsedByReaders() const {
    std::set<int> used = {constant_.index};
    std::set<int> unreached = readers_;
    for (auto op = operators().rbegin(); op != operators().rend(); ++op) {
      if (!readers_.contains(op->number) && !(Encodes(*op) && used.contains(op->outputs[0])))
        continue;
      for (const int input : op->inputs) {
        if (!forms_.contains(input)) continue;
        used.insert(input);
        unreached.erase(op->number);
      }
    }
    if (!unreached.empty()) {
      Reject("node {} cannot be given its own copy of '{}', which reaches it indirectly",
             *unreached.begin(), Text(editor_.original(constant_).name()));
    }
    return used;
  }

  ModelEditor& editor_;
  Place constant_;
  std::set<int> readers_;
  std::set<int> forms_ = {constant_.index};  // the constant, and what encodings make of it
};

}  // namespace

Place Untie(ModelEditor& editor, Place constant, std::span<const int> readers) {
  Untier untier(editor, constant, readers);
  return untier.HasOtherReaders() ? untier.Copy() : constant;
}

}  // namespace snugfit::tflite
