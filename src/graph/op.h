#pragma once

#include <functional>
#include <memory>
#include <string>
#include <typeindex>
#include <unordered_map>
#include <vector>

#include "snugfit/array.h"

namespace snugfit {

using Types = std::vector<TensorType>;

// An operator with its attributes. Any struct with these two members is one:
//
//   std::string Name() const;
//   Types Infer(const Types& inputs) const;  // the output types; rejects inputs that do not fit
//
// All else about an operator is a rule in a RuleTable, kept by the stage that needs it.
class Op {
 public:
  template <class T>
  Op(T attributes) : self_(std::make_shared<Holder<T>>(std::move(attributes))) {}

  std::string Name() const { return self_->Name(); }
  Types Infer(const Types& inputs) const { return self_->Infer(inputs); }
  std::type_index type() const { return self_->type; }

  // Null for another operator.
  template <class T>
  const T* As() const {
    return type() == typeid(T) ? &static_cast<const Holder<T>&>(*self_).attributes : nullptr;
  }

 private:
  struct Base {
    explicit Base(std::type_index type) : type(type) {}
    virtual ~Base() = default;
    virtual std::string Name() const = 0;
    virtual Types Infer(const Types& inputs) const = 0;
    std::type_index type;
  };

  template <class T>
  struct Holder final : Base {
    explicit Holder(T attributes) : Base(typeid(T)), attributes(std::move(attributes)) {}
    std::string Name() const override { return attributes.Name(); }
    Types Infer(const Types& inputs) const override { return attributes.Infer(inputs); }
    T attributes;
  };

  std::shared_ptr<const Base> self_;
};

// One function for each operator that has one. The function's first parameter picks the operator.
template <class Result, class Context>
class RuleTable {
 public:
  using Rule = std::function<Result(const Op&, Context&)>;

  template <class... T>
  void Add(Result (*... rule)(const T&, Context&)) {
    (Insert(rule), ...);
  }

  // Null if the operator has no rule.
  const Rule* Find(const Op& op) const {
    const auto found = rules_.find(op.type());
    return found == rules_.end() ? nullptr : &found->second;
  }

 private:
  template <class T>
  void Insert(Result (*rule)(const T&, Context&)) {
    rules_[typeid(T)] = [rule](const Op& op, Context& context) {
      return rule(*op.As<T>(), context);
    };
  }

  std::unordered_map<std::type_index, Rule> rules_;
};

}  // namespace snugfit
