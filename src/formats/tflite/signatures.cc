#include "formats/tflite/signatures.h"

#include <map>

#include "formats/tflite/quantized.h"

namespace snugfit::tflite {
namespace {

using Aliases = flatbuffers::Vector<flatbuffers::Offset<fb::TensorAlias>>;

std::vector<TensorInfo> DescribeTensors(const Subgraph& subgraph, std::span<const int32_t> indices,
                                        const Aliases* aliases) {
  std::map<int64_t, std::string> names;
  for (const fb::TensorAlias* alias : Tables(aliases)) names[alias->tensor()] = Text(alias->name());
  std::vector<TensorInfo> infos;
  for (const int index : indices) {
    const fb::Tensor& tensor = *subgraph.tensors[index];
    // A type that we lack shows as bytes, and is listed as unsupported.
    const DType dtype = DTypeOf(tensor).value_or(DType::kUint8);
    infos.push_back({Text(tensor.name()),
                     names[index],
                     {dtype, DeclaredShape(tensor)},
                     QuantizationOf(tensor)});
  }
  return infos;
}

EntryPoint MakeEntryPoint(const FlatModel& model, const fb::SignatureDef& definition) {
  const Subgraph& subgraph = model.subgraph(definition.subgraph());
  return {
      static_cast<int>(definition.subgraph()),
      {Text(definition.key()), DescribeTensors(subgraph, subgraph.inputs(), definition.inputs()),
       DescribeTensors(subgraph, subgraph.outputs(), definition.outputs())}};
}

}  // namespace

std::vector<EntryPoint> ListEntryPoints(const FlatModel& model) {
  std::vector<const fb::SignatureDef*> definitions = Tables(model.root().signatures());
  const auto main = std::ranges::find(definitions, 0U, &fb::SignatureDef::subgraph);
  std::vector<EntryPoint> entries;
  if (main == definitions.end()) {
    entries.push_back(MakeEntryPoint(model, EmptyTable<fb::SignatureDef>()));
  } else {
    std::rotate(definitions.begin(), main, main + 1);
  }
  for (const fb::SignatureDef* definition : definitions) {
    entries.push_back(MakeEntryPoint(model, *definition));
  }
  return entries;
}

}  // namespace snugfit::tflite
