# The rules of the ASC language.

set(CMAKE_ASC_FLAGS "" CACHE STRING "Flags for Ascend C sources")
set(CMAKE_ASC_FLAGS_DEBUG "-g")
set(CMAKE_ASC_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_ASC_FLAGS_RELWITHDEBINFO "-O2 -g -DNDEBUG")
set(CMAKE_ASC_FLAGS_MINSIZEREL "-Os -DNDEBUG")

set(CMAKE_INCLUDE_FLAG_ASC "-I")
set(CMAKE_ASC_COMPILE_OPTIONS_PIC -fPIC)
set(CMAKE_SHARED_LIBRARY_ASC_FLAGS -fPIC)
set(CMAKE_SHARED_LIBRARY_SONAME_ASC_FLAG "-Wl,-soname,")
set(CMAKE_SHARED_MODULE_SONAME_ASC_FLAG "-Wl,-soname,")
foreach(aclshim_kind SHARED_LIBRARY EXECUTABLE)
    set(CMAKE_${aclshim_kind}_RUNTIME_ASC_FLAG "-Wl,-rpath,")
    set(CMAKE_${aclshim_kind}_RUNTIME_ASC_FLAG_SEP ":")
endforeach()
set(CMAKE_ASC_LINKER_WRAPPER_FLAG "-Wl,")
set(CMAKE_ASC_LINKER_WRAPPER_FLAG_SEP ",")
set(CMAKE_DEPFILE_FLAGS_ASC "-MD -MT <DEP_TARGET> -MF <DEP_FILE>")
set(CMAKE_ASC_DEPFILE_FORMAT gcc)
set(CMAKE_ASC_DEPENDS_USE_COMPILER TRUE)

# Projects may set these two variables before or after project().
macro(aclshim_read_asc_settings)
    if(CMAKE_ASC_RUN_MODE)
        string(APPEND CMAKE_ASC_FLAGS " --run-mode=${CMAKE_ASC_RUN_MODE}")
    endif()
    if(CMAKE_ASC_ARCHITECTURES AND NOT ACLSHIM_ASCENDC_ARCHITECTURE IN_LIST CMAKE_ASC_ARCHITECTURES)
        message(FATAL_ERROR "CMAKE_ASC_ARCHITECTURES is ${CMAKE_ASC_ARCHITECTURES}, but aclshim "
            "simulates only ${ACLSHIM_ASCENDC_ARCHITECTURE}, the 910B.")
    endif()
endmacro()
aclshim_read_asc_settings()
if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.19)
    cmake_language(DEFER CALL aclshim_read_asc_settings)
endif()

set(aclshim_options "-xasc -fPIC \"-I${ACLSHIM_ROOT}/include\"")
set(CMAKE_ASC_COMPILE_OBJECT "\"${ACLSHIM_ASCENDC_LAUNCHER}\" <CMAKE_ASC_COMPILER> \
<DEFINES> <INCLUDES> ${aclshim_options} <FLAGS> -o <OBJECT> -c <SOURCE>")

# The launcher links too, because projects give the vendor's options to both steps.
set(aclshim_link "\"${ACLSHIM_ASCENDC_LAUNCHER}\" <CMAKE_ASC_COMPILER>")
set(aclshim_inputs "<LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES> \"-L${ACLSHIM_ROOT}/lib64\" \
\"-Wl,-rpath,${ACLSHIM_ROOT}/lib64\" -lascendcl -laclshim -pthread")
set(CMAKE_ASC_LINK_EXECUTABLE "${aclshim_link} <FLAGS> ${aclshim_inputs}")
set(CMAKE_ASC_CREATE_SHARED_LIBRARY "${aclshim_link} <LANGUAGE_COMPILE_FLAGS> -shared \
<SONAME_FLAG><TARGET_SONAME> ${aclshim_inputs}")
set(CMAKE_ASC_CREATE_SHARED_MODULE "${aclshim_link} <LANGUAGE_COMPILE_FLAGS> -shared ${aclshim_inputs}")
set(CMAKE_ASC_CREATE_STATIC_LIBRARY "<CMAKE_COMMAND> -E remove <TARGET>" "<CMAKE_AR> qcs <TARGET> <OBJECTS>")

# The project's C++ sources and targets see the toolkit too, as with the vendor's package.
list(APPEND CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES "${ACLSHIM_ROOT}/include" "${ACLSHIM_ROOT}/include/ascendc")
link_directories("${ACLSHIM_ROOT}/lib64")
set(CMAKE_ASC_INFORMATION_LOADED 1)
