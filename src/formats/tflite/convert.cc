#include "formats/tflite/convert.h"

#include "base/spliced_bytes.h"
#include "formats/tflite/model_editor.h"

namespace snugfit::tflite {
namespace {

// Circle extends TFLite's schema, but for one slot of a subgraph, where it reads a byte that means
// "channels first" and TFLite keeps an index into its debugging data.
SharedBytes MarkAsCircle(const FlatModel& model) {
  constexpr int64_t kIdentifierOffset = 4;
  std::map<int64_t, SharedBytes> patches;
  patches[kIdentifierOffset] = CopyBytes(std::as_bytes(std::span(kCircleIdentifier, 4)));
  for (const Subgraph& subgraph : model.subgraphs()) {
    const auto& fields = *reinterpret_cast<const flatbuffers::Table*>(subgraph.table);
    if (const uint8_t* field = fields.GetAddressOf(fb::SubGraph::VT_CIRCLE_CHANNELS_FIRST)) {
      patches[model.skeleton().PositionOf(field)] = OwnBytes({std::byte{0}});
    }
  }
  return OverlayBytes(model.file(), patches);
}

}  // namespace

SharedBytes Convert(const FlatModel& model, const SaveOptions& options) {
  if (options.as_circle && !model.is_circle()) {
    return Convert(FlatModel(MarkAsCircle(model)), options);
  }
  ModelEditor editor(model);
  for (const auto& [name, content] : options.metadata) editor.SetMetadata(name, CopyBytes(content));
  return std::move(editor).Finish();
}

}  // namespace snugfit::tflite
