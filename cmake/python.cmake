# The type stubs of aclshim.ops, and bytecode for the cffi module.

file(GLOB stub_inputs CONFIGURE_DEPENDS aclshim/ops/*.py)
set(stubs "${ACLSHIM_GENERATED}/operator_functions.pyi")
add_custom_command(OUTPUT "${stubs}"
    COMMAND Python::Interpreter -m aclshim.ops._stubs "${ACLSHIM_GENERATED}/operators.json"
        "${stubs}"
    DEPENDS ${stub_inputs} "${ACLSHIM_GENERATED}/operators.json"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMENT "Generating the operators' type stubs" VERBATIM)
add_custom_target(operator_stubs ALL DEPENDS "${stubs}")
add_dependencies(operator_stubs exports)

# Compiling it takes longer than the rest of the import, and a checkout may never cache it.
add_custom_command(TARGET bindings POST_BUILD
    COMMAND Python::Interpreter -m compileall -q "${ACLSHIM_GENERATED}/abi.py" VERBATIM)
