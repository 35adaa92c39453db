#include "passes/simplify.h"

#include "passes/encodings.h"

namespace snugfit {

void Simplify(Graph& graph) { AbsorbEncodings(graph); }

}  // namespace snugfit
