# A user's project. With -DLOOPDEP_URL it fetches loopdep, and otherwise finds an installed one.
cmake_minimum_required(VERSION 3.21)
project(sample C)

if(LOOPDEP_URL)
  include(FetchContent)
  FetchContent_Declare(loopdep GIT_REPOSITORY ${LOOPDEP_URL} GIT_TAG ${LOOPDEP_TAG})
  FetchContent_MakeAvailable(loopdep)
else()
  find_package(loopdep 0.1 REQUIRED)
endif()

add_executable(app app.c)
target_link_libraries(app loopdep::parallelize m)
