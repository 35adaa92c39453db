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
