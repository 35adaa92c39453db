#pragma once

#include "formats/onnx/model.h"
#include "formats/onnx/side_files.h"

namespace snugfit::onnx {

// The elements stay in their file, except for those stored as varints, which have to be decoded.
StoredTensor ParseTensor(WireReader& reader, const Field& message, SideFiles& side_files);

// Reads a ValueInfoProto.
Declaration ParseDeclaration(WireReader& reader, const Field& message);

}  // namespace snugfit::onnx
