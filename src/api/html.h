#pragma once

#include <string>
#include <string_view>

#include "snugfit/memory_report.h"

// The parts that self-contained pages are made of.

namespace snugfit::html {

std::string Escape(std::string_view text);
// SVG text. `anchor` is "start", "middle" or "end".
std::string Label(double x, double y, std::string_view anchor, const std::string& text);
std::string LegendEntry(std::string_view colour, const std::string& text);
// `subject` follows the title in the browser's tab.
std::string Page(const std::string& title, std::string_view subject, const std::string& body);

std::string MemorySection(const MemoryReport& report);

}  // namespace snugfit::html
