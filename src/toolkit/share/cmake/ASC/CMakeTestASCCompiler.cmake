# CMake asks for this file. The compiler is the C++ one, which has its own test.
