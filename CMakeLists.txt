cmake_minimum_required(VERSION 3.24)
file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(aclshim VERSION ${version} LANGUAGES C CXX)

option(ACLSHIM_WERROR "Treat warnings as errors" OFF)
option(ACLSHIM_ONE_ISA "Build only the baseline kernels" OFF)
set(ACLSHIM_OPTIMIZATION -O2 CACHE STRING "The optimisation level")
set(ACLSHIM_PACKAGE_DIR "${PROJECT_BINARY_DIR}/aclshim"
    CACHE PATH "Where the build leaves toolkit/ and _generated/")

if(SKBUILD_STATE STREQUAL "editable")
    set(ACLSHIM_PACKAGE_DIR "${PROJECT_SOURCE_DIR}/aclshim")
endif()

set(ACLSHIM_TOOLKIT "${ACLSHIM_PACKAGE_DIR}/toolkit")
set(ACLSHIM_GENERATED "${ACLSHIM_PACKAGE_DIR}/_generated")
set(ACLSHIM_ABI "${PROJECT_SOURCE_DIR}/src/abi")

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

include(cmake/flags.cmake)
include(cmake/core.cmake)
include(cmake/operators.cmake)
include(cmake/abi.cmake)
include(cmake/toolkit.cmake)
include(cmake/bundled.cmake)
foreach(part runtime atb ascendc python)
    include(cmake/${part}.cmake)
endforeach()

if(NOT SKBUILD_STATE STREQUAL "editable")
    install(DIRECTORY "${ACLSHIM_TOOLKIT}" "${ACLSHIM_GENERATED}"
        DESTINATION aclshim USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
endif()
