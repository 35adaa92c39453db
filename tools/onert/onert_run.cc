// Runs and times a model, with the flags and the output of onert's program of this name.

#include <algorithm>
#include <array>
#include <filesystem>
#include <print>
#include <random>
#include <thread>

#include "base/fail.h"
#include "hdf5/files.h"
#include "index_lists.h"
#include "phases.h"
#include "program.h"
#include "raw_files.h"
#include "session.h"

namespace snugfit::tools {
namespace {

struct ShapeChoice {
  bool given = false;
  bool from_hdf5 = false;
  std::map<uint32_t, Dims> shapes;

  void operator()(const std::string& text) {
    given = true;
    from_hdf5 = text == "h5" || text == "H5";
    if (!from_hdf5) shapes = ParseShapes(text);
  }
};

struct RunOptions {
  std::optional<int> runs = 1, warm_ups = 0, delay_us = -1, verbosity = 0, minmax_runs;
  std::string load, dump, load_raw, dump_raw, dump_input_raw, signature, codegen, compiled_path;
  ShapeChoice at_prepare, at_run;
  std::map<uint32_t, Dims> output_shapes;
  std::map<uint32_t, int32_t> output_sizes;
  NNFW_QUANTIZE_TYPE quantize = NNFW_QUANTIZE_TYPE_NOT_SET;
  bool fixed_input = false, force_float = false, memory = false, gpu_memory = false, report = false;
};

NNFW_QUANTIZE_TYPE ParseQuantizeType(const std::string& name) {
  constexpr std::array<std::string_view, 4> kNames = {"uint8", "int16", "int8_wo", "int16_wo"};
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) throw UsageError("it is uint8, int16, int8_wo or int16_wo");
  return static_cast<NNFW_QUANTIZE_TYPE>(found - kNames.begin() + 1);
}

std::vector<Flag> FlagsFor(RunOptions& options) {
  constexpr const char* kNeedsCompilers = "for Samsung's compilers, which snugfit lacks";
  return {
      {"num_runs", 'r', "N", "timed runs [1]", Into(options.runs, 1)},
      {"warmup_runs", 'w', "N", "runs before those [0]", Into(options.warm_ups, 0)},
      {"run_delay", 't', "US", "a pause between runs, in microseconds", Into(options.delay_us, -1)},
      {"t", 0, "US", "the same", Into(options.delay_us, -1)},
      {"load", 'l', "FILE", "inputs from HDF5; without inputs, they are random",
       Into(options.load)},
      {"dump", 'd', "FILE", "outputs to HDF5", Into(options.dump)},
      {"load:raw", 0, "PREFIX", "input i from the file PREFIX.i", Into(options.load_raw)},
      {"dump:raw", 0, "PREFIX", "output i to the file PREFIX.i", Into(options.dump_raw)},
      {"dump_input:raw", 0, "PREFIX", "input i to the file PREFIX.i", Into(options.dump_input_raw)},
      {"shape_prepare", 0, "SHAPES", "input shapes, as '[0,[1,2],2,[]]', or h5 for those of --load",
       std::ref(options.at_prepare)},
      {"shape_run", 0, "SHAPES", "the same, but set after preparing", std::ref(options.at_run)},
      {"output_shape", 0, "SHAPES", "bind output buffers of these shapes",
       [&](const std::string& text) { options.output_shapes = ParseShapes(text); }},
      {"output_sizes", 0, "SIZES", "bind output buffers of these bytes, as '[0,40,2,80]'",
       [&](const std::string& text) { options.output_sizes = ParseSizes(text); }},
      {"signature", 0, "NAME", "the signature to run", Into(options.signature)},
      {"fixed_input", 0, nullptr, "the same random inputs for every run",
       Into(options.fixed_input)},
      {"force_float", 0, nullptr, "float32 inputs and outputs", Into(options.force_float)},
      {"mem_poll", 'm', nullptr, "print the memory of each phase", Into(options.memory)},
      {"gpumem_poll", 'g', nullptr, "has no effect", Into(options.gpu_memory)},
      {"write_report", 'p', nullptr, "write onert_run-MODEL-BACKEND.csv", Into(options.report)},
      {"verbose_level", 'v', "N", "above 0, print each run's time", Into(options.verbosity, 0)},
      {"quantize", 'q', "TYPE", kNeedsCompilers,
       [&](const std::string& name) { options.quantize = ParseQuantizeType(name); }},
      {"qpath", 0, "FILE", kNeedsCompilers, Into(options.compiled_path)},
      {"minmax_runs", 0, "N", kNeedsCompilers, Into(options.minmax_runs, 0)},
      {"codegen", 'c', "TARGET", kNeedsCompilers, Into(options.codegen)},
      {"cpath", 0, "FILE", kNeedsCompilers, Into(options.compiled_path)},
  };
}

// Wide integers are mostly indices, and 0 and 1 are within any table.
void FillAtRandom(Tensor& tensor, std::mt19937& random) {
  const auto fill_with_bits = [&](auto values) {
    for (auto& value : values) value = random() % 2;
  };
  if (tensor.info.dtype == NNFW_TYPE_TENSOR_FLOAT32) {
    std::normal_distribution<float> normal(0, 2);
    for (float& value : tensor.values<float>()) value = normal(random);
  } else if (tensor.info.dtype == NNFW_TYPE_TENSOR_INT32) {
    fill_with_bits(tensor.values<int32_t>());
  } else if (tensor.info.dtype == NNFW_TYPE_TENSOR_INT64) {
    fill_with_bits(tensor.values<int64_t>());
  } else if (tensor.info.dtype == NNFW_TYPE_TENSOR_BOOL) {
    fill_with_bits(tensor.values<uint8_t>());
  } else {
    for (uint8_t& value : tensor.values<uint8_t>()) value = random();
  }
}

class Runner {
 public:
  explicit Runner(const RunOptions& options) : options_(options), phases_(options.memory) {}

