# onert's C API as a shared library, and onert's two tools.

set(training_schema ${PROJECT_SOURCE_DIR}/src/capi/training_metadata.fbs)
add_custom_command(
  OUTPUT ${generated_dir}/capi/training_metadata_generated.h
  COMMAND ${FLATC} --cpp --scoped-enums -o ${generated_dir}/capi ${training_schema}
  DEPENDS ${training_schema})

file(GLOB capi_sources CONFIGURE_DEPENDS src/capi/*.cc)
add_library(snugfit_nnfw SHARED ${capi_sources} ${generated_dir}/capi/training_metadata_generated.h)
add_library(snugfit::nnfw ALIAS snugfit_nnfw)
set(exports ${PROJECT_SOURCE_DIR}/src/capi/exports.map)
set_target_properties(snugfit_nnfw PROPERTIES EXPORT_NAME nnfw VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} CXX_VISIBILITY_PRESET default
                      LINK_DEPENDS ${exports})
# onert's programs write both <nnfw/nnfw.h> and <nnfw.h>.
target_include_directories(snugfit_nnfw PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                               "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/nnfw>")
# A C caller may pass any number as an enum, and is told so.
target_compile_options(snugfit_nnfw PRIVATE $<$<CONFIG:Release>:-Os> -fno-sanitize=enum)
target_link_options(snugfit_nnfw PRIVATE -Wl,--version-script=${exports},--gc-sections,-z,defs)
if(SNUGFIT_SANITIZE)
  target_link_libraries(snugfit_nnfw PRIVATE snugfit snugfit_settings)
else()
  # The C API opens no dataset. The linker drops that code, but would still make the library depend
  # on all that it was offered, so it is offered only what the rest needs.
  target_include_directories(snugfit_nnfw PRIVATE src)
  target_include_directories(snugfit_nnfw SYSTEM PRIVATE ${generated_dir})
  target_compile_definitions(snugfit_nnfw PRIVATE
                             $<TARGET_PROPERTY:snugfit_settings,INTERFACE_COMPILE_DEFINITIONS>)
  target_link_libraries(snugfit_nnfw PRIVATE $<TARGET_FILE:snugfit> Threads::Threads ZLIB::ZLIB)
  add_dependencies(snugfit_nnfw snugfit)
endif()
compile_quickly(snugfit_nnfw)

add_executable(call_overhead EXCLUDE_FROM_ALL bench/call_overhead.cc)
target_link_libraries(call_overhead PRIVATE snugfit::nnfw snugfit::snugfit)

# The tools spend their time in the library, so their own code needs no optimization. They take
# files and errors from src/base, and everything else from the C API.
file(GLOB tool_sources CONFIGURE_DEPENDS tools/onert/*.cc)
list(FILTER tool_sources EXCLUDE REGEX "/onert_(run|train)\\.cc$")
add_library(onert_tools STATIC ${tool_sources})
target_compile_options(onert_tools PUBLIC -O0)
target_link_libraries(onert_tools PUBLIC snugfit_nnfw snugfit snugfit_settings)
target_link_options(onert_tools PUBLIC -Wl,--gc-sections,--as-needed)
compile_quickly(onert_tools)
add_executable(onert_train tools/onert/onert_train.cc)
add_executable(onert_run tools/onert/onert_run.cc)
target_link_libraries(onert_train PRIVATE onert_tools)
target_link_libraries(onert_run PRIVATE onert_tools)

pkg_check_modules(hdf5 QUIET IMPORTED_TARGET hdf5)
if(hdf5_FOUND)
  target_sources(onert_run PRIVATE tools/onert/hdf5/files.cc)
  target_link_libraries(onert_run PRIVATE PkgConfig::hdf5)
else()
  target_sources(onert_run PRIVATE tools/onert/hdf5/absent.cc)
endif()
