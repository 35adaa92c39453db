#include "memory/sample_problems.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace snugfit {
namespace {

// Unlike the standard distributions, it draws the same numbers with every standard library.
class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}
  int64_t Below(int64_t limit) { return engine_() % limit; }
  bool OneIn(int64_t n) { return Below(n) == 0; }

 private:
  std::mt19937_64 engine_;
};

struct Layer {
  int64_t output_bytes, weight_bytes, scratch_bytes;
  bool saves_input, saves_mask;
  int skip;  // the earlier layer whose output is added in, or -1
};

// Activations shrink and weights grow from stage to stage, as in a convolutional network.
std::vector<Layer> RandomLayers(Dice& dice, int count) {
  const int stages = 1 + dice.Below(5);
  const int64_t weight_unit = int64_t{64} << dice.Below(8);
  std::vector<Layer> layers;
  for (int i = 0; i < count; ++i) {
    const int stage = i * stages / count;
    layers.push_back({.output_bytes = (1 + dice.Below(6)) * (200'704 >> stage),
                      .weight_bytes = (1 + dice.Below(9)) * weight_unit << stage,
                      .scratch_bytes = dice.OneIn(3) ? 0 : 1 + dice.Below(300'000),
                      .saves_input = !dice.OneIn(4),
                      .saves_mask = dice.OneIn(2),
                      .skip = i >= 4 && dice.OneIn(4) ? i - 2 - int(dice.Below(3)) : -1});
  }
  return layers;
}

// Reads lifetimes off a schedule, one operation after another.
class StepRecorder {
 public:
  explicit StepRecorder(std::vector<Layer> layers)
      : layers_(std::move(layers)),
        output_(layers_.size(), -1),
        mask_(layers_.size(), -1),
        gradient_(layers_.size(), -1) {}

  void Forward(int i) {
    if (i > 0) Read(output_[i - 1]);
    if (layers_[i].skip >= 0) Read(output_[layers_[i].skip]);
    output_[i] = Write(layers_[i].output_bytes);
    if (layers_[i].saves_mask) mask_[i] = Write(layers_[i].output_bytes / 32);
    Write(layers_[i].scratch_bytes);
    ++time_;
  }

  void Backward(int i) {
    UseGradient(i);
    if (layers_[i].saves_mask) Read(mask_[i]);
    if (i > 0) UseGradient(i - 1);
    if (layers_[i].skip >= 0) UseGradient(layers_[i].skip);
    Write(layers_[i].scratch_bytes);
    ++time_;
    if (i == 0 || !layers_[i].saves_input) return;
    UseGradient(i);
    Read(output_[i - 1]);
    const int weight_gradient = Write(layers_[i].weight_bytes);
    ++time_;
    Read(weight_gradient);
    ++time_;
  }

  const std::vector<Block>& blocks() const { return blocks_; }

 private:
  int Write(int64_t bytes) {
    blocks_.push_back({time_, time_ + 1, bytes});
    return blocks_.size() - 1;
  }
  void Read(int block) { blocks_[block].upper = time_ + 1; }
  void UseGradient(int i) {
    if (gradient_[i] < 0) gradient_[i] = Write(layers_[i].output_bytes);
    Read(gradient_[i]);
  }

  std::vector<Layer> layers_;
  std::vector<int> output_, mask_, gradient_;  // for each layer, a block
  std::vector<Block> blocks_;
  int64_t time_ = 0;
};

}  // namespace

std::vector<Block> RandomBlocks(uint32_t seed, int count, int duration, int64_t largest_size) {
  Dice dice(seed);
  std::vector<Block> blocks;
  for (int i = 0; i < count; ++i) {
    const int64_t length = 1 + dice.Below(1 + dice.Below(duration));
    const int64_t lower = dice.Below(duration - length + 1);
    blocks.push_back({lower, lower + length, dice.Below(largest_size + 1)});
  }
  return blocks;
}

std::vector<Block> PerfectPacking(uint32_t seed, int count, int64_t height) {
  Dice dice(seed);
  std::vector<Block> blocks = {{0, 1'000'000, height}};
  for (int i = 1; i < count; ++i) {
    Block& cut = blocks[dice.Below(blocks.size())];
    Block rest = cut;
    if (dice.OneIn(2)) {
      cut.size = dice.Below(cut.size + 1);
      rest.size -= cut.size;
    } else if (cut.upper - cut.lower > 1) {
      cut.upper = rest.lower = cut.lower + 1 + dice.Below(cut.upper - cut.lower - 1);
    } else {
      continue;
    }
    blocks.insert(blocks.begin() + dice.Below(blocks.size()), rest);
  }
  return blocks;
}

std::vector<Block> EvenlyLoaded(uint32_t seed, int duration, int64_t load) {
  Dice dice(seed);
  std::vector<Block> blocks;
  std::vector<int64_t> free_bytes(duration, load);
  for (int64_t time = 0; time < duration; ++time) {
    while (free_bytes[time] > 0) {
      const int64_t size = std::min(free_bytes[time], 1 + dice.Below(load / 2));
      const int64_t upper = std::min<int64_t>(duration, time + 1 + dice.Below(5));
      for (int64_t t = time; t < upper; ++t) free_bytes[t] -= size;
      blocks.push_back({time, upper, size});
    }
  }
  return blocks;
}

std::vector<Block> TrainingStep(uint32_t seed, int layer_count) {
  Dice dice(seed);
  StepRecorder step(RandomLayers(dice, layer_count));
  const int segment = seed % 3 == 0 ? 1 + std::sqrt(layer_count) : layer_count;
  for (int i = 0; i < layer_count; ++i) step.Forward(i);
  for (int end = layer_count; end > 0; end -= segment) {
    const int begin = std::max(end - segment, 0);
    if (end < layer_count) {
      for (int i = begin; i < end; ++i) step.Forward(i);
    }
    for (int i = end - 1; i >= begin; --i) step.Backward(i);
  }
  return step.blocks();
}

}  // namespace snugfit
