foreach(name algebra classic)
  add_executable(test-${name} unit/${name}.c)
  target_link_libraries(test-${name} PRIVATE loopdep_core)
endforeach()

# These come first in the tests' PATH.
if(LOOPDEP_SANITIZE)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                  OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
  foreach(tool clang clang++ opt)
    configure_file(support/preload.sh.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${tool} @ONLY)
  endforeach()
endif()

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_custom_target(check
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit -sv ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS loopdep loopdep_tool list-dependences test-algebra test-classic
  USES_TERMINAL VERBATIM)
