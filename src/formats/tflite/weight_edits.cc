#include "formats/tflite/weight_edits.h"

#include "base/fail.h"
#include "formats/tflite/untie.h"

namespace snugfit::tflite {

SharedBytes ApplyEdits(const FlatModel& model, std::span<const WeightEdit> edits) {
  // All copies are made first, so that it is known which buffers end up shared.
  ModelEditor editor(model);
  std::vector<Place> tensors;
  for (const auto& [parameter, bytes] : edits) {
    const Place tensor = model.FindTensor(parameter->origin);
    Ensure(bytes->size() == model.ContentOf(editor.original(tensor))->size(),
           "an edit has the size of its tensor");
    tensors.push_back(parameter->readers.empty() ? tensor
                                                 : Untie(editor, tensor, parameter->readers));
  }
  for (size_t i = 0; i < edits.size(); ++i) editor.SetContent(tensors[i], edits[i].bytes);
  return std::move(editor).Finish();
}

}  // namespace snugfit::tflite
