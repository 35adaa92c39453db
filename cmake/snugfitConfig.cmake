# Defines snugfit::snugfit, the C++ API, and snugfit::nnfw, the C API, as far as they are installed.
include(${CMAKE_CURRENT_LIST_DIR}/cppTargets.cmake OPTIONAL)
include(${CMAKE_CURRENT_LIST_DIR}/cTargets.cmake OPTIONAL)
