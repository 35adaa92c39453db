cmake_minimum_required(VERSION 4.4)
project(snugfit VERSION 0.1.0 LANGUAGES C CXX)

set(oldest_gcc 16)
if(CMAKE_CROSSCOMPILING)
  set(oldest_gcc 15)  # packaged cross compilers are a release behind
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS oldest_gcc)
  message(FATAL_ERROR "snugfit needs GCC ${oldest_gcc}, and this is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

option(SNUGFIT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SNUGFIT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SNUGFIT_UNITY "Compile the sources of a folder together, which halves a clean build" ON)
option(SNUGFIT_CORE_ONLY "Build just what the kernel and runtime tests need, and quickly" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # there are none, and a scan would read each source twice
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The same objects go into programs and into shared libraries, which export only what they name.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare
                    -ffunction-sections -fdata-sections)
if(SNUGFIT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/compile_quickly.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(hwy REQUIRED libhwy)  # its headers alone
pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)
find_library(csv_library csv REQUIRED)
find_library(jpeg_library jpeg REQUIRED)
find_library(png_library png REQUIRED)
find_program(FLATC flatc REQUIRED)

set(generated_dir ${PROJECT_BINARY_DIR}/generated)
foreach(name schema metadata)
  set(schema ${PROJECT_SOURCE_DIR}/src/formats/tflite/${name}.fbs)
  list(APPEND generated_headers ${generated_dir}/tflite/${name}_generated.h)
  add_custom_command(
    OUTPUT ${generated_dir}/tflite/${name}_generated.h
    COMMAND ${FLATC} --cpp --scoped-enums --reflect-types -o ${generated_dir}/tflite ${schema}
    DEPENDS ${schema})
endforeach()

# What every part of the library is compiled and linked with.
add_library(snugfit_settings INTERFACE)
target_include_directories(snugfit_settings INTERFACE include src)
target_include_directories(snugfit_settings SYSTEM INTERFACE ${generated_dir} ${hwy_INCLUDE_DIRS})
# FlatBuffers then needs its headers only.
target_compile_definitions(snugfit_settings INTERFACE FLATBUFFERS_LOCALE_INDEPENDENT=0)
target_link_libraries(snugfit_settings INTERFACE nlohmann_json::nlohmann_json Threads::Threads
                                                 ZLIB::ZLIB PkgConfig::minizip ${csv_library}
                                                 ${jpeg_library} ${png_library})

add_library(snugfit STATIC)
add_library(snugfit::snugfit ALIAS snugfit)
target_compile_features(snugfit PUBLIC cxx_std_23)
target_include_directories(snugfit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(snugfit PRIVATE $<BUILD_INTERFACE:snugfit_settings>)

# Adds sources that share their compiler options to the library.
function(add_part name)
  add_library(snugfit_${name} OBJECT ${ARGN})
  target_link_libraries(snugfit_${name} PRIVATE snugfit_settings)
  target_sources(snugfit PRIVATE $<TARGET_OBJECTS:snugfit_${name}>)
endfunction()

file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/backends/cpu/kernels/*.cc)
file(GLOB_RECURSE hot_sources CONFIGURE_DEPENDS src/backends/cpu/*.cc src/base/*.cc src/data/*.cc
     src/memory/*.cc src/runtime/*.cc src/api/sample*.cc)
file(GLOB_RECURSE cold_sources CONFIGURE_DEPENDS src/*.cc)
list(REMOVE_ITEM cold_sources ${hot_sources})
list(REMOVE_ITEM hot_sources ${kernel_sources})
list(FILTER cold_sources EXCLUDE REGEX "/src/capi/")
if(SNUGFIT_CORE_ONLY)
  list(FILTER hot_sources EXCLUDE REGEX "/src/(api|data)/")
  list(FILTER cold_sources EXCLUDE REGEX "/src/(api|formats|backends/opencl)/")
endif()

add_part(hot ${hot_sources})
compile_quickly(snugfit_hot)

# Code is resident memory too, so what runs only while a model is opened is built for size.
add_part(cold ${cold_sources} ${generated_headers})
target_compile_options(snugfit_cold PRIVATE $<$<CONFIG:Release>:-Os>)
compile_quickly(snugfit_cold)

# Three vector widths on x86, from SSSE3 up, and NEON on Arm. Each further target would cost build
# time and resident code, and register tiles need vectors of a known size.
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
add_part(kernels ${kernel_sources})
target_compile_options(snugfit_kernels PRIVATE ${kernel_options})

if(SNUGFIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(SNUGFIT_CORE_ONLY)
  return()
endif()

find_package(CLI11 REQUIRED)
file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(snugfit_cli ${cli_sources})
set_target_properties(snugfit_cli PROPERTIES OUTPUT_NAME snugfit)
target_compile_definitions(snugfit_cli PRIVATE SNUGFIT_VERSION="${PROJECT_VERSION}")
target_compile_options(snugfit_cli PRIVATE $<$<CONFIG:Release>:-Os>)
target_link_libraries(snugfit_cli PRIVATE snugfit snugfit_settings CLI11::CLI11)
compile_quickly(snugfit_cli <nlohmann/json.hpp>)
# The part of the C++ library that is used is a third of the shared one, which a budget would count.
target_link_options(snugfit_cli PRIVATE -Wl,--gc-sections -Wl,-z,pack-relative-relocs
                    $<$<CONFIG:Release>:-Wl,--strip-debug>
                    $<$<NOT:$<BOOL:${SNUGFIT_SANITIZE}>>:-static-libstdc++ -static-libgcc>)

include(cmake/nnfw.cmake)
include(cmake/install.cmake)
