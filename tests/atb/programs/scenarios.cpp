/* Runs the scenario that its argument names. It is one translation unit, since that compiles in a
 * third of the time. */
#include "graphs.inc"
#include "helpers.inc"
#include "life_cycle.inc"
#include "mistakes.inc"

int main(int /*count*/, char **arguments)
{
    Device device;
    scenarios().at(arguments[1])(device);
}
