/* Runs the scenario that its argument names. It is one translation unit, since that compiles in a
 * third of the time. */
#include "collectives.inc"
#include "graphs.inc"
#include "helpers.inc"
#include "life_cycle.inc"
#include "mistakes.inc"

int main(int /*count*/, char **arguments)
{
    OK(aclInit(nullptr));
    {
        Device device(0);
        scenarios().at(arguments[1])(device);
    }
    OK(aclFinalize());
}
