#include "tensor/held_refusal.h"

static const plan *diverted;
static char *held_sentence;

void refusals_divert(const plan *p, char *sentence)
{
    diverted = p;
    held_sentence = sentence;
}

char *held_sentence_of(const plan *p)
{
    return !p->running && p == diverted ? held_sentence : NULL;
}
