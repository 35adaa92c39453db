#include "formats/onnx/editor.h"

#include <array>

#include "base/arithmetic.h"
#include "formats/onnx/schema.h"

namespace snugfit::onnx {
namespace {

// Before this version, an initializer must be listed among the graph's inputs too.
constexpr int64_t kFirstIrWithPlainInitializers = 4;

bool HoldsElements(const Field& field) {
  using F = TensorField;
  static constexpr std::array kNumbers = {F::kFloats,  F::kInt32s,  F::kInt64s,   F::kRaw,
                                          F::kDoubles, F::kUint64s, F::kExternal, F::kLocation};
  return std::ranges::contains(kNumbers, field.number);
}

MessageBuilder Dimension(int64_t size) { return MessageBuilder().Int(DimensionField::kSize, size); }

}  // namespace

MessageBuilder Entry(std::string_view key, std::string_view value) {
  return MessageBuilder().Text(EntryField::kKey, key).Text(EntryField::kValue, value);
}

MessageBuilder ValueInfo(const std::string& name, const TensorType& type, MessageBuilder shape) {
  for (const int64_t size : type.shape) shape.Message(ShapeField::kDimension, Dimension(size));
  MessageBuilder tensor;
  tensor.Int(TensorTypeField::kElementType, CodeOf(type.dtype));
  tensor.Message(TensorTypeField::kShape, shape);
  return MessageBuilder()
      .Text(ValueInfoField::kName, name)
      .Message(ValueInfoField::kType, MessageBuilder().Message(TypeField::kTensor, tensor));
}

Editor::Editor(const Model& model, std::string location)
    : model_(model), location_(std::move(location)), patch_(model.bytes) {
  for (const Variable& variable : model.variables) {
    reads_.push_back(static_cast<int>(variable.uses.size()) + (variable.is_output ? 1 : 0));
    names_.insert(variable.name);
  }
}

void Editor::Rebind(std::vector<Route> routes, NewTensor tensor, std::vector<NewTensor> operands) {
  Ensure(!routes.empty(), "a new tensor has a reader");
  for (const Route& route : routes) {
    Ensure(rebound_.insert(route.use).second, "an input gets one new tensor");
    // A copied view goes on reading the operands that say how to rearrange.
    for (const int view : std::span(route.views).subspan(operands.empty() ? 0 : 1)) {
      for (const Reference& input : std::span(model_.nodes[view].inputs).subspan(1)) {
        if (input.variable != kNone) ++reads_[input.variable];
      }
    }
  }
  rebindings_.push_back({std::move(routes), std::move(tensor), std::move(operands)});
}

void Editor::SetSize(const Declaration& declaration, int axis, int64_t size) {
  patch_.Replace(declaration.dimensions[axis]).Message(ShapeField::kDimension, Dimension(size));
}

void Editor::DropNotes(int variable) {
  for (const Declaration& note : model_.graphs[model_.variables[variable].graph].notes) {
    if (note.variable == variable) patch_.Remove(note.field);
  }
}

EditedModel Editor::Finish() {
  for (const auto& [node, slot] : rebound_) Release(model_.nodes[node].inputs[slot].variable);
  for (const auto& [routes, tensor, operands] : rebindings_) {
    // The name that the tensor had before any view but a plain alias.
    const auto& [use, views] = routes[0];
    const auto view =
        std::ranges::find_if(views, [&](int node) { return model_.nodes[node].op != "Identity"; });
    const Use first = view == views.end() ? use : Use{*view, 0};
    std::vector<std::string> names;
    for (size_t i = 0; i <= operands.size(); ++i) {
      names.push_back(ClaimName(model_.nodes[first.node].inputs[first.slot + i].name));
      AddInitializer(names[i], i == 0 ? tensor : operands[i - 1]);
    }
    for (const Route& route : routes) Redirect(route, names);
  }
  for (int index = 0; index < std::ssize(model_.tensors); ++index) {
    const StoredTensor& tensor = model_.tensors[index];
    if (dropped_.contains(tensor.variable)) continue;
    if (overwritten_.contains(index)) {
      Rewrite(tensor, overwritten_[index]);
    } else if (tensor.external && !location_.empty()) {
      Rewrite(tensor, tensor.bytes);
    }
  }
  return {patch_.Apply(), side_file_.Build()};
}

void Editor::Release(int variable) {
  for (std::vector<int> pending = {variable}; !pending.empty();) {
    const int released = pending.back();
    pending.pop_back();
    if (released == kNone || --reads_[released] > 0) continue;
    const Variable& unread = model_.variables[released];
    if (unread.producer == kNone) {
      if (unread.tensor != kNone) Drop(released);
      continue;
    }
    const StoredNode& node = model_.nodes[unread.producer];
    if (node.outputs.size() > 1) continue;
    Drop(released);
    for (int slot = 0; slot < std::ssize(node.inputs); ++slot) {
      if (!rebound_.contains({unread.producer, slot}))
        pending.push_back(node.inputs[slot].variable);
    }
  }
}

void Editor::Drop(int variable) {
  const Variable& unread = model_.variables[variable];
  patch_.Remove(unread.producer == kNone ? model_.tensors[unread.tensor].field
                                         : model_.nodes[unread.producer].field);
  for (const Declaration& input : model_.graphs[unread.graph].inputs) {
    if (input.variable == variable) patch_.Remove(input.field);
  }
  DropNotes(variable);
  dropped_.insert(variable);
  names_.erase(names_.find(unread.name));
}

std::string Editor::ClaimName(const std::string& wanted) {
  std::string name = wanted;
  for (int serial = 1; names_.contains(name); ++serial) name = Format("{}_{}", wanted, serial);
  names_.insert(name);
  return name;
}

// In the main graph, where every subgraph sees it.
void Editor::AddInitializer(const std::string& name, const NewTensor& tensor) {
  MessageBuilder message;
  for (const int64_t size : tensor.type.shape) message.Int(TensorField::kDims, size);
  message.Int(TensorField::kElementType, CodeOf(tensor.type.dtype)).Text(TensorField::kName, name);
  Store(message, tensor.bytes, tensor.external, SizeOf(tensor.type.dtype));
  MessageBuilder& graph = patch_.AtEndOf(model_.main().field);
  graph.Message(GraphField::kInitializer, message);
  if (model_.ir_version < kFirstIrWithPlainInitializers) {
    graph.Message(GraphField::kInput, ValueInfo(name, tensor.type));
  }
}

// The views may have other readers, so the route gets copies of them.
void Editor::Redirect(const Route& route, std::vector<std::string> sources) {
  const StoredNode& reader = model_.nodes[route.use.node];
  for (const int view : route.views) {
    if (model_.nodes[view].op == "Identity") continue;
    sources = {CopyView(view, sources, patch_.Before(reader.field))};
  }
  patch_.Replace(reader.inputs[route.use.slot].field).Text(NodeField::kInput, sources[0]);
}

std::string Editor::CopyView(int view, const std::vector<std::string>& sources,
                             MessageBuilder& place) {
  const StoredNode& node = model_.nodes[view];
  std::string result = ClaimName(node.outputs[0].name);
  MessageBuilder copy;
  for (const std::string& source : sources) copy.Text(NodeField::kInput, source);
  copy.Text(NodeField::kOutput, result);
  for (const Field& field : patch_.reader().Fields(node.field)) {
    const bool renamed = field.number == NodeField::kOutput || field.number == NodeField::kName ||
                         (field.number == NodeField::kInput &&
                          field.start <= node.inputs[sources.size() - 1].field.start);
    if (!renamed) copy.Raw(patch_.reader().Whole(field));
  }
  place.Message(GraphField::kNode, copy);
  return result;
}

void Editor::Rewrite(const StoredTensor& tensor, SharedBytes bytes) {
  for (const Field& field : patch_.reader().Fields(tensor.field)) {
    if (HoldsElements(field)) patch_.Remove(field);
  }
  const DType dtype = DTypeFromCode(tensor.element_type).value_or(DType::kInt64);
  Store(patch_.AtEndOf(tensor.field), std::move(bytes), tensor.external, SizeOf(dtype));
}

void Editor::Store(MessageBuilder& tensor, SharedBytes bytes, bool external, int64_t alignment) {
  if (!external || location_.empty()) {
    tensor.Bytes(TensorField::kRaw, std::move(bytes));
    return;
  }
  const int64_t offset = RoundUp(side_bytes_, alignment);
  tensor.Message(TensorField::kExternal, Entry("location", location_))
      .Message(TensorField::kExternal, Entry("offset", std::to_string(offset)))
      .Message(TensorField::kExternal, Entry("length", std::to_string(bytes->size())))
      .Int(TensorField::kLocation, kExternalLocation);
  side_file_.Raw(OwnBytes(std::vector<std::byte>(offset - side_bytes_)));
  side_bytes_ = offset + bytes->size();
  side_file_.Raw(std::move(bytes));
}

}  // namespace snugfit::onnx
