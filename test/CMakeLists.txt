foreach(name algebra classic)
  add_executable(test-${name} unit/${name}.c)
  target_link_libraries(test-${name} PRIVATE loopdep_core)
endforeach()

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_custom_target(check
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit -sv ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS loopdep loopdep_tool list-dependences test-algebra test-classic
  USES_TERMINAL VERBATIM)
