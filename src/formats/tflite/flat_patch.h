#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "formats/tflite/skeleton.h"

namespace snugfit::tflite {

// Where an object lies, counted from the start of the original file. New objects have negative
// positions.
using Position = int64_t;

// A table to be: a copy of `base` with some fields changed.
struct TableDraft {
  const flatbuffers::TypeTable* layout = nullptr;
  const flatbuffers::Table* base = nullptr;  // null for a table from scratch
  std::map<flatbuffers::voffset_t, uint32_t> numbers;
  std::map<flatbuffers::voffset_t, Position> references;

  template <class T>
  static TableDraft Of(const T* base) {
    return {T::MiniReflectTypeTable(), reinterpret_cast<const flatbuffers::Table*>(base)};
  }
};

// Changes a FlatBuffer without rebuilding it, so that what we do not understand survives. Offsets
// point forward only: new objects go in front of the original, each before those it refers to, and
// a new root leads to them. Nothing is copied until the result is read.
class FlatPatch {
 public:
  // The original moves by a multiple of this, and new byte vectors start at one.
  static constexpr int64_t kAlignment = 64;

  FlatPatch(SharedBytes file, const Skeleton& skeleton)
      : file_(std::move(file)), skeleton_(skeleton) {}

  Position AddBytes(const SharedBytes& bytes);
  Position AddString(std::string_view text);
  Position AddIntegers(std::span<const int32_t> integers);
  template <class T>
  Position AddNumbers(const std::vector<T>& numbers) {
    return AddVector(CopyBytes(std::as_bytes(std::span(numbers))), std::ssize(numbers), sizeof(T));
  }
  Position AddReferences(std::span<const Position> targets);
  // A draft without changes is its base. In a copy, unchanged fields keep their distance from the
  // start of the table.
  Position AddTable(const TableDraft& draft);

  void Overwrite(Position position, SharedBytes bytes) { overwrites_[position] = std::move(bytes); }
  template <class T>
  void OverwriteNumber(Position position, T number) {
    Overwrite(position, CopyBytes(std::as_bytes(std::span(&number, 1))));
  }

  // Ends the additions, and returns how far the original has moved.
  int64_t SetRoot(Position root);
  SharedBytes Result() const;

 private:
  // Pads so that `size` bytes prepended next start at `remainder` modulo `alignment`, and returns
  // that start.
  Position Align(int64_t size, int64_t alignment, int64_t remainder = 0);
  Position Prepend(SharedBytes bytes);
  Position AddVector(const SharedBytes& elements, int64_t count, int64_t alignment);
  std::map<int, Position> ReferencesOf(const TableDraft& draft) const;

  SharedBytes file_;
  const Skeleton& skeleton_;
  std::vector<SharedBytes> prepended_;  // from the back to the front
  Position front_ = 0;
  std::map<Position, SharedBytes> overwrites_;
};

}  // namespace snugfit::tflite
