// Every function in every state, with each pointer null in turn, and with an index out of range.

#include <fstream>
#include <functional>
#include <vector>

#include "capi/open_session.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

constexpr std::string_view kAll = "ILPRFST";
constexpr std::string_view kWithModel = "LPRFST";
constexpr std::string_view kAtRest = "LPFST";

// Hands a call its arguments, and spoils one of them.
class Arguments {
 public:
  Arguments(int null_pointer, uint32_t index) : index_(index), null_pointer_(null_pointer) {}

  template <class T>
  T* operator()(T* pointer) {
    return pointers++ == null_pointer_ ? nullptr : pointer;
  }
  uint32_t index() {
    has_index = true;
    return index_;
  }

  int pointers = 0;
  bool has_index = false;

 private:
  uint32_t index_;
  int null_pointer_;
};

enum class Nulls { kAfterState, kBeforeState };

struct Function {
  std::string_view call;
  std::function<NNFW_STATUS(nnfw_session*, Arguments&)> run;
  std::string_view states;
  char next = 0;  // the state that it leads to
  Nulls nulls = Nulls::kAfterState;
  NNFW_STATUS result = NNFW_STATUS_NO_ERROR;
  NNFW_STATUS on_null = NNFW_STATUS_UNEXPECTED_NULL;
  NNFW_STATUS in_other_states = NNFW_STATUS_INVALID_STATE;
};

#define CALL(name, ...)                                              \
  #name, [=, this](nnfw_session* s, [[maybe_unused]] Arguments& a) { \
    return name(s __VA_OPT__(, ) __VA_ARGS__);                       \
  }

class EveryFunction : public testing::Test {
 protected:
  void SetUp() override {
    testing::internal::CaptureStderr();
    EXPECT_OK(nnfw_train_export_checkpoint(OpenSession('T'), checkpoint_.c_str()));
  }
  void TearDown() override { testing::internal::GetCapturedStderr(); }

  std::vector<Function> Functions();

  // Tells the state by calls that it alone allows. Their arguments keep them from doing anything.
  static char StateOf(nnfw_session* s) {
    const auto allows = [](NNFW_STATUS status) { return status != NNFW_STATUS_INVALID_STATE; };
    float loss = 0;
    nnfw_tensorinfo info;
    const void* data = nullptr;
    if (allows(nnfw_load_model_from_file(s, nullptr))) return 'I';
    if (allows(nnfw_set_available_backends(s, nullptr))) return 'L';
    if (allows(nnfw_get_output(s, 9, &info, &data))) return 'F';
    if (allows(nnfw_set_input(s, 9, kFloat, nullptr, 0))) return 'P';
    if (allows(nnfw_train_get_loss(s, 9, &loss))) return 'T';
    return allows(nnfw_train_input_tensorinfo(s, 9, &info)) ? 'S' : 'R';
  }

  static void Expect(const Function& function, char state, Arguments& arguments,
                     NNFW_STATUS status) {
    SCOPED_TRACE(std::string(function.call) + " in state " + state);
    const OpenSession session(state);
    EXPECT_EQ(function.run(session, arguments), status);
    EXPECT_EQ(session.LastError().empty(),
              status == NNFW_STATUS_NO_ERROR || function.call == "nnfw_get_last_error_message");
    const bool moves = status == NNFW_STATUS_NO_ERROR && function.next != 0;
    EXPECT_EQ(StateOf(session), moves ? function.next : state);
  }

  static Arguments Survey(const Function& function) {
    Arguments arguments(-1, 0);
    function.run(nullptr, arguments);
    return arguments;
  }

 private:
  TempFolder folder_;
  std::string checkpoint_ = folder_.Path("checkpoint");
  std::string out_ = folder_.Path("out");
  std::ifstream file_{kDense, std::ios::binary};
  std::vector<uint8_t> model_{std::istreambuf_iterator<char>(file_), {}};
  std::array<float, 16> floats_{};
  std::array<char, 500> text_{};
  nnfw_tensorinfo shape_{kFloat, 2, {1, 2}};
  nnfw_tensorinfo info_{};
  nnfw_train_info train_info_;
  custom_kernel_registration_info kernel_{[](nnfw_custom_kernel_params*, char*, size_t) {}};
  snugfit_optimizer optimizer_{SNUGFIT_OPTIMIZER_ADAMW, 0, 0.01F, 1};
  snugfit_memory memory_{};
  uint32_t number_ = 0;
  const void* data_ = nullptr;
  const char* name_ = nullptr;
};

