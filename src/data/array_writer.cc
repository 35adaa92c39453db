#include "data/array_writer.h"

#include "base/arithmetic.h"
#include "base/convert.h"

namespace snugfit {

void ArrayWriter::Append(std::span<const double> numbers) {
  const size_t end = pending_.size();
  pending_.resize(end + numbers.size() * SizeOf(dtype_));
  ConvertElements(DType::kFloat64, numbers.data(), dtype_, pending_.data() + end,
                  std::ssize(numbers));
  if (std::ssize(pending_) >= 16 * kKiB) Flush();
}

StoredArray ArrayWriter::Finish(Shape shape) {
  Flush();
  StoredArray array{{dtype_, std::move(shape)}, spill_};
  Ensure(array.type.bytes() == spill_->size(), "an array has the elements that were appended");
  return array;
}

void ArrayWriter::Flush() {
  spill_->Write(spill_->size(), pending_);
  pending_.clear();
}

}  // namespace snugfit
