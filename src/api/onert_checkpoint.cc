#include "api/onert_checkpoint.h"

#include <set>

#include "base/fail.h"
#include "base/input_file.h"

namespace snugfit {
namespace {

// The magic number 429, the schema 1 and a reserved zero. A safetensors header of this length would
// not be padded as ours are.
constexpr uint32_t kOnertMagic = 0x0001'01AD;
constexpr int64_t kOnertWordBytes = sizeof(uint32_t);
constexpr int64_t kOnertFooterBytes = 2 * kOnertWordBytes;  // the step and the epoch
constexpr int64_t kMostOnertTensors = 100'000;

// The file: a header of five words, a section of weights, one for each of Adam's moments, a footer.
class OnertCheckpoint {
 public:
  explicit OnertCheckpoint(SharedBytes file) : file_(std::move(file)), count_(Word(4)) {
    const int64_t footer = Word(3);
    if (count_ > kMostOnertTensors || footer + kOnertFooterBytes != file_->size()) {
      Reject("it is damaged or cut short");
    }
    AddSection(5 * kOnertWordBytes, Word(1));
    if (Word(2) != 0) {
      AddSection(Word(1), Word(2));
      AddSection(Word(2), footer);
    }
    updates = ReadNumber<uint32_t>(*file_, footer);
  }

  std::vector<std::vector<SharedBytes>> sections;
  int64_t updates = 0;

 private:
  int64_t Word(int64_t index, int64_t start = 0) const {
    return ReadNumber<uint32_t>(*file_, start + index * kOnertWordBytes);
  }

  // The offset of each tensor, and then the tensors.
  void AddSection(int64_t begin, int64_t end) {
    std::vector<SharedBytes>& tensors = sections.emplace_back();
    for (int64_t index = 0; index < count_; ++index) {
      const int64_t offset = Word(index, begin);
      const int64_t next = index + 1 < count_ ? Word(index + 1, begin) : end;
      tensors.push_back(SliceBytes(file_, offset, next - offset));
    }
  }

  SharedBytes file_;
  int64_t count_;
};

// The places that hold no frozen constant of the graph. A frozen weight that is missing has been
// trained, and that training would be lost.
std::vector<size_t> UnclaimedPlaces(const std::vector<SharedBytes>& stored, const Graph& graph) {
  std::multimap<std::pair<int64_t, uint32_t>, size_t> places;
  for (size_t place = 0; place < stored.size(); ++place) {
    places.insert({{stored[place]->size(), Checksum(*stored[place])}, place});
  }
  std::set<int> seen;
  for (const Tensor& tensor : graph.tensors) {
    const std::optional<Parameter>& parameter = tensor.parameter;
    if (tensor.kind != TensorKind::kConstant || !parameter ||
        parameter->origin == Parameter::kNotInFile || !seen.insert(parameter->origin).second) {
      continue;
    }
    const auto same = places.find({parameter->bytes->size(), Checksum(*parameter->bytes)});
    if (same != places.end()) {
      places.erase(same);
    } else if (parameter->kind != WeightKind::kNone) {
      Reject("'{}' is frozen here, but has other values there", parameter->name);
    }
  }
  std::vector<size_t> rest;
  rest.reserve(places.size());
  for (const auto& entry : places) rest.push_back(entry.second);
  return rest;
}

size_t TakeOnlyPlace(const CheckpointTensor& weights, const std::vector<SharedBytes>& stored,
                     std::vector<size_t>& places) {
  const int64_t bytes = weights.floats->size();
  const auto fits = [&](size_t place) { return stored[place]->size() == bytes; };
  const auto count = std::ranges::count_if(places, fits);
  if (count == 0) Reject("it has no tensor of the {} bytes of '{}'", bytes, weights.name);
  if (count > 1) {
    Reject(
        "it stores no names, and {} of its tensors have the {} bytes of '{}'; have onert import it "
        "and export a Circle file, and train on from that",
        count, bytes, weights.name);
  }
  const size_t place = *std::ranges::find_if(places, fits);
  std::erase(places, place);
  return place;
}

}  // namespace

bool IsOnertCheckpoint(const std::string& path) {
  const InputFile file(path);
  return file.size() >= kOnertWordBytes && ReadNumber<uint32_t>(file, 0) == kOnertMagic;
}

int64_t ReadOnertCheckpoint(const std::string& path, const Graph& graph,
                            std::span<CheckpointTensor> tensors) {
  try {
    const OnertCheckpoint file(std::make_shared<InputFile>(path));
    const auto& stored = file.sections[0];
    const auto is_weights = [](const CheckpointTensor& tensor) {
      return tensor.name.starts_with("weights/");
    };
    if (std::ranges::count_if(tensors, is_weights) * file.sections.size() != tensors.size()) {
      Reject("it is of another optimizer, {}", file.sections.size() > 1 ? "Adam" : "plain SGD");
    }
    std::vector<size_t> places = UnclaimedPlaces(stored, graph);
    for (auto tensor = tensors.begin(); tensor != tensors.end();) {
      const size_t place = TakeOnlyPlace(*tensor, stored, places);
      for (const std::vector<SharedBytes>& section : file.sections) {
        if (section[place]->size() != tensor->floats->size()) {
          Reject("it lacks '{}'", tensor->name);
        }
        (tensor++)->floats = section[place];
      }
    }
    return file.updates;
  } catch (const Error& error) {
    Fail(error.code(), "cannot import onert's checkpoint {}: {}", path, error.what());
  }
}

}  // namespace snugfit
