# find_package(aclshim) gives:
#   aclshim::aclshim    the runtime, the operators and aclshim's own functions
#   aclshim::atb        the same with ATB; set aclshim_CXX_ABI to 0 first for the old string ABI
#   aclshim::NAME       one vendor-named library, such as aclshim::ascendcl or aclshim::hccl
#   aclshim_ROOT_DIR    the toolkit's directory

get_filename_component(aclshim_ROOT_DIR "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(TARGET aclshim::aclshim)
    return()
endif()

function(_aclshim_import name file headers)
    add_library(aclshim::${name} SHARED IMPORTED)
    set_target_properties(aclshim::${name} PROPERTIES
        IMPORTED_LOCATION "${file}"
        INTERFACE_INCLUDE_DIRECTORIES "${headers}"
        INTERFACE_LINK_LIBRARIES "${ARGN}")
endfunction()

function(_aclshim_import_all root)
    file(GLOB files "${root}/lib64/lib*.so")
    foreach(file IN LISTS files)
        string(REGEX REPLACE ".*/lib(.*)\\.so$" "\\1" name "${file}")
        string(REGEX REPLACE "^aclshim$" "core" name "${name}")
        _aclshim_import(${name} "${file}" "${root}/include;${root}/include/ascendc")
    endforeach()

    # The core goes last, or the program would name it in place of the vendor's libraries.
    add_library(aclshim::aclshim INTERFACE IMPORTED)
    set_target_properties(aclshim::aclshim PROPERTIES INTERFACE_LINK_LIBRARIES
        "aclshim::ascendcl;aclshim::nnopbase;aclshim::opapi;aclshim::core")

    if(NOT DEFINED aclshim_CXX_ABI)
        set(aclshim_CXX_ABI 1)
    endif()
    set(atb "${root}/nnal/atb/latest/atb/cxx_abi_${aclshim_CXX_ABI}")
    _aclshim_import(atb "${atb}/lib/libatb.so" "${atb}/include" aclshim::aclshim)
    set_target_properties(aclshim::atb PROPERTIES
        INTERFACE_COMPILE_DEFINITIONS _GLIBCXX_USE_CXX11_ABI=${aclshim_CXX_ABI})
endfunction()

_aclshim_import_all("${aclshim_ROOT_DIR}")
