#include "cores/vector/read_ahead.h"

#include "cores/global_memory.h"
#include "cores/vector/simd/shortcuts.h"

/* The core's last tile from the same allocation, or else the entry that is next to go. */
static loaded_tile *previous_tile(core *self, const char *allocation)
{
    for (int i = 0; i < FOLLOWED_TILES; i++)
        if (self->tiles[i].allocation == allocation)
            return &self->tiles[i];
    return &self->tiles[self->tile_count++ % FOLLOWED_TILES];
}

void load_tile(core *self, uint32_t address, const char *source, uint32_t length)
{
    const char *allocation = region_holding(self->launch, source)->bytes;
    loaded_tile *tile = previous_tile(self, allocation);
    const uintptr_t at = (uintptr_t)source;
    const bool is_cached = tile->is_fetched && tile->upcoming == at;
    const uintptr_t step = tile->allocation == allocation ? at - tile->source : length;
    (*ISA_PICK(stream_in))(self->memory + address, source, length, is_cached);
    *tile = (loaded_tile){allocation, at, at + step, address, false};
}

const char *take_upcoming(core *self, uint32_t address)
{
    for (loaded_tile *tile = self->tiles; tile < self->tiles + FOLLOWED_TILES; tile++)
        if (tile->address == address && tile->allocation && !tile->is_fetched) {
            tile->is_fetched = true;
            return (const char *)tile->upcoming;
        }
    return NULL;
}
