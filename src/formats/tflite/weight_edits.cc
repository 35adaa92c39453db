#include "formats/tflite/weight_edits.h"

#include "base/fail.h"
#include "formats/tflite/quantized_rules.h"
#include "formats/tflite/untie.h"

namespace snugfit::tflite {

SharedBytes ApplyEdits(const FlatModel& model, std::span<const WeightEdit> edits) {
  // All copies are made first, so that it is known which buffers end up shared.
  ModelEditor editor(model);
  std::vector<Place> tensors;
  for (const WeightEdit& edit : edits) {
    const Place tensor = model.FindTensor(edit.parameter->origin);
    const std::vector<int>& readers = edit.parameter->readers;
    tensors.push_back(readers.empty() ? tensor : Untie(editor, tensor, readers));
  }
  for (size_t i = 0; i < edits.size(); ++i) {
    const fb::Tensor& original = editor.original(tensors[i]);
    if (edits[i].quantization && !edits[i].quantization->empty()) {
      editor.SetQuantization(tensors[i], *edits[i].quantization);
    }
    if (!edits[i].bytes) continue;
    const SharedBytes content = PackedLike(original, edits[i].bytes);
    Ensure(content->size() == model.ContentOf(original)->size(),
           "an edit has the size of its tensor");
    editor.SetContent(tensors[i], content);
  }
  return std::move(editor).Finish();
}

}  // namespace snugfit::tflite
