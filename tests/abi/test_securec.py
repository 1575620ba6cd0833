"""libc_sec. Each case starts from the 8 bytes "ab\\0xxxxx" at `d`."""

import pytest

ERANGE, EINVAL, EINVAL_AND_RESET, ERANGE_AND_RESET, EOVERLAP_AND_RESET = 34, 22, 150, 162, 182

# The call, its result, and the buffer afterwards with "." for a zero byte.
CASES = [
    ('memcpy_s(d, 4, "1234", 4)', 0, "1234xxxx"),
    ('memcpy_s(d, 4, "12345", 5)', ERANGE_AND_RESET, "....xxxx"),
    ("memcpy_s(d, 4, NULL, 1)", EINVAL_AND_RESET, "....xxxx"),
    ('memcpy_s(NULL, 4, "1", 1)', EINVAL, "ab.xxxxx"),
    ('memcpy_s(d, 0, "1", 0)', ERANGE, "ab.xxxxx"),
    ('memcpy_s(d, 1UL << 31, "1", 1)', ERANGE, "ab.xxxxx"),
    ("memcpy_s(d + 1, 4, d, 2)", EOVERLAP_AND_RESET, "a....xxx"),
    ("memcpy_s(d + 2, 4, d, 2)", 0, "ababxxxx"),
    ("memcpy_s(d, 4, d, 2)", 0, "ab.xxxxx"),
    ("memmove_s(d + 1, 4, d, 3)", 0, "aab.xxxx"),
    ("memset_s(d, 4, 'z', 2)", 0, "zz.xxxxx"),
    ("memset_s(d, 4, 'z', 5)", ERANGE_AND_RESET, "zzzzxxxx"),
    ('strcpy_s(d, 4, "123")', 0, "123.xxxx"),
    ('strcpy_s(d, 4, "1234")', ERANGE_AND_RESET, ".b.xxxxx"),
    ("strcpy_s(d, 4, NULL)", EINVAL_AND_RESET, ".b.xxxxx"),
    ("strcpy_s(d, 8, d + 1)", EOVERLAP_AND_RESET, ".b.xxxxx"),
    ('strncpy_s(d, 4, "123456", 3)', 0, "123.xxxx"),
    ('strncpy_s(d, 4, "123456", 4)', ERANGE_AND_RESET, ".b.xxxxx"),
    ('strncpy_s(d, 4, "1", 9)', 0, "1..xxxxx"),
    ('strcat_s(d, 5, "12")', 0, "ab12.xxx"),
    ('strcat_s(d, 5, "123")', ERANGE_AND_RESET, ".b.xxxxx"),
    ('strcat_s(d, 2, "")', EINVAL_AND_RESET, ".b.xxxxx"),
    ('strncat_s(d, 5, "123", 1)', 0, "ab1.xxxx"),
    ('sprintf_s(d, 4, "%d", 123)', 3, "123.xxxx"),
    ('sprintf_s(d, 2, "%d", 123)', -1, "...xxxxx"),
    ('snprintf_s(d, 8, 3, "%d", 123)', 3, "123.xxxx"),
    ('snprintf_s(d, 8, 3, "%d", 12345)', -1, "123.xxxx"),
    ('snprintf_s(d, 2, 5, "%d", 123)', -1, "...xxxxx"),
    ('snprintf_s(NULL, 2, 1, "%d", 1)', -1, "ab.xxxxx"),
]

PROGRAM = r"""
    #include <securec.h>
    static char d[8];
    static void show(int result)
    {
        printf("%d ", result);
        for (int i = 0; i < 8; i++)
            putchar(d[i] ? d[i] : '.');
        putchar('\n');
    }
    #define CASE(call) memcpy(d, "ab\0xxxxx", 8), show(call);
"""


@pytest.fixture(scope="module")
def outcomes(toolkit):
    calls = [call for call, _, _ in CASES]
    main = "int main(void) {" + "\n".join(f"CASE({call})" for call in calls) + "}"
    printed = toolkit.run(toolkit.compile(PROGRAM + main, libraries=["c_sec"])).stdout
    return dict(zip(calls, printed.splitlines(), strict=True))


@pytest.mark.parametrize(("call", "result", "buffer"), CASES)
def test_call(outcomes, call, result, buffer):
    assert outcomes[call] == f"{result} {buffer}"