  void Run(const std::string& model) {
    phases_.Measure(Phases::kLoad, [&] { session_(nnfw_load_model_from_file, model.c_str()); });
    Configure();
    SetShapes(options_.at_prepare);
    phases_.Measure(Phases::kPrepare, [&] {
      session_(nnfw_prepare);
      if (!options_.signature.empty()) session_(nnfw_set_signature_run, options_.signature.c_str());
    });
    SetShapes(options_.load.empty() || options_.at_prepare.given || options_.at_run.given
                  ? options_.at_run
                  : ShapeChoice{.from_hdf5 = true});
    BindInputs();
    BindOutputs();
    Execute();
    Dump();
    phases_.PrintRuns();
    if (options_.report) WriteReport(model);
  }

 private:
  uint32_t input_count() const { return session_.Get<uint32_t>(nnfw_input_size); }
  uint32_t output_count() const { return session_.Get<uint32_t>(nnfw_output_size); }

  void Configure() {
    if (options_.quantize != NNFW_QUANTIZE_TYPE_NOT_SET) {
      session_(nnfw_set_quantization_type, options_.quantize);
      session_(nnfw_quantize);
    }
    if (!options_.codegen.empty())
      session_(nnfw_codegen, options_.codegen.c_str(), NNFW_CODEGEN_PREF_DEFAULT);
    if (!options_.signature.empty()) session_(nnfw_configure_signature, options_.signature.c_str());
    for (uint32_t i = 0; options_.force_float && i < input_count(); ++i) {
      session_(nnfw_set_input_type, i, NNFW_TYPE_TENSOR_FLOAT32);
    }
    for (uint32_t i = 0; options_.force_float && i < output_count(); ++i) {
      session_(nnfw_set_output_type, i, NNFW_TYPE_TENSOR_FLOAT32);
    }
    session_(nnfw_set_prepare_config, NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC, nullptr);
  }

  void SetShape(uint32_t input, const Dims& dims) {
    const nnfw_tensorinfo info = WithDims({}, dims);
    session_(nnfw_set_input_tensorinfo, input, &info);
  }

  void SetShapes(const ShapeChoice& choice) {
    for (const auto& [input, dims] : choice.shapes) SetShape(input, dims);
    for (uint32_t i = 0; choice.from_hdf5 && i < input_count(); ++i) {
      SetShape(i, ReadHdf5Shape(options_.load, i));
    }
  }

