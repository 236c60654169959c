file(GLOB sources CONFIGURE_DEPENDS loopdep/*.c)
add_executable(loopdep_tool ${sources})
set_target_properties(loopdep_tool PROPERTIES OUTPUT_NAME loopdep)
target_compile_definitions(loopdep_tool PRIVATE LD_LLVM_TOOLS="${LLVM_TOOLS_BINARY_DIR}")
set(style ${CMAKE_CURRENT_SOURCE_DIR}/loopdep/page.css)
set_source_files_properties(loopdep/page.c PROPERTIES
  OBJECT_DEPENDS ${style} COMPILE_DEFINITIONS "LD_STYLE=\"${style}\"")
target_link_libraries(loopdep_tool PRIVATE loopdep_profile)
add_dependencies(loopdep_tool loopdep)

if(PROJECT_IS_TOP_LEVEL)
  add_executable(list-dependences example/list_dependences.c)
  target_link_libraries(list-dependences PRIVATE loopdep)
endif()
