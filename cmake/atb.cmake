# libatb and libatb_train, in both string ABIs. Only src/atb/string_abi is compiled twice.

set(out "${PROJECT_BINARY_DIR}/atb")

file(GLOB generator_inputs CONFIGURE_DEPENDS "${ACLSHIM_ABI}/atb/*.tsv" "${ACLSHIM_ABI}/atb_*.py")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_inputs})
execute_process(COMMAND "${Python_EXECUTABLE}" "${ACLSHIM_ABI}/atb_sources.py" "${out}"
    COMMAND_ERROR_IS_FATAL ANY)
execute_process(
    COMMAND "${Python_EXECUTABLE}" "${ACLSHIM_ABI}/atb_python.py" "${ACLSHIM_GENERATED}"
    COMMAND_ERROR_IS_FATAL ANY)

# What of the core the life cycle uses, and what the operations use besides.
set(life_cycle_imports
    call_from descriptor_make_contiguous dtype_name dtype_table handle_require
    lock_acquire lock_release on_object_destroyed on_object_created memory_resolve refuse report_finding
    executor_on_release operator_bind
    executor_release executor_set_address executor_submit plan_refuse plan_rewind
    constant dense_input element_count size_at temporary
    view_expand view_narrow view_select view_transpose view_try_reshape view_unsqueeze)
file(STRINGS src/atb/operations/imports.txt operation_imports REGEX "^[^#]")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/atb/operations/imports.txt)

function(atb_objects target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;IMPORTS")
    add_library(${target} OBJECT ${arg_SOURCES})
    add_dependencies(${target} formulas)
    target_include_directories(${target} PRIVATE "${out}/include")
    # Run time goes to the core's kernels, so this code is built for a short compilation.
    target_compile_options(${target} PRIVATE -O1)
    aclshim_link_core(${target} ${arg_IMPORTS})
endfunction()

file(GLOB life_cycle_sources CONFIGURE_DEPENDS src/atb/*.cpp)
file(GLOB operation_sources CONFIGURE_DEPENDS src/atb/operations/*.cpp)
file(GLOB string_sources CONFIGURE_DEPENDS src/atb/string_abi/*.cpp)
atb_objects(atb_life_cycle IMPORTS ${life_cycle_imports}
    SOURCES ${life_cycle_sources} "${out}/atb_entries.cpp" "${out}/variants.cpp")
atb_objects(atb_operations IMPORTS ${operation_imports} SOURCES ${operation_sources})
atb_objects(atb_train_entries SOURCES "${out}/atb_train_entries.cpp")

foreach(abi 0 1)
    set(home "${ACLSHIM_TOOLKIT}/nnal/atb/latest/atb/cxx_abi_${abi}")
    aclshim_copy_tree(atb_headers_${abi} include/atb "${home}/include/atb")
    aclshim_copy_tree(atb_parameters_${abi} "${out}/include/atb" "${home}/include/atb")

    atb_objects(atb_strings_${abi} IMPORTS call_from SOURCES ${string_sources})
    target_compile_definitions(atb_strings_${abi} PRIVATE _GLIBCXX_USE_CXX11_ABI=${abi})
    add_library(atb_${abi} SHARED)
    target_link_libraries(atb_${abi} PRIVATE atb_life_cycle atb_operations atb_strings_${abi} aclshim)
    add_library(atb_train_${abi} SHARED)
    target_link_libraries(atb_train_${abi} PRIVATE atb_train_entries atb_${abi})

    foreach(library atb atb_train)
        set_target_properties(${library}_${abi} PROPERTIES
            OUTPUT_NAME ${library}
            LIBRARY_OUTPUT_DIRECTORY "${home}/lib"
            INSTALL_RPATH "$ORIGIN;$ORIGIN/../../../../../../lib64"
            LINK_DEPENDS "${PROJECT_SOURCE_DIR}/src/atb/exports.map")
        target_link_options(${library}_${abi} PRIVATE
            "LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/atb/exports.map" LINKER:-z,nodelete)
    endforeach()
endforeach()
