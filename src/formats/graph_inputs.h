#pragma once

#include "formats/model_file.h"

namespace snugfit {

// Gives `graph` the signature's inputs, in the shapes that the request asks for.
Values AddInputs(Graph& graph, const Signature& signature, const ImportRequest& request);

}  // namespace snugfit
