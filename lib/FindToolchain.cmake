# Finds LLVM, the clang that belongs to it, libomp's header, and the isl that Polly ships.

set(LOOPDEP_LLVM_MAJOR 22)

function(loopdep_missing what)
  set(v ${LOOPDEP_LLVM_MAJOR})
  message(FATAL_ERROR
    "loopdep needs LLVM ${v}, but ${what}.\n"
    "On Debian or Ubuntu, run scripts/setup, or:\n"
    "  apt-get install clang-${v} llvm-${v}-dev llvm-${v}-tools libomp-${v}-dev libpolly-${v}-dev\n"
    "To use an LLVM elsewhere, pass -DLLVM_DIR=PREFIX/lib/cmake/llvm.")
endfunction()

if(LLVM_DIR)
  find_package(LLVM CONFIG QUIET PATHS ${LLVM_DIR} NO_DEFAULT_PATH)
else()
  find_program(LOOPDEP_LLVM_CONFIG NAMES llvm-config-${LOOPDEP_LLVM_MAJOR} llvm-config)
  if(LOOPDEP_LLVM_CONFIG)
    execute_process(COMMAND ${LOOPDEP_LLVM_CONFIG} --cmakedir
                    OUTPUT_VARIABLE llvm_hint OUTPUT_STRIP_TRAILING_WHITESPACE)
  endif()
  find_package(LLVM CONFIG QUIET HINTS ${llvm_hint})
endif()

if(NOT LLVM_FOUND OR NOT LLVM_VERSION_MAJOR EQUAL LOOPDEP_LLVM_MAJOR)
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

execute_process(COMMAND ${LOOPDEP_CLANG} -fsyntax-only -x c -include omp.h /dev/null
                RESULT_VARIABLE omp_status OUTPUT_QUIET ERROR_QUIET)
if(NOT omp_status EQUAL 0)
  loopdep_missing("its clang does not find omp.h")
endif()

# libLLVM exports an isl of its own, which would silently replace a shared libisl.
find_library(LOOPDEP_ISL libPollyISL.a PATHS ${LLVM_LIBRARY_DIRS} NO_DEFAULT_PATH)
find_path(LOOPDEP_ISL_INCLUDE isl/ctx.h PATHS ${LLVM_INCLUDE_DIRS} PATH_SUFFIXES polly
          NO_DEFAULT_PATH)
if(NOT LOOPDEP_ISL OR NOT LOOPDEP_ISL_INCLUDE)
  loopdep_missing("it lacks Polly's isl (libPollyISL.a and its headers)")
endif()

message(STATUS "Using LLVM ${LLVM_PACKAGE_VERSION} in ${LLVM_INSTALL_PREFIX}")
