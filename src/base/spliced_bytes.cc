#include "base/spliced_bytes.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace snugfit {
namespace {

class JoinedBytes final : public ByteSource {
 public:
  explicit JoinedBytes(std::vector<SharedBytes> pieces) : pieces_(std::move(pieces)) {
    for (const SharedBytes& piece : pieces_) starts_.push_back(CheckedAdd(size(), piece->size()));
  }

  int64_t size() const override { return starts_.back(); }
  void Read(int64_t offset, std::span<std::byte> target) const override {
    RequireWithin(offset, std::ssize(target), size());
    auto index = std::ranges::upper_bound(starts_, offset) - starts_.begin() - 1;
    for (; !target.empty(); ++index) {
      const int64_t count = std::min<int64_t>(std::ssize(target), starts_[index + 1] - offset);
      pieces_[index]->Read(offset - starts_[index], target.first(count));
      target = target.subspan(count);
      offset += count;
    }
  }

 private:
  std::vector<SharedBytes> pieces_;
  std::vector<int64_t> starts_ = {0};  // of each piece, and then the end
};

}  // namespace

SharedBytes JoinBytes(std::vector<SharedBytes> pieces) {
  return std::make_shared<JoinedBytes>(std::move(pieces));
}

SharedBytes OverlayBytes(const SharedBytes& base, const std::map<int64_t, SharedBytes>& patches) {
  std::vector<SharedBytes> pieces;
  int64_t done = 0;
  for (const auto& [offset, patch] : patches) {
    if (offset < done) Reject("the file is damaged: two of its parts overlap at offset {}", offset);
    pieces.push_back(SliceBytes(base, done, offset - done));
    pieces.push_back(patch);
    done = offset + patch->size();
  }
  pieces.push_back(SliceBytes(base, done, base->size() - done));
  return JoinBytes(std::move(pieces));
}

}  // namespace snugfit
