#include "tensor/held_refusal.h"

#include <stdio.h>

static const plan *diverted;
static char *held_sentence;

void refusals_divert(const plan *p, char *sentence)
{
    diverted = p;
    held_sentence = sentence;
}

bool refusal_hold(const plan *p, const char *format, va_list arguments)
{
    if (p != diverted)
        return false;
    vsnprintf(held_sentence, HELD_REFUSAL_BYTES, format, arguments);
    return true;
}
