#include "backends/cpu/lower/lowering.h"

#include "backends/cpu/lower/panels.h"

namespace snugfit::cpu {

Lowering::Lowering(const Graph& graph, const LowerOptions& options)
    : graph_(graph),
      options_(options),
      readers_(graph.Readers()),
      is_output_(graph.tensors.size()),
      absorbed_(graph.nodes.size()),
      conversions_(graph.tensors.size()) {
  program_.places.resize(graph.tensors.size());
  for (const TensorId output : graph.outputs) is_output_[output] = true;
  for (const TensorId input : graph.inputs) {
    program_.places[input] = {AddBuffer(input, {}, graph.tensors[input].kind)};
  }
}

Program Lowering::Run(const LoweringRules& rules) && {
  for (size_t index = 0; index < graph_.nodes.size(); ++index) {
    if (absorbed_[index]) continue;
    node_ = &graph_.nodes[index];
    const auto* rule = rules.Find(node_->op);
    if (rule == nullptr) Reject("{} has no CPU kernel", Describe(node_->op, node_->origin));
    (*rule)(node_->op, *this);
  }
  for (const TensorId output : graph_.outputs) program_.outputs.push_back(Read(output));
  return std::move(program_);
}

BufferId Lowering::AddBuffer(TensorId id, const Layout& layout, TensorKind kind) {
  program_.buffers.push_back({id, layout, layout.Bytes(type(id)), graph_.tensors[id].role, kind});
  step_of_buffer_.push_back(-1);
  return static_cast<BufferId>(program_.buffers.size() - 1);
}

Operand Lowering::Read(TensorId id, const Layout& layout) {
  std::optional<Operand>& place = program_.places[id];
  if (!place) {
    Ensure(IsAvailable(id), "a tensor is computed before it is read");
    place = {AddBuffer(id, layout, graph_.tensors[id].kind)};
  }
  const Operand own = *place;
  if (program_.buffers[own.buffer].layout == layout) return own;
  if (const std::optional<Operand> converted = FindConversion(id, layout)) return *converted;
  return Convert(id, layout == Layout{} ? own : Read(id), layout);
}

Operand Lowering::ReadForm(TensorId id, const Layout& layout, Task convert, bool shared) {
  if (const auto converted = FindConversion(id, layout); converted && shared) return *converted;
  const Operand dense = Read(id);
  const BufferId form = AddBuffer(id, layout, TensorKind::kComputed);
  if (shared) conversions_[id].push_back(form);
  Emit(std::move(convert), {dense}, {form});
  return {form};
}

std::optional<Operand> Lowering::FindConversion(TensorId id, const Layout& layout) const {
  for (const BufferId converted : conversions_[id]) {
    if (program_.buffers[converted].layout == layout) return Operand{converted};
  }
  return std::nullopt;
}

Operand Lowering::Convert(TensorId id, const Operand& from, const Layout& layout) {
  const BufferId converted = AddBuffer(id, layout, TensorKind::kComputed);
  conversions_[id].push_back(converted);
  Emit(layout == Layout{} ? UnpackTask(program_.buffers[from.buffer].layout) : PackTask(layout),
       {from}, {converted});
  return {converted};
}

Layout Lowering::LayoutOf(TensorId id) const {
  const std::optional<Operand>& place = program_.places[id];
  return place ? program_.buffers[place->buffer].layout : Layout{};
}

BufferId Lowering::Write(TensorId id, const Layout& layout) {
  const BufferId buffer = AddBuffer(id, layout, TensorKind::kComputed);
  program_.places[id] = {buffer};
  return buffer;
}

void Lowering::EmitView(int64_t offset, const Layout& layout) {
  Operand view = Input(0, layout);
  view.offset += offset;
  program_.places[node_->outputs[0]] = view;
  Role& role = program_.buffers[view.buffer].role;
  if (graph_.tensors[node_->outputs[0]].role == Role::kGradient && role == Role::kBackProp) {
    role = Role::kGradient;
  }
}

void Lowering::Emit(Task task, std::vector<Operand> inputs, std::vector<BufferId> outputs) {
  if (task.name.empty()) task.name = node_->op.Name();
  task.origin = node_->origin;
  if (task.work == 0) {
    int64_t elements = 0;
    for (const TensorId input : node_->inputs) elements += type(input).elements();
    for (const TensorId output : node_->outputs) elements += type(output).elements();
    task.work = kWorkPerElement * static_cast<double>(elements);
  }
  for (const BufferId output : outputs) {
    step_of_buffer_[output] = static_cast<int>(program_.steps.size());
  }
  program_.steps.push_back(
      {std::make_shared<const Task>(std::move(task)), std::move(inputs), std::move(outputs)});
}

void Lowering::Emit(Task task) {
  std::vector<Operand> inputs;
  std::vector<BufferId> outputs;
  inputs.reserve(node_->inputs.size());
  outputs.reserve(node_->outputs.size());
  for (const TensorId input : node_->inputs) inputs.push_back(Read(input));
  for (const TensorId output : node_->outputs) outputs.push_back(Write(output));
  Emit(std::move(task), std::move(inputs), std::move(outputs));
}

bool Lowering::IsAvailable(TensorId id) const {
  return program_.places[id] || graph_.tensors[id].kind != TensorKind::kComputed;
}

const Node* Lowering::SoleReader(TensorId id) const {
  if (readers_[id].size() != 1 || is_output_[id] || absorbed_[readers_[id][0]]) return nullptr;
  return &graph_.nodes[readers_[id][0]];
}

bool Lowering::AccumulateInPlace(TensorId id) {
  const BufferId buffer = Read(id, LayoutOf(id)).buffer;
  const int step = step_of_buffer_[buffer];
  if (SoleReader(id) == nullptr || program_.buffers[buffer].tensor != id || step < 0 ||
      !program_.steps[step].task->can_accumulate) {
    return false;
  }
  program_.buffers[buffer].accumulator = true;
  return true;
}

BufferId Lowering::WriteAccumulator(TensorId id, const Layout& layout) {
  const BufferId buffer = Write(id, layout);
  program_.buffers[buffer].accumulator = true;
  return buffer;
}

}  // namespace snugfit::cpu
