# Projects look for Ascend C's CMake files at several places in the vendor's tree.
# Wheels hold no symbolic links, so each place gets a file that includes the real one.

function(aclshim_forward from to)
    cmake_path(GET from PARENT_PATH directory)
    cmake_path(RELATIVE_PATH to BASE_DIRECTORY "${directory}")
    file(CONFIGURE OUTPUT "${ACLSHIM_TOOLKIT}/${from}" @ONLY
        CONTENT "include(\"\${CMAKE_CURRENT_LIST_DIR}/${to}\")\n")
endfunction()

foreach(place compiler/ tools/ ${CMAKE_SYSTEM_PROCESSOR}-linux/ "")
    set(directory ${place}tikcpp/ascendc_kernel_cmake)
    aclshim_forward(${directory}/ascendc.cmake share/cmake/ascendc/ascendc.cmake)
    aclshim_forward(${directory}/ASCConfig.cmake share/cmake/ASC/ASCConfig.cmake)
endforeach()
aclshim_forward(tools/tikicpulib/lib/cmake/tikicpulib-config.cmake
    share/cmake/tikicpulib/tikicpulib-config.cmake)
