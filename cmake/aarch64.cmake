# Cross-compiles for 64-bit Arm Linux, against the libraries that scripts/arm-sysroot unpacks.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
cmake_path(SET build NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build)
set(CMAKE_C_COMPILER ${build}/arm64-gcc/bin/aarch64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${build}/arm64-gcc/bin/aarch64-conda-linux-gnu-g++)
set(CMAKE_SYSROOT ${build}/arm64-sysroot)

# This compiler does not know of Debian's folder for each architecture.
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
set(libraries ${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
foreach(language C CXX)
  set(CMAKE_${language}_STANDARD_INCLUDE_DIRECTORIES
      ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
endforeach()
# A device's own C++ library is older than the compiler.
foreach(kind EXE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
      "-B${libraries} -Wl,-rpath-link,${libraries} -static-libstdc++ -static-libgcc")
endforeach()

# Programs (flatc) are the host's. Everything else is the target's.
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig)

# The core of a Raspberry Pi 4.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a72 -L ${CMAKE_SYSROOT})
