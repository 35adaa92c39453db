#include "backends/cpu/kernels/quantize.h"

#include "backends/cpu/lower/image_rows.h"
#include "backends/cpu/lower/rules.h"

namespace snugfit::cpu {
namespace {

// A constant of more elements than this stays narrow in memory.
constexpr int64_t kMostKeptAsFloats = 256;

// Walks a quantised tensor in runs that share a scale.
class ScaleRuns {
 public:
  ScaleRuns(const TensorType& type, Quantization quantization)
      : quantization_(std::move(quantization)),
        dtype_(type.dtype),
        size_(SizeOf(type.dtype)),
        count_(type.elements()),
        run_(RunOfOneScale(type.shape, quantization_)) {}

  void Quantize(const KernelCall& call, Rounding rounding) const {
    call.ParallelRange(count_, 1, [&](int64_t begin, int64_t end) {
      const float* x = call.input(0);
      std::byte* y = call.outputs[0].data;
      if (!FillsVectors()) {
        return QuantizeElements(quantization_, run_, begin, end - begin, DType::kFloat32, x + begin,
                                dtype_, y + begin * size_, rounding);
      }
      ForEach({begin, end}, [&](const Grid& grid, int64_t at, int64_t count) {
        QuantizeRun(x + at, grid, rounding, y + at * size_, count);
      });
    });
  }

  void Dequantize(const KernelCall& call) const {
    call.ParallelRange(count_, 1, [&](int64_t begin, int64_t end) {
      const std::byte* x = call.inputs[0].data;
      float* y = call.output();
      if (!FillsVectors()) {
        return DequantizeElements(quantization_, run_, begin, end - begin, dtype_,
                                  x + begin * size_, y + begin);
      }
      ForEach({begin, end}, [&](const Grid& grid, int64_t at, int64_t count) {
        DequantizeRun(x + at * size_, grid, y + at, count);
      });
    });
  }

 private:
  bool FillsVectors() const { return size_ <= 2 && run_ > 1; }

  template <class Body>
  void ForEach(Interval elements, const Body& body) const {
    ForEachPiece(elements, run_, [&](int64_t run, Interval part) {
      const size_t channel = run % quantization_.scales.size();
      body(Grid{dtype_, quantization_.scales[channel], quantization_.zero_points[channel]},
           run * run_ + part.begin, part.size());
    });
  }

  Quantization quantization_;
  DType dtype_;
  int64_t size_;
  int64_t count_;
  int64_t run_;
};

void LowerQuantize(const op::Quantize& op, Lowering& lowering) {
  lowering.Emit({.kernel = [runs = ScaleRuns(lowering.output_type(), op.quantization),
                            rounding = op.rounding](const KernelCall& call) {
    runs.Quantize(call, rounding);
  }});
}

void LowerDequantize(const op::Dequantize& op, Lowering& lowering) {
  const TensorType& type = lowering.input_type(0);
  lowering.Emit({.kernel = [runs = ScaleRuns(type, op.quantization)](
                               const KernelCall& call) { runs.Dequantize(call); },
                 .never_ahead = SizeOf(type.dtype) <= 2 && type.elements() > kMostKeptAsFloats});
}

void LowerDequantizeBlocks(const op::DequantizeBlocks& op, Lowering& lowering) {
  const auto kernel = [format = op.format,
                       count = lowering.output_type().elements()](const KernelCall& call) {
    call.ParallelRange(count / kBlockElements, kBlockElements, [&](int64_t begin, int64_t end) {
      DequantizeBlockRun(format, call.inputs[0].data + begin * BytesOfBlock(format),
                         call.output() + begin * kBlockElements, end - begin);
    });
  };
  lowering.Emit({.kernel = kernel, .never_ahead = true});
}

}  // namespace

void AddQuantizeRules(LoweringRules& rules) {
  rules.Add(LowerQuantize, LowerDequantize, LowerDequantizeBlocks);
}

}  // namespace snugfit::cpu
