// The least that needs the installed C++ library and all that it links to. Usage: first_loss MODEL

#include <snugfit/snugfit.h>

#include <cstdio>

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const snugfit::Array x({1, 2}, std::vector<float>{1, 3});
  const snugfit::Array y({1, 8}, std::vector<float>{2, 1, 5, 5, 2, 1, 5, 5});
  const auto data = snugfit::MakeDataset({{"x", x.view()}, {"y", y.view()}});
  std::printf("%.4f\n", snugfit::Evaluate(snugfit::Model::Load(argv[1]), *data).loss);
  return 0;
} catch (...) {
  return 1;
}
