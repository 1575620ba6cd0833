# find_package(tikicpulib): the CPU debugger's flow, with a target for each chip.

include("${CMAKE_CURRENT_LIST_DIR}/../ascendc/toolkit.cmake")

foreach(aclshim_chip IN LISTS ACLSHIM_ASCENDC_CHIPS)
    string(REPLACE Ascend ascend aclshim_mixed ${aclshim_chip})
    string(TOLOWER ${aclshim_chip} aclshim_lower)
    foreach(aclshim_name ${aclshim_chip} ${aclshim_mixed} ${aclshim_lower})
        aclshim_ascendc_interface(tikicpulib::${aclshim_name})
        set_property(TARGET tikicpulib::${aclshim_name} PROPERTY INTERFACE_COMPILE_DEFINITIONS
            ASCENDC_CPU_DEBUG=1 ASCEND_CPU_DEBUG=1 __CCE_KT_TEST__=1 _GLIBCXX_USE_CXX11_ABI=0
            ${ACLSHIM_ASCENDC_MACROS})
    endforeach()
endforeach()
