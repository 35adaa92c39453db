#include "data/label_names.h"

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/unicode.h"
#include "data/fortran_order.h"

namespace snugfit {
namespace {

// Beyond these, the column holds ids or prose.
constexpr int64_t kMostClasses = 100'000;
constexpr int64_t kLongestLabel = 255;

}  // namespace

bool IsStorableName(std::string_view name) {
  return !name.empty() && std::ssize(name) <= kLongestLabel &&
         name.find_first_of("\r\n") == std::string::npos && IsUtf8(name);
}

void RequireLabel(std::string_view name) {
  if (IsStorableName(name)) return;
  if (name.empty()) Reject("a label is empty");
  if (!IsUtf8(name)) Reject("the label '{}' is not in UTF-8; save the data in that encoding", name);
  Reject("the label '{:.40}' is not one line of at most {} bytes", name, kLongestLabel);
}

int64_t HeapBytesOf(std::span<const std::string> names) {
  int64_t bytes = 0;
  // With room for the list to grow, or for a tree to find them in.
  for (const std::string& name : names) bytes += 4 * sizeof(std::string) + name.size();
  return bytes;
}

void LabelWriter::Append(std::string_view name) {
  auto entry = numbers_.find(name);
  if (entry == numbers_.end()) {
    RequireLabel(name);
    if (std::ssize(numbers_) == kMostClasses) Reject("there are over {} labels", kMostClasses);
    entry = numbers_.emplace(name, numbers_.size()).first;
  }
  const double number = entry->second;
  array_.Append({&number, 1});
}

StoredArray LabelWriter::Finish(Shape shape) {
  auto names = std::make_shared<std::vector<std::string>>(numbers_.size());
  while (!numbers_.empty()) {
    auto entry = numbers_.extract(numbers_.begin());
    (*names)[entry.mapped()] = std::move(entry.key());
  }
  StoredArray array = array_.Finish(std::move(shape));
  array.names = std::move(names);
  return array;
}

StoredArray StoreLabels(const ArrayHeader& header, ByteStream& stream) {
  const Shape& shape = header.type.shape;
  if (header.fortran_order && OrderMatters(shape)) Reject("it holds strings in Fortran order");
  const int64_t count = ElementCount(shape);
  const SharedBytes strings =
      stream.Rest(CheckedMul(count, header.string_bytes), std::make_shared<SpillFile>());
  LabelWriter labels;
  std::string stored(header.string_bytes, '\0');
  for (int64_t index = 0; index < count; ++index) {
    strings->Read(index * header.string_bytes, std::as_writable_bytes(std::span(stored)));
    std::string_view rest = stored;
    const std::string name = TakeAsUtf8(rest, header.string_encoding);
    if (!rest.empty()) Reject("label {} is not valid {}", index, header.string_encoding);
    labels.Append(name.substr(0, name.find('\0')));  // without the zeros that pad it
  }
  return labels.Finish(shape);
}

}  // namespace snugfit
