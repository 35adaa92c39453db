#include "snugfit/pixel_scaling.h"

#include "base/fail.h"
#include "base/text.h"
#include "data/decimal.h"

namespace snugfit {
namespace {

// Empty unless all are numbers.
std::vector<float> ParseFloats(const std::vector<std::string>& texts) {
  std::vector<float> numbers;
  for (const std::string& text : texts) {
    const std::optional<double> number = ParseDecimal(text, '.');
    if (!number) return {};
    numbers.push_back(static_cast<float>(*number));
  }
  return numbers;
}

}  // namespace

PixelScaling ParsePixelScaling(const std::string& text) {
  if (text == "imagenet") return {{123.675F, 116.28F, 103.53F}, {58.395F, 57.12F, 57.375F}};
  if (const size_t dots = text.find(".."); dots != std::string::npos) {
    const std::vector<float> ends = ParseFloats({text.substr(0, dots), text.substr(dots + 2)});
    if (!ends.empty() && ends[0] < ends[1]) {
      const float deviation = 255 / (ends[1] - ends[0]);
      return {{0 - ends[0] * deviation}, {deviation}};
    }
  } else if (const std::vector<std::string> parts = SplitText(text, '/'); parts.size() == 2) {
    PixelScaling scaling{ParseFloats(SplitText(parts[0], ',')),
                         ParseFloats(SplitText(parts[1], ','))};
    if (!scaling.mean.empty() && !scaling.deviation.empty()) return scaling;
  }
  Reject(
      "'{}' is not a pixel scaling like 0..1, -1..1, imagenet or MEAN/DEVIATION, such as 127.5/128",
      text);
}

}  // namespace snugfit
