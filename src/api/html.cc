#include "api/html.h"

#include "base/format.h"

namespace snugfit::html {
namespace {

constexpr std::string_view kStyle = R"(
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; margin: 24px auto;
       max-width: 1200px; padding: 0 16px }
h1 { font-size: 22px; margin: 0; overflow-wrap: anywhere }
h2 { font-size: 17px; margin: 20px 0 0 }
p { margin: 4px 0 12px }
svg { width: 100% }
svg.half { width: 50%; min-width: 360px }
svg text { font-size: 13px; fill: #444 }
rect { stroke: #fff; stroke-width: .4 }
rect:hover { stroke: #000; stroke-width: 1.5 }
.legend span { margin-right: 20px; white-space: nowrap }
.legend i { display: inline-block; width: 12px; height: 12px; margin-right: 6px }
)";

}  // namespace

std::string Escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool special = std::string_view("&<>\"'").contains(c);
    escaped += special ? Format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

std::string Label(double x, double y, std::string_view anchor, const std::string& text) {
  return Format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor, text);
}

std::string LegendEntry(std::string_view colour, const std::string& text) {
  return Format(R"(<span><i style="background:{}"></i>{}</span> )", colour, text);
}

std::string Page(const std::string& title, std::string_view subject, const std::string& body) {
  return Format(
      "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>{0}: {1}</title>\n"
      "<meta name=\"viewport\" content=\"width=device-width\"><style>{2}</style>\n<h1>{0}</h1>\n"
      "{3}</html>\n",
      Escape(title), subject, kStyle, body);
}

}  // namespace snugfit::html
