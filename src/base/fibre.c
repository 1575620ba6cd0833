#include "base/fibre.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    STACK_BYTES = 8 << 20,
    GUARD_BYTES = 64 << 10
};

/* Present when the user's program is sanitized, whether or not this library is. */
#define OPTIONAL __attribute__((weak))
OPTIONAL void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t size);
OPTIONAL void __sanitizer_finish_switch_fiber(void *fake_stack, const void **bottom, size_t *size);
OPTIONAL void __asan_handle_no_return(void);
OPTIONAL void *__tsan_get_current_fiber(void);
OPTIONAL void *__tsan_create_fiber(unsigned flags);
OPTIONAL void __tsan_destroy_fiber(void *thread);
OPTIONAL void __tsan_switch_to_fiber(void *thread, unsigned flags);

static _Thread_local fibre *starting;

static void announce_switch(void **fake_stack, const void *stack, size_t size, void *thread)
{
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(fake_stack, stack, size);
    if (__tsan_switch_to_fiber)
        __tsan_switch_to_fiber(thread, 0);
}

static void announce_arrival(void *fake_stack, const void **left_stack, size_t *left_size)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(fake_stack, left_stack, left_size);
}

/* swapcontext does the same, but AddressSanitizer prints a warning when it is called. */
__attribute__((noinline)) static void switch_context(ucontext_t *from, const ucontext_t *to)
{
    volatile bool has_left = false;
    getcontext(from);
    if (!has_left) {
        has_left = true;
        setcontext(to);
    }
}

static void enter(void)
{
    fibre *self = starting;
    announce_arrival(NULL, &self->outer_stack, &self->outer_size);
    self->body();
}

bool fibre_create(fibre *self)
{
    char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    mprotect(mapping, GUARD_BYTES, PROT_NONE);
    self->stack = mapping + GUARD_BYTES;
    return true;
}

const char *fibre_stack_end(const fibre *self)
{
    return self->stack + STACK_BYTES;
}

void fibre_prepare(fibre *self, void (*body)(void))
{
    getcontext(&self->inside);
    self->inside.uc_stack = (stack_t){.ss_sp = self->stack, .ss_size = STACK_BYTES};
    self->inside.uc_link = NULL;
    makecontext(&self->inside, enter, 0);
    self->body = body;
    self->finished = false;
    self->thread = __tsan_create_fiber ? __tsan_create_fiber(0) : NULL;
}

void fibre_resume(fibre *self)
{
    void *fake_stack = NULL;
    starting = self;
    self->outer_thread = __tsan_get_current_fiber ? __tsan_get_current_fiber() : NULL;
    announce_switch(&fake_stack, self->stack, STACK_BYTES, self->thread);
    switch_context(&self->outside, &self->inside);
    announce_arrival(fake_stack, NULL, NULL);
    if (self->finished && __tsan_destroy_fiber)
        __tsan_destroy_fiber(self->thread);
}

void fibre_pause(fibre *self)
{
    void *fake_stack = NULL;
    announce_switch(&fake_stack, self->outer_stack, self->outer_size, self->outer_thread);
    switch_context(&self->inside, &self->outside);
    announce_arrival(fake_stack, &self->outer_stack, &self->outer_size);
}

_Noreturn void fibre_finish(fibre *self)
{
    self->finished = true;
    /* The stack is used again, so the red zones of the abandoned frames must go. */
    if (__asan_handle_no_return)
        __asan_handle_no_return();
    announce_switch(NULL, self->outer_stack, self->outer_size, self->outer_thread);
    setcontext(&self->outside);
    abort();
}
