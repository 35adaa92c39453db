find_package(GTest REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC snugfit snugfit_settings GTest::gmock)
compile_quickly(test_support)

# One program for each folder of src/. They spend their time in the library and in the reference
# loops, so their own code needs no optimization.
foreach(folder api backends base data formats graph memory passes runtime train)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${folder}_test ${sources})
  target_compile_options(${folder}_test PRIVATE -O0)
  target_link_libraries(${folder}_test PRIVATE test_support GTest::gtest_main)
  if(folder STREQUAL api)
    compile_quickly(api_test <gmock/gmock.h>)
  else()
    compile_quickly(${folder}_test LIKE api_test)
  endif()
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
target_sources(api_test PRIVATE formats/tflite_builder.cc)

# It sees the public headers alone, as a user's program would.
add_executable(fine_tune ${PROJECT_SOURCE_DIR}/examples/cpp/fine_tune.cc)
target_link_libraries(fine_tune PRIVATE snugfit::snugfit)

if(NOT SNUGFIT_CORE_ONLY)
  # The C API's tests see the shared library alone.
  file(GLOB sources CONFIGURE_DEPENDS capi/*.cc)
  add_executable(capi_test ${sources} support/temp_folder.cc)
  target_include_directories(capi_test PRIVATE .)
  target_compile_options(capi_test PRIVATE -O0 -fno-sanitize=enum)
  target_link_libraries(capi_test PRIVATE snugfit::nnfw GTest::gtest_main Threads::Threads)
  compile_quickly(capi_test <gtest/gtest.h>)
  add_test(NAME capi COMMAND capi_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

  foreach(language c cc)
    add_executable(series_${language} capi/programs/series.${language})
    target_link_libraries(series_${language} PRIVATE snugfit::nnfw)
    add_test(NAME series_${language} COMMAND series_${language} ${CMAKE_CURRENT_SOURCE_DIR}/capi/fixtures)
  endforeach()
endif()
