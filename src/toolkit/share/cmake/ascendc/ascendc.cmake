# include(ascendc.cmake): libraries of kernels, launched with <<<...>>> or ACLRT_LAUNCH_KERNEL.

include("${CMAKE_CURRENT_LIST_DIR}/toolkit.cmake")

string(TOLOWER "${SOC_VERSION}" aclshim_soc)
string(TOLOWER "${ACLSHIM_ASCENDC_CHIPS}" aclshim_chips)
list(FIND aclshim_chips "${aclshim_soc}" aclshim_position)
if(aclshim_soc AND aclshim_position LESS 0)
    list(JOIN ACLSHIM_ASCENDC_CHIPS ", " aclshim_chips)
    message(WARNING "SOC_VERSION is ${SOC_VERSION}, but aclshim simulates ${aclshim_chips}.")
endif()

aclshim_ascendc_interface(host_intf_pub)

function(ascendc_library name kind)
    if(NOT kind MATCHES "^(STATIC|SHARED)$")
        message(FATAL_ERROR "ascendc_library(${name} ${kind} ...): the kind is STATIC or SHARED.")
    endif()
    set(sources "")
    foreach(source IN LISTS ARGN)
        get_filename_component(source "${source}" ABSOLUTE)
        list(APPEND sources "${source}")
    endforeach()
    set(kernel_files ${sources})
    list(FILTER kernel_files INCLUDE REGEX "\\.(asc|cce)$")
    set_source_files_properties(${kernel_files} PROPERTIES LANGUAGE CXX)

    set(headers "${CMAKE_BINARY_DIR}/include/${name}")
    file(MAKE_DIRECTORY "${headers}")
    add_library(${name} ${kind} ${sources})
    # Set as properties, so that the project may use either form of target_link_libraries.
    set_target_properties(${name} PROPERTIES
        CXX_COMPILER_LAUNCHER "${ACLSHIM_ASCENDC_LAUNCHER};--aclrtlaunch-dir=${headers}"
        POSITION_INDEPENDENT_CODE ON
        LINK_LIBRARIES host_intf_pub
        INTERFACE_LINK_LIBRARIES host_intf_pub
        INTERFACE_INCLUDE_DIRECTORIES "${headers}")
    if(NOT CMAKE_LIBRARY_OUTPUT_DIRECTORY AND NOT CMAKE_ARCHIVE_OUTPUT_DIRECTORY)
        set_target_properties(${name} PROPERTIES
            LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib"
            ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
    endif()
    install(TARGETS ${name} LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
    install(DIRECTORY "${headers}" DESTINATION include)

    # The host's sources may be compiled before the kernels, so the headers are a step apart.
    set(definitions "$<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>")
    set(directories "$<TARGET_PROPERTY:${name},INCLUDE_DIRECTORIES>")
    set(stamp "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}_headers.stamp")
    add_custom_command(OUTPUT "${stamp}"
        COMMAND "${ACLSHIM_ASCENDC_LAUNCHER}" "${CMAKE_CXX_COMPILER}"
            "--aclrtlaunch-dir=${headers}" --aclrtlaunch-only
            "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
            "-I$<JOIN:${directories},;-I>" "$<TARGET_PROPERTY:${name},COMPILE_OPTIONS>" ${sources}
        COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
        DEPENDS ${sources}
        COMMENT "Generating the launch headers of ${name}"
        COMMAND_EXPAND_LISTS VERBATIM)
    add_custom_target(${name}_launch_headers DEPENDS "${stamp}")
    add_dependencies(${name} ${name}_launch_headers)
endfunction()

function(ascendc_compile_definitions name)
    target_compile_definitions(${name} ${ARGN})
endfunction()

function(ascendc_include_directories name)
    target_include_directories(${name} ${ARGN})
endfunction()

function(ascendc_compile_options name)
    # One compiler builds both sides, so options for the host need no forwarding.
    list(REMOVE_ITEM ARGN -forward-options-to-host-compiler)
    target_compile_options(${name} ${ARGN})
endfunction()

function(ascendc_fatbin_library name)
    message(FATAL_ERROR "ascendc_fatbin_library(${name}) makes a device binary, which aclshim "
        "cannot run. Use ascendc_library.")
endfunction()