std::vector<Function> EveryFunction::Functions() {
  constexpr Nulls kFirst = Nulls::kBeforeState;
  constexpr Nulls kLater = Nulls::kAfterState;
  constexpr NNFW_STATUS kOk = NNFW_STATUS_NO_ERROR;
  constexpr NNFW_STATUS kError = NNFW_STATUS_ERROR;
  float* const floats = floats_.data();
  const char* const out = out_.c_str();
  const char* const weights = "first/weights";
  return {
      {CALL(nnfw_get_last_error_message, a(text_.data()), text_.size()), kAll},
      {CALL(nnfw_set_workspace, a(".")), "I", 0, kFirst},
      {CALL(nnfw_load_model_from_file, a(kDense)), "I", 'L'},
      {CALL(nnfw_set_available_backends, a("acl_cl;cpu")), "L"},
      {CALL(nnfw_set_input_layout, a.index(), NNFW_LAYOUT_CHANNELS_FIRST), "L"},
      {CALL(nnfw_set_output_layout, a.index(), NNFW_LAYOUT_CHANNELS_LAST), "L"},
      {CALL(nnfw_prepare), "L", 'P'},
      {CALL(nnfw_input_size, a(&number_)), kWithModel},
      {CALL(nnfw_output_size, a(&number_)), kWithModel},
      {CALL(nnfw_input_tensorinfo, a.index(), a(&info_)), kWithModel},
      {CALL(nnfw_output_tensorinfo, a.index(), a(&info_)), kWithModel},
      {CALL(nnfw_set_input_tensorinfo, a.index(), a(&shape_)), kWithModel},
      {CALL(nnfw_set_input, a.index(), kFloat, a(floats), 8), "PF", 0, kLater, kOk, kError},
      {CALL(nnfw_set_output, a.index(), kFloat, a(floats), 32), "PF", 0, kLater, kOk, kError},
      {CALL(nnfw_run), "PF", 'F'},
      {CALL(nnfw_run_async), "PF", 'R'},
      {CALL(nnfw_await), "R", 'F', kLater, kOk, kError, kError},

      {CALL(nnfw_register_custom_op_info, a("Scale"), a(&kernel_)), kAll},
      {CALL(nnfw_input_tensorindex, a("in0"), a(&number_)), kWithModel, 0, kFirst},
      {CALL(nnfw_output_tensorindex, a("out"), a(&number_)), kWithModel, 0, kFirst},
      {CALL(nnfw_set_backends_per_operation, a("0=acl_cl;1=cpu")), "L", 0, kFirst, kOk, kError},
      {CALL(nnfw_set_input_type, a.index(), kFloat), "L"},
      {CALL(nnfw_set_output_type, a.index(), kFloat), "L"},
      {CALL(nnfw_configure_signature, a("main")), "L", 0, kFirst},
      {CALL(nnfw_set_signature_run, a("main")), "PF", 0, kFirst},
      {CALL(nnfw_set_prepare_config, NNFW_PREPARE_CONFIG_PROFILE, nullptr), "L"},
      {CALL(nnfw_reset_prepare_config), "L"},
      {CALL(nnfw_set_execute_config, NNFW_RUN_CONFIG_PROFILE, nullptr), "PF"},
      {CALL(nnfw_reset_execute_config), "PF"},

      {CALL(nnfw_train_get_traininfo, a(&train_info_)), kWithModel},
      {CALL(nnfw_train_set_traininfo, a(&kTrainAll)), "L"},
      {CALL(nnfw_train_prepare), "L", 'S'},
      {CALL(nnfw_train_input_tensorinfo, a.index(), a(&info_)), "ST"},
      {CALL(nnfw_train_expected_tensorinfo, a.index(), a(&info_)), "ST"},
      {CALL(nnfw_train_set_input, a.index(), a(floats), &shape_), "ST", 0, kFirst},
      {CALL(nnfw_train_set_expected, a.index(), a(floats), nullptr), "ST", 0, kFirst},
      {CALL(nnfw_train_set_output, a.index(), kFloat, a(floats), 32), "ST", 0, kLater, kOk, kError},
      {CALL(nnfw_train, true), "ST", 'T'},
      {CALL(nnfw_train, false), "ST", 'T'},
      {CALL(nnfw_train_get_loss, a.index(), a(floats)), "T", 0, kFirst},
      {CALL(nnfw_train_export_circle, a(out)), "T", 0, kFirst},
      {CALL(nnfw_train_export_checkpoint, a(out)), "T", 0, kFirst},
      {CALL(nnfw_train_import_checkpoint, a(checkpoint_.c_str())), "ST", 0, kFirst},

      {CALL(nnfw_set_quantization_type, NNFW_QUANTIZE_TYPE_U8_ASYM), kAtRest},
      {CALL(nnfw_set_quantized_model_path, a(out)), kAtRest},
      {CALL(nnfw_quantize), kAtRest, 0, kLater, NNFW_STATUS_INVALID_STATE},
      {CALL(nnfw_set_codegen_model_path, a(out)), kAtRest},
      {CALL(nnfw_codegen, a("tvn-gen"), NNFW_CODEGEN_PREF_DEFAULT), kAtRest, 0, kLater, kError},
      {CALL(nnfw_set_odc_param_minmax_records_count, 1), kAtRest, 0, kLater, kError},
      {CALL(nnfw_odc_delete_minmax_file), "ILPFST", 0, kLater, kError},
      {CALL(nnfw_run_with_auto_compilation, a("tvn-gen"), NNFW_CODEGEN_PREF_DEFAULT), "PF", 0,
       kLater, kError},

      {CALL(nnfw_load_circle_from_buffer, a(model_.data()), model_.size()), "I", 'L'},
      {CALL(nnfw_set_config, a("EXECUTOR"), a("Parallel")), "L"},
      {CALL(nnfw_get_config, a("BACKENDS"), a(text_.data()), text_.size()), "L"},
      {CALL(nnfw_train_export_circleplus, a(out)), "ST", 0, kFirst},
      {CALL(nnfw_get_output, a.index(), a(&info_), a(&data_)), "F", 0, kFirst},

      {CALL(snugfit_set_memory_budget, 1 << 24), "IL"},
      {CALL(snugfit_query_memory, a(&memory_)), "L"},
      {CALL(snugfit_train_query_memory, a(&memory_)), "L"},
      {CALL(snugfit_release_transient_memory), "PFST"},
      {CALL(snugfit_train_set_loss, SNUGFIT_LOSS_BINARY_CROSS_ENTROPY, 0), "L"},
      {CALL(snugfit_train_set_optimizer, a(&optimizer_)), "L"},
      {CALL(snugfit_train_set_trainables, a("head")), "L"},
      {CALL(snugfit_train_keep_outputs, false), "L"},
      {CALL(snugfit_train_set_learning_rate, 0.5F), "ST"},
      {CALL(snugfit_train_weight_count, a(&number_)), "ST"},
      {CALL(snugfit_train_weight_name, a.index(), a(&name_)), "ST"},
      {CALL(snugfit_train_weight_tensorinfo, a(weights), a(&info_)), "ST"},
      {CALL(snugfit_train_get_weights, a(weights), a(floats), sizeof floats_), "ST"},
      {CALL(snugfit_train_set_weights, a(weights), a(floats), sizeof floats_), "ST"},
      {CALL(snugfit_train_save, a(out)), "ST"},
  };
}

