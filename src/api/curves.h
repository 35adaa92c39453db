#pragma once

#include "snugfit/trainer.h"

// The curves of a FitResult, which stay short however long a run is.

namespace snugfit {

inline constexpr size_t kMostCurvePoints = 256;

// Takes each step in turn, from 1 on. A point is the mean of a power of two of them.
void AddBatch(std::vector<CurvePoint>& curve, const CurvePoint& batch);

void AddValidation(std::vector<CurvePoint>& curve, const CurvePoint& validation);

}  // namespace snugfit
