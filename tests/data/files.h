#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "snugfit/dataset.h"

namespace snugfit {

// Files that NumPy wrote; make_fixtures.py beside them says what they hold.
std::string FixturePath(std::string_view name);
std::string FixtureBytes(std::string_view name);

// A version 1 .npy, from the text of its dictionary.
std::string Npy(std::string_view dictionary, std::string_view data);
// `count` bytes as an .npy of one axis.
std::string ByteNpy(int64_t count, std::string_view data);
std::string Gzip(std::string_view content);

template <class T>
std::string_view BytesOf(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::map<std::string, Array> ReadAll(const Dataset& dataset);

}  // namespace snugfit
