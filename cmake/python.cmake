# The type stubs of aclshim.ops.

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
