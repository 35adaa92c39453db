# A project outside the tree, for tests/python/test_installation.py.
cmake_minimum_required(VERSION 4.4)
project(programs C CXX)
find_package(snugfit 0.1 REQUIRED)

add_executable(series_in_c series.c)
target_link_libraries(series_in_c PRIVATE snugfit::nnfw)
add_executable(first_loss first_loss.cc)
target_link_libraries(first_loss PRIVATE snugfit::snugfit)
