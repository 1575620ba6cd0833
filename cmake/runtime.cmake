add_executable(npu-smi src/npu_smi/main.c)
target_link_libraries(npu-smi PRIVATE aclshim)
target_include_directories(npu-smi PRIVATE ${ACLSHIM_TOOLKIT}/include)
set_target_properties(npu-smi PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${ACLSHIM_TOOLKIT}/bin
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/../lib64")

# tests/runtime/programs/pipe_task.h is a front door outside the library, and needs these of it.
foreach(name call_from resolve_range stream_submit_waiting task_fault)
    target_link_options(aclshim PRIVATE "LINKER:--defsym=aclshim_${name}=${name}")
endforeach()
