add_executable(loopdep_tool loopdep/commands.c loopdep/main.c loopdep/profiles.c loopdep/run.c
                            loopdep/show.c loopdep/verdicts.c)
set_target_properties(loopdep_tool PROPERTIES OUTPUT_NAME loopdep)
target_compile_definitions(loopdep_tool PRIVATE LD_CLANG="${LOOPDEP_CLANG}")
target_link_libraries(loopdep_tool PRIVATE loopdep_profile)
add_dependencies(loopdep_tool loopdep)

add_executable(list-dependences example/list_dependences.c)
target_link_libraries(list-dependences PRIVATE loopdep)
