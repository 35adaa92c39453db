cmake_minimum_required(VERSION 3.22)
project(snugfit VERSION 0.1.0 LANGUAGES C CXX)

option(SNUGFIT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SNUGFIT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SNUGFIT_CORE_ONLY "Build just what the kernel and runtime tests need, and quickly" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare
                    -ffunction-sections -fdata-sections)
if(SNUGFIT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)
find_library(csv_library csv REQUIRED)
find_program(FLATC flatc REQUIRED)

set(generated_dir ${PROJECT_BINARY_DIR}/generated)
set(tflite_schema ${PROJECT_SOURCE_DIR}/src/formats/tflite/schema.fbs)
add_custom_command(
  OUTPUT ${generated_dir}/tflite/schema_generated.h
  COMMAND ${FLATC} --cpp --scoped-enums --reflect-types -o ${generated_dir}/tflite ${tflite_schema}
  DEPENDS ${tflite_schema})

file(GLOB_RECURSE snugfit_sources CONFIGURE_DEPENDS src/*.cc)
if(SNUGFIT_CORE_ONLY)
  file(GLOB_RECURSE outer_sources CONFIGURE_DEPENDS src/api/*.cc src/data/*.cc src/formats/*.cc)
  list(REMOVE_ITEM snugfit_sources ${outer_sources})
endif()
add_library(snugfit STATIC ${snugfit_sources} ${generated_dir}/tflite/schema_generated.h)
add_library(snugfit::snugfit ALIAS snugfit)
target_compile_features(snugfit PUBLIC cxx_std_20)
target_include_directories(snugfit PUBLIC include PRIVATE src)
# FlatBuffers then needs its headers only.
target_compile_definitions(snugfit PUBLIC FLATBUFFERS_LOCALE_INDEPENDENT=0)
target_include_directories(snugfit SYSTEM PUBLIC $<BUILD_INTERFACE:${generated_dir}>)
target_link_libraries(snugfit PRIVATE fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB PkgConfig::hwy
                                      PkgConfig::minizip ${csv_library})

# Code is resident memory too, so what runs only while a model is opened is built for size.
file(GLOB_RECURSE cold_sources CONFIGURE_DEPENDS src/formats/*.cc src/graph/*.cc src/passes/*.cc
     src/train/*.cc src/api/checkpoint*.cc src/base/stale_files.cc)
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)

# Three vector widths on x86, from SSSE3 up, and NEON on Arm. Each further target would cost build
# time and resident code, and register tiles need vectors of a known size.
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/backends/cpu/kernels/*.cc)
set(kernel_options $<IF:$<CONFIG:Debug>,-O1,-O3>
                   "-DHWY_DISABLED_TARGETS=(HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND kernel_options -mssse3)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Every ARMv8 core has NEON, but a Raspberry Pi 4 lacks AES. Highway 1.0 compiles NEON code for AES
  # and asks the CPU for it, unless it is told that it has no way to ask.
  list(APPEND kernel_options -DHWY_COMPILE_ONLY_STATIC -DTOOLCHAIN_MISS_SYS_AUXV_H)
  # GCC would hoist a tile's loads before it assigns registers, and then spill accumulators.
  list(APPEND kernel_options $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()
set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS "${kernel_options}")

if(SNUGFIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(SNUGFIT_CORE_ONLY)
  # Without optimization, most of the compiler's time would go to reading these.
  target_precompile_headers(snugfit PRIVATE <algorithm> <cmath> <map> <numeric> src/base/fail.h
                                            src/graph/graph.h)
  set_source_files_properties(${kernel_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  return()
endif()

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(snugfit_cli ${cli_sources})
set_target_properties(snugfit_cli PROPERTIES OUTPUT_NAME snugfit)
target_include_directories(snugfit_cli PRIVATE src)
target_compile_definitions(snugfit_cli PRIVATE SNUGFIT_VERSION="${PROJECT_VERSION}")
target_compile_options(snugfit_cli PRIVATE $<$<CONFIG:Release>:-Os>)
target_link_libraries(snugfit_cli PRIVATE snugfit fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
target_link_options(snugfit_cli PRIVATE -Wl,--gc-sections)
