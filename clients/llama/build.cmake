# Included in llama.cpp's own project. It changes no source: it adds the backend's test program to
# the package, and saves build time on parts that know nothing of CANN. All of ggml, the CPU backend
# that speed is compared with included, is built as released.
set(LLAMA_BUILD_COMMON OFF)

function(add_tests_and_save_time)
  target_compile_options(llama PRIVATE -O0)
  # These run for every token, where slow code would flatter the slower backend.
  set_source_files_properties(
    src/llama-batch.cpp src/llama-context.cpp src/llama-graph.cpp src/llama-kv-cache.cpp
    TARGET_DIRECTORY llama PROPERTIES COMPILE_OPTIONS -O2)

  add_executable(test-backend-ops tests/test-backend-ops.cpp)
  target_compile_features(test-backend-ops PRIVATE cxx_std_17)
  target_compile_options(test-backend-ops PRIVATE -O1)
  target_link_libraries(test-backend-ops PRIVATE ggml)
  install(TARGETS test-backend-ops DESTINATION "${SKBUILD_SCRIPTS_DIR}")
endfunction()

cmake_language(DEFER CALL add_tests_and_save_time)
