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

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

find_program(LOOPDEP_LIT NAMES lit lit.py llvm-lit NAMES_PER_DIR
             HINTS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_INSTALL_PREFIX}/build/utils/lit)
file(CREATE_LINK ${LOOPDEP_LIT} ${CMAKE_CURRENT_BINARY_DIR}/lit SYMBOLIC)

add_custom_target(check
  COMMAND ${LOOPDEP_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS loopdep loopdep_tool list-dependences test-algebra test-classic
  USES_TERMINAL VERBATIM)
