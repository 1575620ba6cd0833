// A launch inside a macro, inside a header.
#pragma once

// clang-format off
#define LAUNCH_FILL(kind, out, value) \
    fill_##kind<<<2, 0, \
                  nullptr>>>(out, value)
// clang-format on
