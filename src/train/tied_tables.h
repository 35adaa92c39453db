#pragma once

#include "graph/graph.h"

namespace snugfit {

// Exporters write an embedding that is also the output matrix twice, once transposed. Where neither
// copy trains, this has the dense layer read the table, so that only one is loaded.
void TieFrozenTables(Graph& graph);

}  // namespace snugfit
