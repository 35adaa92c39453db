#pragma once

#include "api/import.h"
#include "snugfit/trainer.h"
#include "train/loss.h"

namespace snugfit {

// A model and its losses, as a function of one sample.
//
// The graph's inputs are the slots (the model's inputs, then a target for each term), and then a
// scale for each term: the share that one of its summands has in the batch's loss. Its outputs are
// each term's sum, scores and truth, any predictions, and last the scaled total.
struct Objective {
  static constexpr int kOutputsPerTerm = 3;
  // What picks a branch or a shape is small, like a sample rate or a length.
  static constexpr int64_t kMostFixedElements = 64;

  struct Term {
    int output;  // of the model
    Loss loss;
    int64_t summands;  // in one sample
    int64_t rows;      // of scores and of truth
    int64_t classes;
    float threshold;
    // Where the mean is weighted by each label's class.
    std::vector<float> label_weights;
    // Whether the scores' output holds only each row's best class, as an int64.
    bool is_chunked = false;
  };

  // `data`, which may be null, settles open shapes and the form of the targets.
  Objective(Model model, const EvalOptions& options, const Dataset* data);

  // The model alone, for these slots and in real numbers, and changed before the passes see it.
  Graph Import(const GraphChange& change) const;
  // Makes the graph anew from that.
  void Rebuild(const GraphChange& change);
  // For a graph that is only run forward.
  void DropTotal();

  int first_target() const { return static_cast<int>(slots.size() - terms.size()); }
  int64_t PredictionBytes(size_t term) const {
    return ElementCount(slots[first_target() + term].prediction) * SizeOf(DType::kFloat32);
  }

  Model model;
  Graph graph;
  std::vector<BatchSlot> slots;
  std::vector<Term> terms;
  bool sums_over_batch;
  bool augments;  // as the data does
  // Inputs that all samples share, by slot, where the graph's structure depends on them.
  std::map<int, Array> fixed_inputs;

 private:
  struct Goal {
    int output;
    TargetForm form;
    LossOptions loss;
  };

  void AddLosses();

  std::vector<Goal> goals_;  // of each term
  bool keeps_predictions_;
};

}  // namespace snugfit
