# How everything is compiled and linked.

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# The build writes the toolkit tree in its final form, and the tree can be moved.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${ACLSHIM_TOOLKIT}/lib64")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN")

# A wheel gets the flags that were tested and measured, whatever the build type.
set(CMAKE_C_FLAGS_RELEASE "")
set(CMAKE_CXX_FLAGS_RELEASE "")

add_compile_options(
    ${ACLSHIM_OPTIMIZATION} -g1 -Wall -Wextra
    -ftree-vectorize -fno-math-errno -fno-trapping-math -fopenmp-simd -fno-semantic-interposition
    $<$<C_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>
    $<$<BOOL:${ACLSHIM_WERROR}>:-Werror>)
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE=>
    $<$<BOOL:${ACLSHIM_ONE_ISA}>:ACLSHIM_ONE_ISA>)
include_directories(src include "${ACLSHIM_TOOLKIT}/include")

# GCC would copy and clear small structs with `rep`, which is slower to start than memcpy to finish.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    add_compile_options($<$<C_COMPILER_ID:GNU>:-mstringop-strategy=libcall>)
endif()

set(ACLSHIM_ISAS baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT ACLSHIM_ONE_ISA)
    list(APPEND ACLSHIM_ISAS avx2 avx512)
endif()
set(ACLSHIM_FLAGS_avx2 -mavx2 -mfma -mf16c)
set(ACLSHIM_FLAGS_avx512 ${ACLSHIM_FLAGS_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
