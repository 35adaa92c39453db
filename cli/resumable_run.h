#pragma once

#include "flags.h"
#include "snugfit/trainer.h"

// The train command's use of checkpoints.

namespace snugfit::cli {

// Throws if --checkpoint cannot be written, or exists without --resume.
void RequireUsableCheckpoint(const Flags& flags);

// Trains with a progress bar, from and to the checkpoint if there is one.
FitResult FitResumably(Trainer& trainer, const Dataset& data, const Dataset* validation,
                       const Flags& flags);

// If that fails, the error names a checkpoint that holds the trained weights.
void SaveModel(Trainer& trainer, const Flags& flags);

}  // namespace snugfit::cli
