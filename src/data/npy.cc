#include "data/npy.h"

#include <charconv>
#include <optional>

#include "base/arithmetic.h"
#include "data/endian.h"

namespace snugfit {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int64_t kMaxHeaderBytes = 65535;  // what version 1 holds; NumPy itself stops at 10000
constexpr int64_t kDataAlignment = 64;

// NumPy's code for a type, such as "f4".
std::string CodeOf(DType dtype) {
  // The names begin with the letter of their kind: float, int, uint, bool.
  return Format("{}{}", NameOf(dtype).front(), SizeOf(dtype));
}

std::optional<DType> DTypeOfCode(std::string_view code) {
  for (int index = 0; index <= static_cast<int>(DType::kBool); ++index) {
    if (CodeOf(static_cast<DType>(index)) == code) return static_cast<DType>(index);
  }
  return std::nullopt;
}

void DescribeUnsupported(std::string_view code, ArrayHeader& header) {
  header.unsupported = Format("elements of type '{}'", code.substr(0, 16));
  if (code.starts_with('O')) header.unsupported = "Python objects";
  if (code.starts_with('c')) header.unsupported = "complex numbers";
  if (!code.starts_with('U') && !code.starts_with('S')) return;
  header.unsupported = "strings";
  uint16_t length = 0;  // stays so for a longer one, which is no label
  std::from_chars(code.data() + 1, code.data() + code.size(), length);
  const bool is_wide = code.starts_with('U');
  header.string_bytes = is_wide ? 4 * length : length;
  header.string_encoding = !is_wide ? "UTF-8" : header.big_endian ? "UCS-4BE" : "UCS-4LE";
}

// Reads the little of Python's syntax that a header uses.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  ArrayHeader Parse() {
    std::optional<std::string_view> description;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    Expect("{");
    while (!Accept("}")) {
      const std::string_view key = Quoted();
      Expect(":");
      if (key == "descr") {
        if (Accept("[")) return {.unsupported = "structured records"};
        description = Quoted();
      } else if (key == "fortran_order") {
        fortran_order = Boolean();
      } else if (key == "shape") {
        shape = Sizes();
      } else {
        RejectSyntax("'descr', 'fortran_order' or 'shape'");
      }
      Accept(",");
    }
    if (!description || !fortran_order || !shape) {
      RejectSyntax("each of 'descr', 'fortran_order' and 'shape'");
    }
    const bool big_endian = description->starts_with('>');
    if (description->find_first_of("<>|=") == 0) description->remove_prefix(1);
    const std::optional<DType> dtype = DTypeOfCode(*description);
    ArrayHeader header{{dtype.value_or(DType::kUint8), *shape}, big_endian, *fortran_order};
    if (!dtype) DescribeUnsupported(*description, header);
    return header;
  }

 private:
  [[noreturn]] static void RejectSyntax(std::string_view expected) {
    Reject("it is damaged: expected {} in its .npy header", expected);
  }

  void SkipSpace() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
  }

  bool Accept(std::string_view token) {
    SkipSpace();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) RejectSyntax(token);
  }

  std::string_view Quoted() {
    const char quote = Accept("'") ? '\'' : Accept("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) RejectSyntax("a quoted string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool Boolean() {
    if (Accept("True")) return true;
    if (Accept("False")) return false;
    RejectSyntax("True or False");
  }

  Shape Sizes() {
    Shape shape;
    Expect("(");
    while (!Accept(")")) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0) RejectSyntax("the size of an axis");
      rest_.remove_prefix(end - rest_.data());
      shape.push_back(size);
      Accept("L");  // Python 2's long integers
      if (!Accept(",") && !rest_.starts_with(')')) RejectSyntax("a comma");
    }
    return shape;
  }

  std::string_view rest_;
};

}  // namespace

bool IsNpy(std::string_view magic) { return magic == kMagic.substr(0, 4); }

ArrayHeader ReadNpyHeader(ByteStream& stream) {
  if (stream.Next(2) != kMagic.substr(4)) Reject("it is damaged: its .npy signature is incomplete");
  const uint64_t major = LittleEndian(stream.Next(1));
  const uint64_t minor = LittleEndian(stream.Next(1));
  if (major < 1 || major > 3 || minor != 0) {
    Reject("it is an .npy of version {}.{}; 1.0, 2.0 and 3.0 are supported", major, minor);
  }
  const auto length = static_cast<int64_t>(LittleEndian(stream.Next(major == 1 ? 2 : 4)));
  if (length > kMaxHeaderBytes) {
    Reject("its .npy header takes {} bytes; the limit is {}", length, kMaxHeaderBytes);
  }
  return HeaderParser(stream.Next(length)).Parse();
}

std::string FormatNpyHeader(const TensorType& type) {
  std::string sizes = ToString(type.shape);
  sizes = sizes.substr(1, sizes.size() - 2) + (type.rank() == 1 ? "," : "");
  std::string text = Format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                            SizeOf(type.dtype) == 1 ? '|' : '<', CodeOf(type.dtype), sizes);
  constexpr int64_t kPreambleBytes = std::ssize(kMagic) + 4;
  const int64_t length =
      RoundUp(kPreambleBytes + std::ssize(text) + 1, kDataAlignment) - kPreambleBytes;
  if (length > kMaxHeaderBytes) Reject("an .npy cannot hold an array of {} axes", type.rank());
  text.resize(length - 1, ' ');
  const std::string version_and_length = {1, 0, static_cast<char>(length & 0xFF),
                                          static_cast<char>(length >> 8)};
  return std::string(kMagic) + version_and_length + text + '\n';
}

}  // namespace snugfit
