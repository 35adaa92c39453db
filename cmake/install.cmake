# The components: program, cpp and c by default, and onert, which takes onert's names, on request.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/snugfit)

# Appends to the list `flags` the -l flags behind a CMake target or a library's path, so that users
# of the static library need none of its dependencies' CMake packages.
function(append_link_flags flags item)
  set(files ${item})
  if(TARGET ${item})
    set(files "")
    get_target_property(type ${item} TYPE)
    if(NOT type STREQUAL INTERFACE_LIBRARY)
      get_target_property(files ${item} LOCATION)
    endif()
    get_property(others TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
    foreach(other ${others})
      append_link_flags(${flags} ${other})
    endforeach()
  endif()
  if(files MATCHES "^(/.*)/lib([^/]+)\\.(so|a)[.0-9]*$")
    if(NOT CMAKE_MATCH_1 IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
      list(APPEND ${flags} -L${CMAKE_MATCH_1})
    endif()
    list(APPEND ${flags} -l${CMAKE_MATCH_2})
  endif()
  set(${flags} ${${flags}} PARENT_SCOPE)
endfunction()

function(install_pkg_config name description version libs cflags)
  file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
  file(RELATIVE_PATH includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/package.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig ${ARGN})
endfunction()

install(TARGETS snugfit_cli COMPONENT program)

set(dependency_flags -pthread)
append_link_flags(dependency_flags snugfit_settings)
list(REMOVE_DUPLICATES dependency_flags)
foreach(flag ${dependency_flags})
  target_link_libraries(snugfit INTERFACE $<INSTALL_INTERFACE:${flag}>)
endforeach()
list(JOIN dependency_flags " " dependency_flags)
install(TARGETS snugfit EXPORT cpp COMPONENT cpp INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/snugfit TYPE INCLUDE COMPONENT cpp)
install_pkg_config(snugfit "Fine-tunes deployed models: the C++ API" ${PROJECT_VERSION}
                   "-lsnugfit ${dependency_flags}" "" COMPONENT cpp)

set(nnfw_cflags "-I\${includedir}/nnfw")
install(TARGETS snugfit_nnfw EXPORT c COMPONENT c
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${CMAKE_INSTALL_INCLUDEDIR}/nnfw)
install(DIRECTORY include/nnfw TYPE INCLUDE COMPONENT c)
install_pkg_config(snugfit-nnfw "Fine-tunes deployed models: the C API" ${PROJECT_VERSION}
                   -lsnugfit_nnfw ${nnfw_cflags} COMPONENT c)

write_basic_package_version_file(snugfitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
foreach(component c cpp)
  install(EXPORT ${component} NAMESPACE snugfit:: FILE ${component}Targets.cmake
          DESTINATION ${package_dir} COMPONENT ${component})
  install(FILES cmake/snugfitConfig.cmake ${PROJECT_BINARY_DIR}/snugfitConfigVersion.cmake
          DESTINATION ${package_dir} COMPONENT ${component})
endforeach()

# These go on top of the component c.
set(on_request COMPONENT onert EXCLUDE_FROM_ALL)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/onert_names)
foreach(name onert nnfw-dev)
  set(link ${PROJECT_BINARY_DIR}/onert_names/lib${name}.so)
  file(CREATE_LINK libsnugfit_nnfw.so.${PROJECT_VERSION_MAJOR} ${link} SYMBOLIC)
  install(FILES ${link} TYPE LIB ${on_request})
endforeach()
install_pkg_config(onert "snugfit in the place of onert" 1.31.0 -lonert ${nnfw_cflags} ${on_request})
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(onert_run onert_train PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS onert_run onert_train ${on_request})
