#pragma once

#include <span>
#include <vector>

#include "formats/tflite/flat_model.h"
#include "formats/tflite/flat_patch.h"

namespace snugfit::tflite {

struct TensorDraft {
  const fb::Tensor* base = nullptr;
  TableDraft table;
  uint32_t buffer = 0;
};

struct OperatorDraft {
  const fb::Operator* base = nullptr;
  int number = 0;  // in the original file; a copy has its source's
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
};

// Collects changes to a model's tensors and wiring, and gives the file that has them.
class ModelEditor {
 public:
  explicit ModelEditor(const FlatModel& model);

  const FlatModel& model() const { return model_; }
  // Of a new tensor, the one that it was copied from.
  const fb::Tensor& original(Place tensor) const;
  std::vector<OperatorDraft>& operators(int subgraph) { return subgraphs_[subgraph].operators; }

  // Each returns the index of a new tensor in that subgraph.
  int CopyTensor(Place tensor);
  int AddConstant(int subgraph, const std::string& name, fb::TensorType type, const Array& content);
  // One that an operator computes. -1 marks a dynamic axis.
  int AddTensor(int subgraph, const std::string& name, fb::TensorType type, const Shape& shape);

  // After all others, with the defaults for its options.
  void AppendOperator(int subgraph, fb::Builtin code, fb::Options options,
                      const std::vector<int32_t>& inputs, int32_t output);
  // Makes it the only output of its subgraph, and of the signatures that lead there.
  void SetOutput(Place tensor, std::string_view alias);

  // Writes over the old content, unless the size differs or something else shares those bytes.
  void SetContent(Place tensor, const SharedBytes& content);
  // Likewise. A negative axis is that of a bias, which has but one.
  void SetQuantization(Place tensor, const Quantization& quantization);
  // Changes the shape, and the shape signature unless that axis is dynamic.
  void Resize(Place tensor, int axis, int32_t size);
  // Adds an entry, or replaces those of that name.
  void SetMetadata(const std::string& name, const SharedBytes& content);

  SharedBytes Finish() &&;

 private:
  struct SubgraphDraft {
    std::vector<TensorDraft> tensors;
    std::vector<OperatorDraft> operators;
    std::vector<Position> appended;  // operators
    std::optional<Position> outputs;
  };

  TensorDraft& draft(Place tensor) { return subgraphs_[tensor.subgraph].tensors[tensor.index]; }
  bool IsSoleUser(const TensorDraft& tensor) const;
  bool OverwriteQuantization(Place tensor, const Quantization& quantization);
  uint32_t AddBuffer(const SharedBytes& content);
  void GiveNewBuffer(TensorDraft& tensor, const SharedBytes& content);

  // Points `field` at a new list, unless `tables` are the original's.
  void SetList(TableDraft& parent, flatbuffers::voffset_t field, std::span<const Position> tables);
  Position AddOperator(const OperatorDraft& op);
  Position AddSubgraph(int index);
  Position AddRoot();
  void NoteAbsoluteOffset(Position table, const void* base, flatbuffers::voffset_t field);
  void MoveAbsoluteOffsets(int64_t distance);

  const FlatModel& model_;
  FlatPatch patch_;
  std::vector<SubgraphDraft> subgraphs_;
  std::vector<Position> codes_;
  std::vector<Position> signatures_;
  std::vector<Position> buffers_;
  std::vector<std::pair<std::string, Position>> metadata_;
  std::map<const void*, int> scale_users_;         // of each vector in the tensors' quantisations
  std::map<Position, uint64_t> absolute_offsets_;  // fields that count from the start of the file
};

}  // namespace snugfit::tflite
