# find_package(ASC): makes ASC a language that project() can enable.

include("${CMAKE_CURRENT_LIST_DIR}/../ascendc/toolkit.cmake")
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
