# libaclshim.so, which holds all the C code.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" src/*.c)
list(FILTER sources EXCLUDE REGEX "^src/npu_smi/")
set(simd_sources ${sources})
list(FILTER simd_sources INCLUDE REGEX "/simd/")
list(FILTER sources EXCLUDE REGEX "/simd/")

add_library(aclshim SHARED ${sources})
foreach(isa IN LISTS ACLSHIM_ISAS)
    add_library(simd_${isa} OBJECT ${simd_sources})
    target_compile_definitions(simd_${isa} PRIVATE ISA_SUFFIX=${isa})
    target_compile_options(simd_${isa} PRIVATE ${ACLSHIM_FLAGS_${isa}})
    target_link_libraries(aclshim PRIVATE simd_${isa})
endforeach()

# libstdc++ is for the arrays that callers of the getters release with delete[].
target_link_libraries(aclshim PRIVATE m stdc++ Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(aclshim PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
# clang leaves a sanitizer's runtime for the program to supply.
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
    target_link_options(aclshim PRIVATE LINKER:-z,defs)
endif()

find_library(ACLSHIM_LIBMVEC mvec)
if(ACLSHIM_LIBMVEC)
    target_link_libraries(aclshim PRIVATE mvec)
endif()

# aclshim_link_core(TARGET NAME...) links TARGET to the core and lets it use the named internal C
# functions and variables. They cross over as aclshim_NAME, so no program's own names clash.
function(aclshim_link_core target)
    set(renames "")
    foreach(name IN LISTS ARGN)
        string(APPEND renames "#pragma redefine_extname ${name} aclshim_${name}\n")
        target_link_options(aclshim PRIVATE "LINKER:--defsym=aclshim_${name}=${name}")
    endforeach()
    set(header "${PROJECT_BINARY_DIR}/abi/${target}_imports.h")
    file(CONFIGURE OUTPUT "${header}" CONTENT "${renames}")
    target_compile_options(${target} PRIVATE "SHELL:-include \"${header}\"")
    target_link_libraries(${target} PRIVATE aclshim)
endfunction()
