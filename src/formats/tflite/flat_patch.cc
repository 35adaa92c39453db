#include "formats/tflite/flat_patch.h"

#include <cstring>

#include "base/arithmetic.h"
#include "base/spliced_bytes.h"

namespace snugfit::tflite {
namespace {

constexpr int kWordBytes = 4;   // of an offset, and of a vector's length
constexpr int kFieldBytes = 8;  // of the widest field
constexpr int kFirstField = 2;  // a vtable starts with its own size and its table's
constexpr int64_t kMaxTableBytes = 0xFFFF;

uint32_t OffsetBetween(Position from, Position to) {
  if (to - from >= FLATBUFFERS_MAX_BUFFER_SIZE) {
    Reject("the changed model would outgrow the 2 GiB that a FlatBuffer can hold");
  }
  return static_cast<uint32_t>(to - from);
}

void Store(std::vector<std::byte>& bytes, int64_t offset, uint32_t word) {
  std::memcpy(bytes.data() + offset, &word, sizeof(word));
}

// The verifier has seen that it lies within the file.
std::vector<uint16_t> VTableOf(const flatbuffers::Table* table) {
  if (table == nullptr) return {0, kWordBytes};
  const auto* entries = reinterpret_cast<const uint16_t*>(table->GetVTable());
  if (entries[0] < 2 * kFirstField || entries[1] < kWordBytes) {
    Reject("the file is damaged: one of its tables is too short");
  }
  return {entries, entries + entries[0] / 2};
}

bool IsReference(const flatbuffers::TypeCode& type) {
  return type.is_repeating != 0 || type.base_type == flatbuffers::ET_STRING ||
         type.base_type == flatbuffers::ET_SEQUENCE;
}

// For a field newer than our schema: whether it has a whole aligned word to itself.
bool FillsWord(std::span<const uint16_t> vtable, int offset) {
  const auto intrudes = [&](int other) { return other > offset && other < offset + kWordBytes; };
  return offset % kWordBytes == 0 && offset + kWordBytes <= vtable[1] &&
         std::ranges::none_of(vtable.subspan(kFirstField), intrudes);
}

}  // namespace

Position FlatPatch::Prepend(SharedBytes bytes) {
  front_ -= bytes->size();
  prepended_.push_back(std::move(bytes));
  return front_;
}

Position FlatPatch::Align(int64_t size, int64_t alignment, int64_t remainder) {
  const int64_t padding = (front_ - size - remainder) & (alignment - 1);
  if (padding > 0) Prepend(OwnBytes(std::vector<std::byte>(padding)));
  return front_ - size;
}

Position FlatPatch::AddVector(const SharedBytes& elements, int64_t count, int64_t alignment) {
  Align(elements->size(), alignment);
  Prepend(elements);
  const uint32_t length = OffsetBetween(0, count);
  return Prepend(CopyBytes(std::as_bytes(std::span(&length, 1))));
}

Position FlatPatch::AddBytes(const SharedBytes& bytes) {
  return AddVector(bytes, bytes->size(), kAlignment);
}

Position FlatPatch::AddString(std::string_view text) {
  const std::string terminated = std::string(text) + '\0';
  return AddVector(CopyBytes(std::as_bytes(std::span(terminated))), std::ssize(text), kWordBytes);
}

Position FlatPatch::AddIntegers(std::span<const int32_t> integers) {
  return AddVector(CopyBytes(std::as_bytes(integers)), std::ssize(integers), kWordBytes);
}

Position FlatPatch::AddReferences(std::span<const Position> targets) {
  std::vector<std::byte> offsets(targets.size() * kWordBytes);
  const Position first = Align(std::ssize(offsets), kWordBytes);
  for (int64_t index = 0; index < std::ssize(targets); ++index) {
    Store(offsets, index * kWordBytes, OffsetBetween(first + index * kWordBytes, targets[index]));
  }
  return AddVector(OwnBytes(std::move(offsets)), std::ssize(targets), kWordBytes);
}

// What the base's fields refer to, by each field's distance from the start of the table. A field
// that the schema lacks counts if it could: a word that leads to an aligned place further on.
std::map<int, Position> FlatPatch::ReferencesOf(const TableDraft& draft) const {
  std::map<int, Position> references;
  const std::vector<uint16_t> vtable = VTableOf(draft.base);
  for (size_t slot = 0; slot + kFirstField < vtable.size(); ++slot) {
    const int offset = vtable[slot + kFirstField];
    const bool known = slot < draft.layout->num_elems;
    if (offset == 0) continue;
    if (known ? !IsReference(draft.layout->type_codes[slot]) : !FillsWord(vtable, offset)) continue;
    RequireWithin(offset, kWordBytes, vtable[1]);
    const Position table = skeleton_.PositionOf(draft.base);
    const Position target = table + offset + ReadNumber<uint32_t>(*file_, table + offset);
    if (known ||
        (target % kWordBytes == 0 && target >= table + vtable[1] && target < skeleton_.size())) {
      references[offset] = target;
    }
  }
  return references;
}

Position FlatPatch::AddTable(const TableDraft& draft) {
  const Position base = draft.base == nullptr ? 0 : skeleton_.PositionOf(draft.base);
  if (draft.base != nullptr && draft.numbers.empty() && draft.references.empty()) return base;
  std::vector<uint16_t> vtable = VTableOf(draft.base);
  std::vector<std::byte> table(vtable[1]);
  SliceBytes(file_, base, vtable[1])->Read(0, table);

  // Changed fields go after the old ones, whose widths we need not know.
  const auto append = [&](flatbuffers::voffset_t field) {
    const auto offset = static_cast<int>(RoundUp(std::ssize(table), kWordBytes));
    if (offset + kWordBytes > kMaxTableBytes) Reject("a table of the file is too large to change");
    table.resize(offset + kWordBytes);
    vtable.resize(std::max<size_t>(vtable.size(), field / 2 + 1));
    vtable[field / 2] = offset;
    return offset;
  };
  std::map<int, Position> references = ReferencesOf(draft);
  for (const auto& [field, number] : draft.numbers) Store(table, append(field), number);
  for (const auto& [field, target] : draft.references) references[append(field)] = target;
  vtable[0] = vtable.size() * sizeof(uint16_t);
  vtable[1] = table.size();

  const Position position = Align(std::ssize(table), kFieldBytes, base % kFieldBytes);
  Store(table, 0, vtable[0]);  // the distance back to the vtable
  for (const auto& [offset, target] : references) {
    Store(table, offset, OffsetBetween(position + offset, target));
  }
  Prepend(OwnBytes(std::move(table)));
  Prepend(CopyBytes(std::as_bytes(std::span(vtable))));
  return position;
}

int64_t FlatPatch::SetRoot(Position root) {
  if (front_ == 0) return 0;
  std::vector<std::byte> header(kHeaderBytes);
  file_->Read(0, header);
  Store(header, 0, OffsetBetween(Align(kHeaderBytes, kAlignment), root));
  return -Prepend(OwnBytes(std::move(header)));
}

SharedBytes FlatPatch::Result() const {
  std::vector<SharedBytes> pieces(prepended_.rbegin(), prepended_.rend());
  pieces.push_back(file_);
  std::map<int64_t, SharedBytes> patches;
  for (const auto& [position, bytes] : overwrites_) patches[position - front_] = bytes;
  return OverlayBytes(JoinBytes(std::move(pieces)), patches);
}

}  // namespace snugfit::tflite
