#pragma once

#include <optional>

#include "formats/tflite/custom_options.h"
#include "formats/tflite/importer.h"

namespace snugfit::tflite {

// A complex tensor is held as float32 [2, ...], with the parts in this order.
enum class ComplexPart : uint8_t { kReal, kImaginary };

// An operator of the file while it is being lowered. Asking for what it lacks is rejected. It sees
// quantised inputs as the floats that they stand for, and its results are quantised in turn.
class Operation {
 public:
  Operation(Frame& frame, const fb::Operator& table) : frame_(frame), table_(table) {}

  // The same operator, with each complex input replaced by one part of it.
  Operation On(ComplexPart part) const;

  const fb::Operator& table() const { return table_; }
  Importer& importer() const { return frame_.importer(); }
  Graph& graph() const { return importer().graph(); }

  int input_count() const { return static_cast<int>(Items(table_.inputs()).size()); }
  int output_count() const { return static_cast<int>(Items(table_.outputs()).size()); }
  bool Has(int slot) const {
    return slot < input_count() && table_.inputs()->Get(slot) != kOmitted;
  }

  Value Input(int slot) const;
  Value StoredInput(int slot) const { return frame_.Get(InputIndex(slot)); }
  // An integer bias counts in the steps of the products that it is added to, whatever it declares.
  Value BiasInput(int slot, int input_slot, int weights_slot) const;
  std::optional<Value> OptionalInput(int slot) const;
  Values Inputs(int first_slot = 0) const;
  Value ScalarInput(int slot) const;
  // For state that the operator changes in place.
  void Overwrite(int slot, Value value) const;
  // The value as that state would hold it: rounded, if it is quantised.
  Value AsHeldIn(int slot, Value value) const;

  // The elements of an input that decides a shape. Integers saturate at 32 bits, so that a few can
  // be added without overflow.
  Array Evaluated(int slot) const { return importer().Evaluated(Input(slot)); }
  Shape Integers(int slot) const;
  Shape Integers(int slot, int64_t count) const;
  int64_t Integer(int slot) const { return Integers(slot, 1)[0]; }
  double Number(int slot) const;

  const fb::Tensor& InputTensor(int slot) const;
  const fb::Tensor& OutputTensor(int slot) const;
  DType OutputDType(int slot = 0) const;

  // Missing options, and those of another operator, count as all defaults.
  template <class T>
  const T& Options() const {
    const bool present =
        table_.options_type() == fb::OptionsTraits<T>::enum_value && table_.options();
    return present ? *static_cast<const T*>(table_.options()) : EmptyTable<T>();
  }

  SharedBytes CustomOptionBytes() const;
  CustomOptions Attributes() const { return CustomOptions(*CustomOptionBytes()); }

 private:
  int InputIndex(int slot) const;
  Value RealInput(int slot) const;

  Frame& frame_;
  const fb::Operator& table_;
  ComplexPart part_ = ComplexPart::kReal;
  // By tensor, so that the steps of a recurrent layer share their weights.
  mutable std::map<int, Value> reals_;
};

// Applies an operator's fused activation.
Value Activate(Value x, fb::Activation activation);

}  // namespace snugfit::tflite
