import pytest


@pytest.fixture(scope="session")
def atb_home(toolkit):
    return lambda abi: toolkit.root / f"nnal/atb/latest/atb/cxx_abi_{abi}"


@pytest.fixture(scope="session")
def build_atb(toolkit, atb_home):
    """Builds a C++ program as the vendor's examples are built, against one string ABI."""

    def build(source, *flags, abi=1):
        home = atb_home(abi)
        flags += (f"-D_GLIBCXX_USE_CXX11_ABI={abi}", f"-I{home}/include")
        flags += (f"-L{home}/lib", f"-Wl,-rpath,{home}/lib")
        libraries = ("atb", "atb_train", "ascendcl", "hccl", "nnopbase", "opapi")
        return toolkit.compile(source, *flags, language="c++", libraries=libraries)

    return build


@pytest.fixture
def seeded():
    import torch

    torch.manual_seed(0)
