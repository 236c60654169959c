# Finds LLVM, the clang that belongs to it, libomp, and the isl that Polly ships.

set(supported 22 19)
# A project that is compiled with clang needs the plugin for that one.
string(REGEX MATCH "^[0-9]+" own_major "${CMAKE_C_COMPILER_VERSION}")
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND NOT CMAKE_C_COMPILER_ID STREQUAL Clang)
  string(REGEX MATCH "^[0-9]+" own_major "${CMAKE_CXX_COMPILER_VERSION}")
endif()
set(wanted ${supported})
if(LOOPDEP_LLVM_MAJOR)
  set(wanted ${LOOPDEP_LLVM_MAJOR})
elseif(own_major IN_LIST supported AND NOT PROJECT_IS_TOP_LEVEL)
  set(wanted ${own_major})
endif()

function(loopdep_missing what)
  list(GET wanted 0 v)
  if(NOT v IN_LIST supported)
    list(GET supported 0 v)
  endif()
  message(FATAL_ERROR
    "loopdep needs LLVM 22 or 19, but ${what}.\n"
    "On Debian or Ubuntu, run scripts/setup, or:\n"
    "  apt-get install clang-${v} llvm-${v}-dev llvm-${v}-tools libomp-${v}-dev libpolly-${v}-dev\n"
    "To use an LLVM elsewhere, pass -DLLVM_DIR=PREFIX/lib/cmake/llvm.")
endfunction()

if(LLVM_DIR)
  find_package(LLVM CONFIG QUIET PATHS ${LLVM_DIR} NO_DEFAULT_PATH)
else()
  list(TRANSFORM wanted PREPEND llvm-config- OUTPUT_VARIABLE names)
  find_program(LOOPDEP_LLVM_CONFIG NAMES ${names} llvm-config)
  if(LOOPDEP_LLVM_CONFIG)
    execute_process(COMMAND ${LOOPDEP_LLVM_CONFIG} --cmakedir
                    OUTPUT_VARIABLE llvm_hint OUTPUT_STRIP_TRAILING_WHITESPACE)
  endif()
  find_package(LLVM CONFIG QUIET HINTS ${llvm_hint})
endif()

if(NOT LLVM_VERSION_MAJOR IN_LIST supported OR NOT LLVM_VERSION_MAJOR IN_LIST wanted)
  set(problem "none was found")
  if(LLVM_FOUND)
    set(problem "the one in ${LLVM_DIR} is version ${LLVM_PACKAGE_VERSION}")
  endif()
  # So that the next run, after an install, looks again.
  unset(LLVM_DIR CACHE)
  unset(LOOPDEP_LLVM_CONFIG CACHE)
  loopdep_missing("${problem}")
endif()

find_program(LOOPDEP_CLANG clang PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
find_program(LOOPDEP_LLVM_LINK llvm-link PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
if(NOT LOOPDEP_CLANG OR NOT LOOPDEP_LLVM_LINK)
  loopdep_missing("${LLVM_TOOLS_BINARY_DIR} lacks clang or llvm-link")
endif()

find_library(LOOPDEP_LIBOMP omp HINTS ${LLVM_LIBRARY_DIRS})
if(NOT LOOPDEP_LIBOMP)
  loopdep_missing("there is no libomp")
endif()

# libLLVM exports an isl of its own, which would silently replace a shared libisl.
find_library(LOOPDEP_ISL libPollyISL.a PATHS ${LLVM_LIBRARY_DIRS} NO_DEFAULT_PATH)
find_path(LOOPDEP_ISL_INCLUDE isl/ctx.h PATHS ${LLVM_INCLUDE_DIRS} PATH_SUFFIXES polly
          NO_DEFAULT_PATH)
if(NOT LOOPDEP_ISL OR NOT LOOPDEP_ISL_INCLUDE)
  loopdep_missing("it lacks Polly's isl (libPollyISL.a and its headers)")
endif()

message(STATUS "Using LLVM ${LLVM_PACKAGE_VERSION} in ${LLVM_INSTALL_PREFIX}")

# The answer is not cached, so that the next run finds headers that were installed meanwhile.
option(LOOPDEP_CROSS "Embed a runtime for AArch64 too, if clang finds that target's headers"
       ${PROJECT_IS_TOP_LEVEL})
set(LOOPDEP_CROSS_TRIPLE "")
if(LOOPDEP_CROSS AND AArch64 IN_LIST LLVM_TARGETS_TO_BUILD AND NOT LLVM_HOST_TRIPLE MATCHES ^aarch64)
  execute_process(COMMAND ${LOOPDEP_CLANG} --target=aarch64-linux-gnu -fsyntax-only
                          ${CMAKE_CURRENT_LIST_DIR}/aarch64.cpp
                  RESULT_VARIABLE lacks_headers OUTPUT_QUIET ERROR_QUIET)
  if(lacks_headers)
    message(STATUS "No runtime for AArch64: clang finds no C and C++ headers for it")
  else()
    set(LOOPDEP_CROSS_TRIPLE aarch64-linux-gnu)
    message(STATUS "With a runtime for ${LOOPDEP_CROSS_TRIPLE}")
  endif()
endif()
