#include "api/checkpoint.h"

#include <zlib.h>

#include <nlohmann/json.hpp>

#include "api/state_json.h"
#include "base/arithmetic.h"
#include "base/atomic_file.h"
#include "base/input_file.h"
#include "base/text.h"

namespace snugfit {
namespace {

using nlohmann::json;

constexpr const char* kFormat = "snugfit-checkpoint";
constexpr const char* kVersion = "1";
constexpr const char* kMetadata = "__metadata__";
constexpr const char* kChecksum = "checksum";
constexpr int64_t kLengthBytes = sizeof(uint64_t);
constexpr int64_t kChecksumBytes = sizeof(uint32_t);
constexpr int64_t kMostHeaderBytes = 8 * kMiB;

// JSON holds only UTF-8, and names in model files can be any bytes.
std::string AsUtf8(const std::string& text) {
  const std::string quoted = json(text).dump(-1, ' ', false, json::error_handler_t::replace);
  return json::parse(quoted).get<std::string>();
}

json Entry(const char* dtype, const Shape& shape, int64_t offset, int64_t bytes) {
  return {{"dtype", dtype}, {"shape", shape}, {"data_offsets", {offset, offset + bytes}}};
}

// The header's entries, for tensors that lie end to end before the checksum.
json ListTensors(std::span<const CheckpointTensor> tensors, std::vector<std::string>& names) {
  json entries = json::object();
  int64_t offset = 0;
  for (const CheckpointTensor& tensor : tensors) {
    const std::string plain = AsUtf8(tensor.name);
    std::string& name = names.emplace_back(plain);
    for (int repeat = 2; entries.contains(name); ++repeat) {
      name = Format("{}~{}", plain, repeat);
    }
    entries[name] = Entry("F32", tensor.shape, offset, tensor.floats->size());
    offset += tensor.floats->size();
  }
  entries[kChecksum] = Entry("U32", {1}, offset, kChecksumBytes);
  return entries;
}

uint32_t AddToChecksum(uint32_t crc, std::span<const std::byte> bytes) {
  return crc32(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

const std::string& TextAt(const json& object, const std::string& key) {
  return object.at(key).get_ref<const std::string&>();
}

int64_t HeaderBytes(const ByteSource& file) {
  const int64_t room = file.size() - kLengthBytes - kChecksumBytes;
  if (room <= 0 || ReadNumber<uint64_t>(file, 0) > std::min(room, kMostHeaderBytes)) {
    Reject("it is not a snugfit checkpoint, or is cut short");
  }
  return ReadNumber<int64_t>(file, 0);
}

json ReadHeader(const ByteSource& file) {
  std::string text(HeaderBytes(file), '\0');
  file.Read(kLengthBytes, std::as_writable_bytes(std::span(text)));
  json header = json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!header.contains(kMetadata) || !header[kMetadata].contains("format") ||
      TextAt(header[kMetadata], "format") != kFormat) {
    Reject("it is not a snugfit checkpoint, or is damaged");
  }
  const std::string version = TextAt(header[kMetadata], "version");
  if (version != kVersion) {
    Reject("its format has version {}, and this snugfit reads version {}", version, kVersion);
  }
  return header;
}

void RequireIntact(const SharedBytes& file) {
  const int64_t end = file->size() - kChecksumBytes;
  if (Checksum(*SliceBytes(file, 0, end)) != ReadNumber<uint32_t>(*file, end)) {
    Reject("it is damaged or cut short: its checksum does not match");
  }
}

void RequireSettings(const json& found, const RunSettings& settings) {
  std::vector<std::string> differences;
  for (const auto& [name, value] : settings) {
    // A setting may be younger than the file.
    const std::string then = found.contains(name) ? TextAt(found, name) : "default";
    if (then == AsUtf8(value)) continue;
    differences.push_back(Format("{} was {} and is now {}", name, then, value));
  }
  if (!differences.empty()) Reject("it is of another run: {}", Join(differences, "; "));
}

void FindTensors(const json& header, const SharedBytes& data, std::span<CheckpointTensor> tensors) {
  std::vector<std::string> names;
  const json expected = ListTensors(tensors, names);
  if (header.size() != expected.size() + 1) {
    Reject("it has {} tensors, and this run has {}", header.size() - 1, expected.size());
  }
  for (size_t i = 0; i < tensors.size(); ++i) {
    const json& entry = header.at(names[i]);
    if (TextAt(entry, "dtype") != "F32" || entry.at("shape") != expected[names[i]]["shape"]) {
      Reject("its '{}' is not float32{}", names[i], ToString(tensors[i].shape));
    }
    tensors[i].floats = SliceBytes(data, entry.at("data_offsets").at(0), tensors[i].floats->size());
  }
}

}  // namespace

void ForEachPiece(const ByteSource& source, FunctionRef<void(std::span<const std::byte>)> visit) {
  std::vector<std::byte> buffer(std::min(AtomicFile::kCopyBytes, source.size()));
  for (int64_t offset = 0; offset < source.size(); offset += std::ssize(buffer)) {
    const auto piece =
        std::span(buffer).first(std::min(std::ssize(buffer), source.size() - offset));
    source.Read(offset, piece);
    visit(piece);
  }
}

uint32_t Checksum(const ByteSource& source) {
  uint32_t crc = 0;
  ForEachPiece(source, [&](std::span<const std::byte> piece) { crc = AddToChecksum(crc, piece); });
  return crc;
}

void WriteCheckpoint(const std::string& path, const RunSettings& settings,
                     const TrainingState& state, std::span<const CheckpointTensor> tensors) {
  std::vector<std::string> names;
  json header = ListTensors(tensors, names);
  json& metadata = header[kMetadata];
  for (const auto& [name, value] : settings) metadata[name] = AsUtf8(value);
  metadata["format"] = kFormat;
  metadata["version"] = kVersion;
  metadata["state"] = EncodeState(state);
  std::string text = header.dump();
  text.resize(RoundUp(std::ssize(text), kLengthBytes), ' ');  // aligns the tensors
  const uint64_t length = text.size();

  AtomicFile file(path);
  uint32_t crc = 0;
  const auto write = [&](const SharedBytes& bytes) {
    ForEachPiece(*bytes, [&](std::span<const std::byte> piece) {
      crc = AddToChecksum(crc, piece);
      file.Write(piece);
    });
  };
  write(BorrowBytes(std::as_bytes(std::span(&length, 1))));
  write(BorrowBytes(std::as_bytes(std::span(text))));
  for (const CheckpointTensor& tensor : tensors) write(tensor.floats);
  file.Write(std::as_bytes(std::span(&crc, 1)));
  file.Commit();
}

TrainingState ReadCheckpoint(
    const std::string& path, const RunSettings& settings,
    FunctionRef<std::span<CheckpointTensor>(const TrainingState&)> expect) {
  const SharedBytes file = std::make_shared<InputFile>(path);
  try {
    const json header = ReadHeader(*file);
    RequireIntact(file);
    RequireSettings(header[kMetadata], settings);
    const int64_t start = kLengthBytes + HeaderBytes(*file);
    TrainingState state = DecodeState(TextAt(header[kMetadata], "state"));
    FindTensors(header, SliceBytes(file, start, file->size() - start), expect(state));
    return state;
  } catch (const json::exception& error) {
    Reject("cannot resume from {}: its header is damaged: {}", path, error.what());
  } catch (const Error& error) {
    Fail(error.code(), "cannot resume from {}: {}", path, error.what());
  }
}

}  // namespace snugfit
