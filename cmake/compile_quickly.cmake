# Most of the compiler's time goes to the standard library: to reading its headers, and to
# instantiating the same templates for each source.
#
#   compile_quickly(TARGET [further headers...])
#   compile_quickly(TARGET LIKE OTHER)   shares OTHER's headers, and must have its options
#
# With SNUGFIT_UNITY, the sources of a folder are one translation unit, so names that are local to a
# file must differ within its folder. Without it, the headers are precompiled, which suits editing.
function(compile_quickly target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" LIKE "")
  if(SNUGFIT_UNITY)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cc$")
    foreach(source ${sources})
      get_filename_component(source ${source} ABSOLUTE)
      get_filename_component(folder ${source} DIRECTORY)
      file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endforeach()
  elseif(arg_LIKE)
    target_precompile_headers(${target} REUSE_FROM ${arg_LIKE})
  else()
    target_precompile_headers(${target} PRIVATE
      <algorithm> <array> <atomic> <chrono> <cmath> <condition_variable> <filesystem> <functional> <map>
      <memory> <mutex> <numeric> <optional> <set> <span> <string> <thread> <unordered_map> <vector>
      <format> ${arg_UNPARSED_ARGUMENTS})
  endif()
endfunction()
