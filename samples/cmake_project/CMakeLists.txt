# eval "$(aclshim env)"            or pass -DCMAKE_PREFIX_PATH="$(aclshim root)"
# cmake -S . -B build && cmake --build build && build/devices

cmake_minimum_required(VERSION 3.16)
project(devices LANGUAGES C)

find_package(aclshim 0.1 REQUIRED)

add_executable(devices devices.c)
target_link_libraries(devices PRIVATE aclshim::aclshim)
