#pragma once

#include <set>

#include "formats/onnx/views.h"
#include "formats/onnx/wire_patch.h"

namespace snugfit::onnx {

struct NewTensor {
  TensorType type;
  SharedBytes bytes;
  bool external = false;
};

// The bytes of a model, and of its side file. Both refer to the original's, and copy nothing.
struct EditedModel {
  SharedBytes model;
  SharedBytes side_file;
};

MessageBuilder Entry(std::string_view key, std::string_view value);
// The axes of `type` follow the dimensions that `shape` has already.
MessageBuilder ValueInfo(const std::string& name, const TensorType& type,
                         MessageBuilder shape = {});

// Changes a model's tensors, and leaves all else as it is stored.
class Editor {
 public:
  // Given a location, all external data moves into one new side file of that name.
  explicit Editor(const Model& model, std::string location = "");

  // Every reader of the tensor gets the new elements.
  void Overwrite(int tensor, SharedBytes bytes) { overwritten_[tensor] = std::move(bytes); }
  // Only these routes get the new tensor. What loses its last reader by that is dropped, and the
  // new tensor inherits its name. `operands`, if any, replace the other inputs of each first view.
  void Rebind(std::vector<Route> routes, NewTensor tensor, std::vector<NewTensor> operands = {});

  void SetSize(const Declaration& declaration, int axis, int64_t size);
  void DropNotes(int variable);

  // For new nodes. The name is changed if it is taken.
  std::string ClaimName(const std::string& wanted);
  void AddInitializer(const std::string& name, const NewTensor& tensor);
  WirePatch& patch() { return patch_; }

  EditedModel Finish();

 private:
  struct Rebinding {
    std::vector<Route> routes;
    NewTensor tensor;
    std::vector<NewTensor> operands;
  };

  void Release(int variable);
  void Drop(int variable);
  void Redirect(const Route& route, std::vector<std::string> sources);
  std::string CopyView(int view, const std::vector<std::string>& sources, MessageBuilder& place);
  void Rewrite(const StoredTensor& tensor, SharedBytes bytes);
  void Store(MessageBuilder& tensor, SharedBytes bytes, bool external, int64_t alignment);

  const Model& model_;
  std::string location_;
  WirePatch patch_;
  MessageBuilder side_file_;
  int64_t side_bytes_ = 0;
  std::map<int, SharedBytes> overwritten_;
  std::vector<Rebinding> rebindings_;
  std::set<Use> rebound_;
  std::vector<int> reads_;  // by variable
  std::set<int> dropped_;   // variables
  std::multiset<std::string> names_;
};

}  // namespace snugfit::onnx
