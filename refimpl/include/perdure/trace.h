/*
 * A machine in the words of a trace file, which docs/reference/traces.md describes. Both
 * functions take a machine of the model PERDURE_TSO_BEP or PERDURE_HOPS.
 */
#ifndef PERDURE_TRACE_H
#define PERDURE_TRACE_H

#include <perdure/machine.h>

/*
 * Takes the step of this name, with as many arguments as it has. Fails as
 * perdure_machine_take() does, or with PERDURE_INVALID if no step has the name.
 */
enum perdure_status perdure_trace_take(struct perdure_machine *machine, const char *name,
                                       const perdure_value *arguments);

/*
 * Writes a JSON object with the fields "state", "image" and "enabled". Like
 * snprintf(), returns the length of the whole text, however much of it fitted.
 */
size_t perdure_trace_describe(const struct perdure_machine *machine, char *text, size_t capacity);

#endif
