# The parts of the toolkit tree that are copied: headers, scripts and package files.

# aclshim_copy_tree(TARGET FROM TO [EXCLUDE REGEX]) keeps a copy of a directory up to date.
function(aclshim_copy_tree target from to)
    cmake_parse_arguments(PARSE_ARGV 3 arg "" EXCLUDE "")
    cmake_path(ABSOLUTE_PATH from)
    file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE "${from}" "${from}/*")
    if(arg_EXCLUDE)
        list(FILTER names EXCLUDE REGEX "${arg_EXCLUDE}")
    endif()
    set(copies "")
    foreach(name IN LISTS names)
        add_custom_command(OUTPUT "${to}/${name}"
            COMMAND "${CMAKE_COMMAND}" -E copy "${from}/${name}" "${to}/${name}"
            DEPENDS "${from}/${name}" COMMENT "Copying ${name}" VERBATIM)
        list(APPEND copies "${to}/${name}")
    endforeach()
    add_custom_target(${target} ALL DEPENDS ${copies})
endfunction()

aclshim_copy_tree(own_headers include "${ACLSHIM_TOOLKIT}/include" EXCLUDE "^atb/")
aclshim_copy_tree(fixed_files src/toolkit "${ACLSHIM_TOOLKIT}")
aclshim_copy_tree(demo samples/transdata "${ACLSHIM_TOOLKIT}/samples/transdata" EXCLUDE __pycache__)

foreach(name aclshim aclshim-atb)
    configure_file(cmake/${name}.pc.in "${ACLSHIM_TOOLKIT}/lib64/pkgconfig/${name}.pc" @ONLY)
endforeach()
include(CMakePackageConfigHelpers)
write_basic_package_version_file(
    "${ACLSHIM_TOOLKIT}/share/cmake/aclshim/aclshim-config-version.cmake"
    COMPATIBILITY SameMinorVersion)
