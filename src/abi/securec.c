/* libc_sec: copies and formatting that are told the size of their destination. A failure clears the
 * destination when there is one, and the code then ends in _AND_RESET. */
#include <securec.h>
#include <stdbool.h>
#include <stdint.h>

static const size_t LARGEST = INT32_MAX;

static bool overlap(const void *a, size_t a_size, const void *b, size_t b_size)
{
    const uintptr_t first = (uintptr_t)a;
    const uintptr_t second = (uintptr_t)b;
    return first < second ? second - first < a_size : first - second < b_size;
}

static errno_t check_destination(const void *dest, size_t destMax)
{
    if (destMax == 0 || destMax > LARGEST)
        return ERANGE;
    return dest ? EOK : EINVAL;
}

static errno_t reset(void *dest, size_t size, errno_t status)
{
    memset(dest, 0, size);
    return status;
}

static errno_t check_copy(void *dest, size_t destMax, const void *src, size_t count)
{
    const errno_t status = check_destination(dest, destMax);
    if (status != EOK)
        return status;
    if (!src)
        return reset(dest, destMax, EINVAL_AND_RESET);
    if (count > destMax)
        return reset(dest, destMax, ERANGE_AND_RESET);
    return EOK;
}

errno_t memmove_s(void *dest, size_t destMax, const void *src, size_t count)
{
    const errno_t status = check_copy(dest, destMax, src, count);
    if (status == EOK)
        memmove(dest, src, count);
    return status;
}

errno_t memcpy_s(void *dest, size_t destMax, const void *src, size_t count)
{
    const errno_t status = check_copy(dest, destMax, src, count);
    if (status != EOK || dest == src)
        return status;
    if (overlap(dest, count, src, count))
        return reset(dest, destMax, EOVERLAP_AND_RESET);
    memcpy(dest, src, count);
    return EOK;
}

errno_t memset_s(void *dest, size_t destMax, int c, size_t count)
{
    const errno_t status = check_destination(dest, destMax);
    if (status != EOK)
        return status;
    memset(dest, c, count < destMax ? count : destMax);
    return count > destMax ? ERANGE_AND_RESET : EOK;
}

/* Puts at most `count` characters of `src`, and a terminator, at dest[start]. */
static errno_t put_string(char *dest, size_t destMax, size_t start, const char *src, size_t count)
{
    if (!src)
        return reset(dest, 1, EINVAL_AND_RESET);
    const size_t room = destMax - start;
    const size_t length = strnlen(src, count < room ? count : room);
    if (count > LARGEST || length == room)
        return reset(dest, 1, ERANGE_AND_RESET);
    if (dest + start != src && length > 0) {
        if (overlap(dest, start + length + 1, src, length < count ? length + 1 : length))
            return reset(dest, 1, EOVERLAP_AND_RESET);
        memcpy(dest + start, src, length);
    }
    dest[start + length] = '\0';
    return EOK;
}

errno_t strncpy_s(char *strDest, size_t destMax, const char *strSrc, size_t count)
{
    const errno_t status = check_destination(strDest, destMax);
    return status == EOK ? put_string(strDest, destMax, 0, strSrc, count) : status;
}

errno_t strcpy_s(char *strDest, size_t destMax, const char *strSrc)
{
    return strncpy_s(strDest, destMax, strSrc, LARGEST);
}

errno_t strncat_s(char *strDest, size_t destMax, const char *strSrc, size_t count)
{
    const errno_t status = check_destination(strDest, destMax);
    if (status != EOK)
        return status;
    const size_t used = strnlen(strDest, destMax);
    if (used == destMax)
        return reset(strDest, 1, EINVAL_AND_RESET);
    return put_string(strDest, destMax, used, strSrc, count);
}

errno_t strcat_s(char *strDest, size_t destMax, const char *strSrc)
{
    return strncat_s(strDest, destMax, strSrc, LARGEST);
}

int vsnprintf_s(char *strDest, size_t destMax, size_t count, const char *format, va_list argList)
{
    if (check_destination(strDest, destMax) != EOK)
        return -1;
    if (!format || count >= LARGEST)
        return reset(strDest, 1, -1);
    const bool may_truncate = count < destMax;
    const size_t room = may_truncate ? count + 1 : destMax;
    const int length = vsnprintf(strDest, room, format, argList);
    if (length >= 0 && (size_t)length < room)
        return length;
    return length >= 0 && may_truncate ? -1 : reset(strDest, 1, -1);
}

int vsprintf_s(char *strDest, size_t destMax, const char *format, va_list argList)
{
    return vsnprintf_s(strDest, destMax, LARGEST - 1, format, argList);
}

int snprintf_s(char *strDest, size_t destMax, size_t count, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf_s(strDest, destMax, count, format, arguments);
    va_end(arguments);
    return length;
}

int sprintf_s(char *strDest, size_t destMax, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsprintf_s(strDest, destMax, format, arguments);
    va_end(arguments);
    return length;
}
