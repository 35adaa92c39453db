#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace snugfit {

// What a buffer in the arena is for. Roles share bytes; they exist for reports.
enum class Role : uint8_t {
  kActivation,  // inputs and forward results
  kTrainable,   // weights, frozen ones too, and optimizer state
  kBackProp,    // the gradient of an activation
  kGradient,    // the gradient of a weight
  kDisposable,  // a part of a back-prop, awaiting its sum
  kLayerScope,  // a kernel's scratch, or what it saves for the backward pass
};

inline constexpr std::array<std::string_view, 6> kRoleNames = {
    "activation", "trainable", "back_prop", "gradient", "disposable", "layer_scope"};

}  // namespace snugfit
