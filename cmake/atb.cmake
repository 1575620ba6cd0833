# libatb and libatb_train, in both string ABIs. Only src/atb/string_abi and the entry points
# are compiled twice.

set(out "${PROJECT_BINARY_DIR}/atb")

file(GLOB generator_inputs CONFIGURE_DEPENDS "${ACLSHIM_ABI}/atb/*.tsv" "${ACLSHIM_ABI}/atb_*.py")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_inputs})
execute_process(COMMAND "${Python_EXECUTABLE}" "${ACLSHIM_ABI}/atb_sources.py" "${out}"
    COMMAND_ERROR_IS_FATAL ANY)
execute_process(
    COMMAND "${Python_EXECUTABLE}" "${ACLSHIM_ABI}/atb_python.py" "${ACLSHIM_GENERATED}"
    COMMAND_ERROR_IS_FATAL ANY)

function(atb_objects target)
    add_library(${target} OBJECT ${ARGN})
    add_dependencies(${target} formulas)
    target_include_directories(${target} PRIVATE "${out}" "${out}/include"
        "${PROJECT_BINARY_DIR}/operators")
    # Run time goes to the core's kernels, so this code is built for a short compilation.
    target_compile_options(${target} PRIVATE -O1 -fno-lto)
endfunction()

file(GLOB common_sources CONFIGURE_DEPENDS src/atb/*.cpp src/atb/attention/*.cpp
    src/atb/collectives/*.cpp src/atb/operations/*.cpp)
file(GLOB string_sources CONFIGURE_DEPENDS src/atb/string_abi/*.cpp)
atb_objects(atb_common ${common_sources} "${out}/variants.cpp")

# Whatever libatb uses of the core's internals crosses over as aclshim_NAME, so that no program's
# own names clash. The core gets an alias for each, and libatb's references are renamed.
get_target_property(lenders aclshim SOURCES)
set(borrowers $<TARGET_OBJECTS:atb_common> $<TARGET_OBJECTS:atb_strings_1>)
add_custom_command(OUTPUT "${out}/aliases.txt" "${out}/renames.txt"
    COMMAND Python::Interpreter "${ACLSHIM_ABI}/borrowed_names.py" "${out}" "${CMAKE_NM}"
        ${lenders} -- ${borrowers}
    DEPENDS ${lenders} ${borrowers} "${ACLSHIM_ABI}/borrowed_names.py"
    COMMENT "Finding what libatb borrows from the core" COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(borrowed_names DEPENDS "${out}/aliases.txt")
list(TRANSFORM lenders REPLACE ".*:(.*)>" "\\1" OUTPUT_VARIABLE lending_targets)
add_dependencies(borrowed_names ${lending_targets} atb_common atb_strings_0 atb_strings_1)
add_dependencies(aclshim borrowed_names)
target_link_options(aclshim PRIVATE "LINKER:@${out}/aliases.txt")
set_property(TARGET aclshim APPEND PROPERTY LINK_DEPENDS "${out}/aliases.txt")

foreach(abi 0 1)
    set(home "${ACLSHIM_TOOLKIT}/nnal/atb/latest/atb/cxx_abi_${abi}")
    aclshim_copy_tree(atb_headers_${abi} include/atb "${home}/include/atb")
    aclshim_copy_tree(atb_parameters_${abi} "${out}/include/atb" "${home}/include/atb")

    atb_objects(atb_strings_${abi} ${string_sources} "${out}/atb_entries.cpp")
    target_compile_definitions(atb_strings_${abi} PRIVATE _GLIBCXX_USE_CXX11_ABI=${abi})
    atb_objects(atb_train_entries_${abi} "${out}/atb_train_entries.cpp")
    target_compile_definitions(atb_train_entries_${abi} PRIVATE _GLIBCXX_USE_CXX11_ABI=${abi})
    set(objects $<TARGET_OBJECTS:atb_common> $<TARGET_OBJECTS:atb_strings_${abi}>)
    set(renamed "${out}/renamed_${abi}.o")
    add_custom_command(OUTPUT "${renamed}"
        COMMAND "${CMAKE_LINKER}" -r -o "${renamed}" ${objects}
        COMMAND "${CMAKE_OBJCOPY}" "--redefine-syms=${out}/renames.txt" "${renamed}"
        DEPENDS ${objects} "${out}/renames.txt" COMMAND_EXPAND_LISTS VERBATIM)
    add_library(atb_${abi} SHARED "${renamed}")
    set_target_properties(atb_${abi} PROPERTIES LINKER_LANGUAGE CXX)
    target_link_libraries(atb_${abi} PRIVATE aclshim)
    add_library(atb_train_${abi} SHARED)
    target_link_libraries(atb_train_${abi} PRIVATE atb_train_entries_${abi} atb_${abi} aclshim)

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
