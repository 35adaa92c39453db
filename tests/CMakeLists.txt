find_package(GTest REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC snugfit fmt::fmt GTest::gmock)

# One program for each folder of src/.
foreach(folder api backends base data formats graph memory passes runtime train)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(sources)
    add_executable(${folder}_test ${sources})
    target_link_libraries(${folder}_test PRIVATE test_support GTest::gtest_main)
    add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endforeach()
target_sources(api_test PRIVATE formats/tflite_builder.cc)

# It sees the public headers alone, as a user's program would.
add_executable(fine_tune ${PROJECT_SOURCE_DIR}/examples/cpp/fine_tune.cc)
target_link_libraries(fine_tune PRIVATE snugfit::snugfit)

if(SNUGFIT_CORE_ONLY)
  target_precompile_headers(test_support PRIVATE <gmock/gmock.h> support/test_graph.h)
  target_precompile_headers(backends_test REUSE_FROM test_support)
  target_precompile_headers(runtime_test REUSE_FROM test_support)
endif()
