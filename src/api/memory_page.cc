#include "api/html.h"
#include "base/text.h"

namespace snugfit {
namespace html {
namespace {

constexpr double kWidth = 1100;
constexpr double kHeight = 520;
constexpr double kMargin = 76;

// The Okabe-Ito colours, which stay apart for colour-blind readers. In the order of Role.
constexpr std::array kColours = {"#56b4e9", "#8c8c8c", "#e69f00", "#d55e00", "#cc79a7", "#009e73"};

// The persistent region never changes, so it is drawn as a strip of at most a tenth of the height.
class Chart {
 public:
  explicit Chart(const MemoryReport& report) : report_(report) {}

  std::string Render() const {
    std::string svg = Format(R"(<svg viewBox="{} -24 {} {}" role="img">)", -kMargin,
                             kWidth + kMargin + 8, kHeight + 52);
    for (const ArenaBlock& block : report_.blocks) svg += Rectangle(block);
    for (int tick = 0; tick <= 4; ++tick) {
      const int64_t offset = report_.persistent_bytes + transient_bytes() * tick / 4;
      svg += Label(-8, Y(offset) + 4, "end", FormatBytes(offset));
    }
    const double bound = Y(report_.lower_bound_bytes);
    svg +=
        Format(R"(<path d="M0 {:.1f}H{}" stroke="#000" stroke-dasharray="6 4"/>)", bound, kWidth);
    svg += Label(kWidth, bound - 7, "end", "lower bound " + FormatBytes(report_.lower_bound_bytes));
    svg += Label(0, kHeight + 20, "start", "start");
    svg += Label(kWidth, kHeight + 20, "end", "estimated time");
    return svg + "</svg>\n";
  }

 private:
  int64_t transient_bytes() const {
    return std::max<int64_t>(report_.arena_bytes - report_.persistent_bytes, 1);
  }

  double X(int step) const { return step == 0 ? 0 : kWidth * report_.step_ends[step - 1]; }

  double Y(int64_t offset) const {
    const auto persistent = static_cast<double>(report_.persistent_bytes);
    const auto transient = static_cast<double>(transient_bytes());
    const double strip = kHeight * std::min(0.1, persistent / (persistent + transient));
    const auto at = static_cast<double>(offset);
    if (at < persistent) return kHeight - strip * at / persistent;
    return (kHeight - strip) * (1 - (at - persistent) / transient);
  }

  std::string Rectangle(const ArenaBlock& block) const {
    const auto role = static_cast<size_t>(block.role);
    const double top = Y(block.offset + block.bytes);
    const double height = Y(block.offset) - top;
    // An outline would swallow a thin block.
    return Format(
        "<rect x=\"{:.2f}\" y=\"{:.2f}\" width=\"{:.2f}\" height=\"{:.2f}\" fill=\"{}\"{}>"
        "<title>{}\n{}, {} at offset {}\nfrom {}\nto {}</title></rect>\n",
        X(block.first_step), top, X(block.last_step + 1) - X(block.first_step), height,
        kColours[role],
        std::min(height, X(block.last_step + 1) - X(block.first_step)) < 1.5
            ? " stroke-opacity=\"0\""
            : "",
        Escape(block.name), kRoleNames[role], FormatBytes(block.bytes), block.offset,
        Escape(report_.steps[block.first_step]), Escape(report_.steps[block.last_step]));
  }

  const MemoryReport& report_;
};

}  // namespace

std::string MemorySection(const MemoryReport& report) {
  std::string legend;
  for (size_t role = 0; role < kRoleNames.size(); ++role) {
    legend += LegendEntry(kColours[role],
                          Format("{} {}", kRoleNames[role], FormatBytes(report.role_bytes[role])));
  }
  return Format(
      "<p>An arena of {} over one step: micro-batch {}, lanes {}, recomputed steps {}. "
      "The weights' strip is not to scale. Point at a block to see its name.</p>\n"
      "<p class=\"legend\">{}</p>\n{}",
      FormatBytes(report.arena_bytes), report.plan.micro_batch, report.plan.lanes,
      report.plan.recomputed_steps, legend, Chart(report).Render());
}

}  // namespace html

std::string RenderHtml(const MemoryReport& report, const std::string& title) {
  return html::Page(title, "memory plan", html::MemorySection(report));
}

}  // namespace snugfit
