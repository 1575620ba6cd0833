# What the three Ascend C entry points share: where the toolkit is, and how to link to it.

get_filename_component(ACLSHIM_ROOT "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
set(ACLSHIM_ROOT "${ACLSHIM_ROOT}" CACHE INTERNAL "")
set(ACLSHIM_ASCENDC_LAUNCHER "${ACLSHIM_ROOT}/bin/aclshim-ascendc" CACHE INTERNAL "")
include("${CMAKE_CURRENT_LIST_DIR}/chips.cmake")

function(aclshim_ascendc_interface target)
    if(TARGET ${target})
        return()
    endif()
    add_library(${target} INTERFACE IMPORTED GLOBAL)
    set_target_properties(${target} PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${ACLSHIM_ROOT}/include;${ACLSHIM_ROOT}/include/ascendc"
        INTERFACE_LINK_DIRECTORIES "${ACLSHIM_ROOT}/lib64"
        INTERFACE_LINK_LIBRARIES
            "${ACLSHIM_ROOT}/lib64/libascendcl.so;${ACLSHIM_ROOT}/lib64/libaclshim.so"
        INTERFACE_COMPILE_FEATURES cxx_std_17)
endfunction()
