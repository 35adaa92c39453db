#pragma once

#include <map>
#include <string>

#include "snugfit/options.h"

namespace snugfit::capi {

// onert's configuration keys, for one session. A call of the API beats the environment, which beats
// a package's file, which beats the default.
class Config {
 public:
  using Values = std::map<std::string, std::string>;

  Config();  // reads the environment

  void Set(const std::string& key, const std::string& value) { values_[key] = value; }
  void AddPackage(const Values& values) { values_.insert(values.begin(), values.end()); }

  std::string Get(const std::string& key) const;
  bool IsOn(const std::string& key) const;

  // The threads and the planner. Throws if the keys ask for a backend that is not here.
  RuntimeOptions Runtime() const;

 private:
  Values values_;
};

// Throws unless `map` is as in "0=cpu;3=ruy", with backends that the CPU can stand in for.
void RequireOperatorBackends(const std::string& map);
// The threads that a value of NUM_THREADS stands for, as in RuntimeOptions.
int ParseThreads(const std::string& value);

}  // namespace snugfit::capi
