// Fine-tunes a classifier within a memory budget, and saves it if it has become more accurate.

#include <snugfit/snugfit.h>

#include <cstdio>

namespace {

int FineTune(const char* model_path, const char* train_path, const char* test_path,
             const char* out_path) {
  const auto train = snugfit::OpenDataset(train_path);
  const auto test = snugfit::OpenDataset(test_path);

  snugfit::TrainOptions options;
  options.epochs = 2;
  options.runtime.memory_budget_bytes = 8 << 20;
  snugfit::Trainer trainer(snugfit::Model::Load(model_path), options, train.get());
  std::printf("the arena takes %lld bytes\n", static_cast<long long>(trainer.arena_bytes()));

  const double before = trainer.Evaluate(*test).accuracy.value_or(0);
  trainer.Fit(*train, [](const snugfit::Progress& progress) {
    if (progress.ends_epoch) std::printf("loss %.3f\n", progress.batch.loss);
    return true;  // false would stop it
  });
  const double after = trainer.Evaluate(*test).accuracy.value_or(0);
  std::printf("accuracy %.4f before, %.4f after\n", before, after);
  if (after <= before) return 1;
  trainer.Save(out_path);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) {
    std::fputs("usage: fine_tune MODEL TRAIN.npz TEST.npz OUT\n", stderr);
    return 2;
  }
  try {
    return FineTune(argv[1], argv[2], argv[3], argv[4]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
