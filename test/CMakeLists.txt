foreach(name algebra classic)
  add_executable(test-${name} unit/${name}.c)
  target_link_libraries(test-${name} PRIVATE loopdep_core)
endforeach()

# These come first in the tests' PATH.
if(LOOPDEP_SANITIZE)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                  OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
  foreach(tool clang clang++ flang opt)
    configure_file(support/preload.sh.in bin/${tool} @ONLY)
  endforeach()
elseif(LLVM_VERSION_MAJOR EQUAL 19)
  foreach(tool clang clang++)
    configure_file(support/fplugin.sh.in bin/${tool} @ONLY)
  endforeach()
endif()

# With the CUDA toolkit, the tests of test/gpu also run the kernels' PTX.
find_program(LOOPDEP_PTXAS ptxas PATHS /usr/local/cuda/bin)
find_path(LOOPDEP_CUDA_INCLUDE cuda.h PATHS /usr/local/cuda/include)
if(LOOPDEP_PTXAS AND LOOPDEP_CUDA_INCLUDE)
  set(driver ${CMAKE_CURRENT_BINARY_DIR}/driver)
  file(MAKE_DIRECTORY ${driver})
  add_custom_command(
    OUTPUT ${driver}/libcuda.so.1
    COMMAND ${LOOPDEP_CLANG} -O1 -shared -fPIC -isystem ${LOOPDEP_CUDA_INCLUDE}
            ${CMAKE_CURRENT_SOURCE_DIR}/gpu/Inputs/libcuda.c -o ${driver}/libcuda.so.1
    DEPENDS gpu/Inputs/libcuda.c
    VERBATIM)
  add_custom_target(stand-in-driver ALL DEPENDS ${driver}/libcuda.so.1)
endif()

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

find_program(LOOPDEP_LIT NAMES lit lit.py llvm-lit NAMES_PER_DIR
             HINTS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_INSTALL_PREFIX}/build/utils/lit)
file(CREATE_LINK ${LOOPDEP_LIT} ${CMAKE_CURRENT_BINARY_DIR}/lit SYMBOLIC)

add_custom_target(check
  COMMAND ${LOOPDEP_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS loopdep loopdep_tool list-dependences test-algebra test-classic
  USES_TERMINAL VERBATIM)