bool Allows(const Function& function, char state) { return function.states.contains(state); }

TEST_F(EveryFunction, AnswersForEachStateAndLeadsToTheNext) {
  for (const Function& function : Functions()) {
    for (const char state : kAll) {
      Arguments arguments(-1, 0);
      Expect(function, state, arguments,
             Allows(function, state) ? function.result : function.in_other_states);
    }
  }
}

TEST_F(EveryFunction, RefusesNullPointers) {
  for (const Function& function : Functions()) {
    Arguments sound(-1, 0);
    EXPECT_EQ(function.run(nullptr, sound), NNFW_STATUS_UNEXPECTED_NULL) << function.call;
    for (int pointer = 0; pointer < sound.pointers; ++pointer) {
      for (const char state : kAll) {
        Arguments arguments(pointer, 0);
        const bool sees_it = Allows(function, state) || function.nulls == Nulls::kBeforeState;
        Expect(function, state, arguments, sees_it ? function.on_null : function.in_other_states);
      }
    }
  }
}

TEST_F(EveryFunction, RefusesIndicesOutOfRange) {
  for (const Function& function : Functions()) {
    for (const char state : Survey(function).has_index ? function.states : "") {
      for (const uint32_t index : {2U, 1U << 31, UINT32_MAX}) {
        Arguments arguments(-1, index);
        Expect(function, state, arguments, NNFW_STATUS_ERROR);
      }
    }
  }
}

TEST_F(EveryFunction, ThatNeedsNoSessionAnswersAlikeInAllStates) {
  const auto check = [](nnfw_session* session) {
    uint32_t version = 0;
    EXPECT_OK(nnfw_query_info_u32(session, NNFW_INFO_ID_VERSION, &version));
    EXPECT_EQ(version, 0x01001f00);
    EXPECT_EQ(nnfw_query_info_u32(session, NNFW_INFO_ID_VERSION, nullptr), NNFW_STATUS_ERROR);
    for (const NNFW_STATUS status :
         {nnfw_apply_tensorinfo(session, 9, {}), nnfw_set_op_backend(session, nullptr, nullptr),
          nnfw_prepare_pipeline(session), nnfw_push_pipeline_input(session, nullptr, nullptr),
          nnfw_pop_pipeline_output(session, nullptr)}) {
      EXPECT_EQ(status, NNFW_STATUS_DEPRECATED_API);
    }
  };
  for (const char state : kAll) check(OpenSession(state));
  check(nullptr);
  EXPECT_EQ(nnfw_create_session(nullptr), NNFW_STATUS_UNEXPECTED_NULL);
  EXPECT_OK(nnfw_close_session(nullptr));
}

}  // namespace
}  // namespace snugfit
