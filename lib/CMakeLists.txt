function(loopdep_sources variable)
  list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

add_executable(loopdep_pack pack/pack.c)
set_target_properties(loopdep_pack PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(loopdep_pack PRIVATE loopdep_headers LLVM)

loopdep_sources(runtime_sources runtime)
file(GLOB_RECURSE runtime_headers CONFIGURE_DEPENDS runtime/*.h)
# Every object file gets the runtime, so what runs only when threads start is kept small.
set(seldom_run census cuda faults files libomp limits lone objects output peek pool raw system)
# These are compiled again for the GPU, which has no use for the host's vectors.
set(for_kernels elementary helpers)

# Has emit/targets.c embed what it needs for a target: the runtime, as bitcode and as assembly, and
# what it lends to a module. `libomp` is where programs look last.
function(loopdep_embed name triple libomp)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(MAKE_DIRECTORY ${folder})
  set(compile ${LOOPDEP_CLANG} --target=${triple} -fno-vectorize -fno-unroll-loops -fPIC -c -emit-llvm)
  if(triple MATCHES ^aarch64)
    # A program with branch protection faults on a call through a pointer to code that has none,
    # as libgcc's atomics may be.
    list(APPEND compile -mbranch-protection=bti -mno-outline-atomics)
  endif()
  foreach(source IN LISTS runtime_sources)
    cmake_path(GET source STEM stem)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative)
    set(level -O2)
    if(stem IN_LIST seldom_run)
      set(level -Oz)
    elseif(stem IN_LIST for_kernels)
      list(APPEND level -fno-slp-vectorize)
    endif()
    list(APPEND parts ${folder}/${stem}.bc)
    add_custom_command(
      OUTPUT ${folder}/${stem}.bc
      COMMAND ${compile} -std=gnu17 ${level} -fno-plt -D_GNU_SOURCE "-DLD_LIBOMP_PATH=\"${libomp}\""
              ${LOOPDEP_WARNINGS} -I. ${relative} -o ${folder}/${stem}.bc
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      DEPENDS ${source} ${runtime_headers}
      VERBATIM)
  endforeach()
  set(runtime ${folder}/runtime)
  add_custom_command(
    OUTPUT ${runtime}.bc ${runtime}.s
    COMMAND ${LOOPDEP_LLVM_LINK} ${parts} -o ${runtime}.linked.bc
    COMMAND loopdep_pack ${runtime}.linked.bc ${runtime}.bc ${runtime}.s
    DEPENDS ${parts} loopdep_pack
    VERBATIM)
  # As libstdc++ is built: with exceptions, and without sized deallocation.
  add_custom_command(
    OUTPUT ${folder}/cxx-strings.bc
    COMMAND ${compile} -std=gnu++17 -O2 -fno-slp-vectorize -fno-sized-deallocation
            -Xclang -mno-constructor-aliases lent/strings.cpp -o ${folder}/cxx-strings.bc
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS lent/strings.cpp
    VERBATIM)
  foreach(stem containers fortran text)
    list(APPEND lent_parts ${folder}/lent-${stem}.bc)
    add_custom_command(
      OUTPUT ${folder}/lent-${stem}.bc
      COMMAND ${compile} -std=gnu17 -O2 -fno-slp-vectorize -fno-strict-aliasing -U_FORTIFY_SOURCE
              lent/${stem}.c -o ${folder}/lent-${stem}.bc
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      DEPENDS lent/${stem}.c
      VERBATIM)
  endforeach()
  add_custom_command(
    OUTPUT ${folder}/lent.bc
    COMMAND ${LOOPDEP_LLVM_LINK} ${lent_parts} -o ${folder}/lent.bc
    DEPENDS ${lent_parts}
    VERBATIM)
  string(TOUPPER ${name} NAME)
  set_property(SOURCE emit/targets.c APPEND PROPERTY OBJECT_DEPENDS
               ${runtime}.bc ${runtime}.s ${folder}/cxx-strings.bc ${folder}/lent.bc)
  set_property(SOURCE emit/targets.c APPEND PROPERTY COMPILE_DEFINITIONS
               "LD_${NAME}_FOLDER=\"${folder}\"" "LD_${NAME}_TRIPLE=\"${triple}\"")
endfunction()

loopdep_embed(host ${LLVM_HOST_TRIPLE} ${LOOPDEP_LIBOMP})
if(LOOPDEP_CROSS_TRIPLE)
  loopdep_embed(cross ${LOOPDEP_CROSS_TRIPLE} "")
endif()

add_library(loopdep_headers INTERFACE)
target_include_directories(loopdep_headers INTERFACE . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(loopdep_headers SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${LOOPDEP_ISL_INCLUDE})
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(loopdep_headers INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
endif()

# What knows nothing of LLVM, and so can be tested alone.
loopdep_sources(core_sources support algebra)
list(APPEND core_sources ${CMAKE_CURRENT_SOURCE_DIR}/cost/estimate.c
     ${CMAKE_CURRENT_SOURCE_DIR}/deps/classic.c ${CMAKE_CURRENT_SOURCE_DIR}/model/refusal.c)
add_library(loopdep_core STATIC ${core_sources})
target_link_libraries(loopdep_core PUBLIC loopdep_headers)

add_library(loopdep_json STATIC bridge/json.cpp)
target_link_libraries(loopdep_json PUBLIC loopdep_headers LLVM)

loopdep_sources(profile_sources profile)
add_library(loopdep_profile STATIC ${profile_sources})
target_link_libraries(loopdep_profile PUBLIC loopdep_core loopdep_json)

loopdep_sources(plugin_sources ir model deps cost plan emit report driver)
list(REMOVE_ITEM plugin_sources ${core_sources})
add_library(loopdep SHARED ${plugin_sources}
  bridge/analyses.cpp bridge/diagnostics.cpp bridge/edit.cpp bridge/older.cpp bridge/plugin.cpp bridge/scev.cpp
  bridge/variables.cpp)
# By its file, so that a project that uses the C API need not find LLVM's package too.
get_target_property(llvm_library LLVM LOCATION)
target_link_libraries(loopdep PRIVATE loopdep_profile ${CMAKE_DL_LIBS} m PUBLIC ${llvm_library})
# Whole, or libLLVM, which comes first among the libraries, would supply isl's symbols.
target_link_options(loopdep PRIVATE LINKER:--whole-archive,${LOOPDEP_ISL},--no-whole-archive)
# For deps/quota.c.
target_link_options(loopdep PRIVATE LINKER:--wrap=mp_int_mul,--wrap=mp_int_gcd
  LINKER:--wrap=isl_ctx_next_operation,--wrap=isl_malloc_or_die,--wrap=isl_calloc_or_die
  LINKER:--wrap=isl_basic_map_remove_redundancies)
target_include_directories(loopdep PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:include>)
target_include_directories(loopdep SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_link_options(loopdep PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
# opt's --print-passes keeps a callback of ours until the process ends.
target_link_options(loopdep PRIVATE LINKER:-z,nodelete)