  // A size that is still open becomes 1.
  void BindInputs() {
    for (uint32_t i = 0; i < input_count(); ++i) {
      const auto info = session_.Get<nnfw_tensorinfo>(nnfw_input_tensorinfo, i);
      Dims dims = DimsOf(info);
      std::ranges::replace(dims, -1, 1);
      if (dims != DimsOf(info)) SetShape(i, dims);
      const Tensor& input = inputs_.emplace_back(WithDims(info, dims));
      session_(nnfw_set_input, i, info.dtype, input.bytes.data(), input.bytes.size());
    }
    if (!options_.load_raw.empty()) {
      ReadRaw(options_.load_raw, inputs_);
    } else if (!options_.load.empty()) {
      ReadHdf5(options_.load, inputs_);
    } else {
      for (Tensor& input : inputs_) FillAtRandom(input, random_);
    }
  }

  // The session holds the other outputs, whatever their size.
  void BindOutputs() {
    for (const auto& [output, dims] : options_.output_shapes) {
      const auto info = session_.Get<nnfw_tensorinfo>(nnfw_output_tensorinfo, output);
      output_buffers_[output].resize(BytesOf(WithDims(info, dims)));
    }
    for (const auto& [output, bytes] : options_.output_sizes) output_buffers_[output].resize(bytes);
    for (auto& [output, buffer] : output_buffers_) {
      session_(nnfw_set_output, output, NNFW_TYPE_TENSOR_FLOAT32, buffer.data(), buffer.size());
    }
  }

  void Execute() {
    const auto run = [&] { session_(nnfw_run); };
    const auto log = [&](const char* kind, int count, double ms) {
      if (*options_.verbosity > 0) std::print("... {} {} takes {:g} ms\n", kind, count, ms);
    };
    for (int count = 1; count <= std::max<int>(*options_.warm_ups, options_.memory); ++count) {
      log("warmup", count, MillisecondsOf(run));
    }
    const bool varies = options_.load.empty() && options_.load_raw.empty() && !options_.fixed_input;
    for (int count = 1; count <= *options_.runs; ++count) {
      if (count > 1) {
        std::this_thread::sleep_for(std::chrono::microseconds(*options_.delay_us));
        for (size_t i = 0; varies && i < inputs_.size(); ++i) FillAtRandom(inputs_[i], random_);
      }
      phases_.Measure(Phases::kExecute, run);
      log("run", count, phases_.latest_ms(Phases::kExecute));
    }
  }

  // Of the last run.
  void Dump() {
    if (!options_.dump_input_raw.empty()) WriteRaw(options_.dump_input_raw, inputs_);
    if (options_.dump.empty() && options_.dump_raw.empty()) return;
    std::vector<Tensor> outputs;
    for (uint32_t i = 0; i < output_count(); ++i) {
      nnfw_tensorinfo info;
      const auto* data = session_.Get<const void*>(nnfw_get_output, i, &info);
      std::vector<std::byte>& bytes = outputs.emplace_back(info).bytes;
      std::copy_n(static_cast<const std::byte*>(data), bytes.size(), bytes.begin());
    }
    if (!options_.dump.empty()) WriteHdf5(options_.dump, outputs);
    if (!options_.dump_raw.empty()) WriteRaw(options_.dump_raw, outputs);
  }

  void WriteReport(const std::string& model) const {
    const char* backends = std::getenv("BACKENDS");
    phases_.WriteReport(std::filesystem::canonical(model).filename(),
                        backends != nullptr ? backends : "cpu");
  }

  const RunOptions& options_;
  Phases phases_;
  std::mt19937 random_{1};
  std::vector<Tensor> inputs_;
  std::map<uint32_t, std::vector<std::byte>> output_buffers_;
  Session session_;
};

}  // namespace
}  // namespace snugfit::tools

int main(int argc, char** argv) {
  using namespace snugfit::tools;
  RunOptions options;
  return RunProgram("onert_run", argc, argv, FlagsFor(options), [&](const std::string& model) {
    if ((options.at_prepare.from_hdf5 || options.at_run.from_hdf5) && options.load.empty()) {
      throw UsageError("the shape h5 needs --load");
    }
    if (!options.load.empty() && !options.load_raw.empty()) {
      throw UsageError("give --load or --load:raw, not both");
    }
    Runner(options).Run(model);
  });
}
