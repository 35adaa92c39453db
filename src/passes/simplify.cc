#include "passes/simplify.h"

#include "graph/rewrite.h"
#include "passes/activations.h"
#include "passes/attention.h"
#include "passes/dense.h"
#include "passes/encodings.h"
#include "passes/layout.h"
#include "passes/norms.h"
#include "passes/padding.h"
#include "passes/powers.h"
#include "passes/quantized_constants.h"

namespace snugfit {

void Simplify(Graph& graph) {
  Prune(graph);
  ExpandPowers(graph);
  RecognizeActivations(graph);
  RecognizeAttention(graph);
  CancelTransposes(graph);
  // These look for channels on the last axis.
  RecognizeNorms(graph);
  RecognizeDenseLayers(graph);
  FoldPadding(graph);
  DequantizeConstantsLast(graph);
  AbsorbEncodings(graph);
}

}  // namespace snugfit
