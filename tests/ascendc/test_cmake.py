"""The three ways in which projects find Ascend C from CMake."""

import pytest

from aclshim.environment import variables

pytestmark = pytest.mark.unsanitized

KERNEL = """
#include "kernel_operator.h"
#include "amount.h"
extern "C" __global__ __aicore__ void put(GM_ADDR out, int32_t value)
{
    *(__gm__ int32_t *)out = value * FACTOR + AMOUNT;
}
"""
DEBUG_MAIN = """
#include "tikicpulib.h"
extern "C" __global__ __aicore__ void put(GM_ADDR out, int32_t value);
int main()
{
    auto *out = (uint8_t *)AscendC::GmAlloc(4);
    ICPU_RUN_KF(put, 1, out, 4);
    printf("%d\\n", *(int32_t *)out + ASCENDC_CPU_DEBUG - 1 + _GLIBCXX_USE_CXX11_ABI);
}
"""
STREAM_MAIN = """
#include <cstdio>
#include "acl/acl.h"
int main()
{
    void *out;
    int result;
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtMalloc(&out, 4, ACL_MEM_MALLOC_HUGE_FIRST);
    LAUNCH;
    aclrtSynchronizeStream(nullptr);
    aclrtMemcpy(&result, 4, out, 4, ACL_MEMCPY_DEVICE_TO_HOST);
    printf("%d\\n", result);
}
"""
PROJECTS = {
    "tikicpulib": {
        "CMakeLists.txt": """
            project(demo CXX)
            set(CMAKE_PREFIX_PATH ${ASCEND_CANN_PACKAGE_PATH}/tools/tikicpulib/lib/cmake)
            find_package(tikicpulib REQUIRED)
            add_executable(demo main.cpp put.cpp)
            target_include_directories(demo PRIVATE headers)
            target_compile_definitions(demo PRIVATE FACTOR=10)
            target_link_libraries(demo PRIVATE tikicpulib::${SOC_VERSION} ascendcl)
            find_package(aclshim REQUIRED PATHS ${ASCEND_CANN_PACKAGE_PATH})
            add_library(plain OBJECT plain.cpp)
            target_link_libraries(plain PRIVATE aclshim::aclshim)
        """,
        "put.cpp": KERNEL,
        "main.cpp": DEBUG_MAIN,
        "plain.cpp": '#include "kernel_operator/abi.h"',
    },
    "ascendc.cmake": {
        "CMakeLists.txt": """
            project(demo CXX)
            include(${ASCEND_CANN_PACKAGE_PATH}/compiler/tikcpp/ascendc_kernel_cmake/ascendc.cmake)
            ascendc_library(kernels SHARED put.cpp)
            ascendc_include_directories(kernels PRIVATE headers)
            ascendc_compile_definitions(kernels PRIVATE $<$<BOOL:0>:UNSET> -DFACTOR=10)
            ascendc_compile_options(kernels PRIVATE --cce-auto-sync=off -O0)
            add_executable(demo main.cpp)
            target_link_libraries(demo PRIVATE host_intf_pub kernels
                tiling_api register platform ascendalog c_sec)
        """,
        "put.cpp": KERNEL,
        "main.cpp": '#include "aclrtlaunch_put.h"'
        + STREAM_MAIN.replace("LAUNCH", "ACLRT_LAUNCH_KERNEL(put)(1, nullptr, out, 4)"),
    },
    "ASC": {
        "CMakeLists.txt": """
            find_package(ASC REQUIRED)
            project(demo LANGUAGES ASC CXX)
            set(CMAKE_ASC_RUN_MODE cpu)
            add_executable(demo main.asc)
            target_include_directories(demo PRIVATE headers)
            target_compile_definitions(demo PRIVATE FACTOR=10)
            target_compile_options(demo PRIVATE $<$<COMPILE_LANGUAGE:ASC>:--npu-arch=dav-2201>)
            target_link_libraries(demo PRIVATE tiling_api platform m dl)
        """,
        "main.asc": "static_assert(ASCENDC_CPU_DEBUG);"
        + KERNEL
        + STREAM_MAIN.replace("LAUNCH", "put<<<1, 0, 0>>>((GM_ADDR)out, 4)"),
    },
}


@pytest.mark.parametrize(
    ("name", "generator"),
    [("tikicpulib", "Ninja"), ("ascendc.cmake", "Ninja"), ("ASC", "Unix Makefiles")],
)
def test_project(toolkit, tmp_path, name, generator):
    project = tmp_path / "my project"
    (project / "headers").mkdir(parents=True)
    (project / "headers" / "amount.h").write_text("#define AMOUNT 2\n")
    for file, text in PROJECTS[name].items():
        opening = "cmake_minimum_required(VERSION 3.16)" if file == "CMakeLists.txt" else ""
        (project / file).write_text(opening + text)

    environment = variables() if name == "ASC" else {}
    environment["CMAKE_CXX_COMPILER_LAUNCHER"] = ""
    build = project / "build"
    settings = [f"-DASCEND_CANN_PACKAGE_PATH={toolkit.root}", "-DSOC_VERSION=Ascend910B3"]
    toolkit.run("cmake", "-S", project, "-B", build, "-G", generator, *settings, env=environment)
    toolkit.run("cmake", "--build", build, env=environment)
    assert toolkit.run(build / "demo").stdout == "42\n"

    if name == "ASC":
        (project / "headers" / "amount.h").write_text("#define AMOUNT 3\n")
        toolkit.run("cmake", "--build", build, env=environment)
        assert toolkit.run(build / "demo").stdout == "43\n"
