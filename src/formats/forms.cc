#include "formats/forms.h"

#include "graph/ops/axis_order.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"
#include "graph/ops/quantize.h"

namespace snugfit {
namespace {

std::vector<int> ToChannelsFirst() { return {0, 3, 1, 2}; }

bool Transposes(TensorForm form, int rank) { return form.channels_first && rank == 4; }

}  // namespace

TensorInfo InForm(TensorInfo own, TensorForm form) {
  if (form.as_float) {
    own.type.dtype = DType::kFloat32;
    own.quantization = {};
  }
  if (Transposes(form, own.type.rank())) {
    own.type.shape = Permute(own.type.shape, ToChannelsFirst());
    own.quantization.axis = InversePermutation(ToChannelsFirst())[own.quantization.axis & 3];
  }
  return own;
}

Value FromForm(Value held, const TensorInfo& own, TensorForm form) {
  if (Transposes(form, held.rank())) held = Transpose(held, InversePermutation(ToChannelsFirst()));
  if (!form.as_float) return held;
  return own.quantization.empty() ? Cast(held, own.type.dtype)
                                  : Quantize(held, own.quantization, own.type.dtype);
}

Value ToForm(Value value, const TensorInfo& own, TensorForm form) {
  if (form.as_float) {
    value = own.quantization.empty() ? Cast(value, DType::kFloat32)
                                     : Dequantize(value, own.quantization);
  }
  return Transposes(form, value.rank()) ? Transpose(value, ToChannelsFirst()) : value;
}

}  // namespace snugfit
