/* Writing JSON of numbers and fixed words into a caller's buffer, and what is written so. */
#ifndef PERDURE_TRACE_JSON_H
#define PERDURE_TRACE_JSON_H

#include "../state.h"

struct json {
    char *text;
    size_t capacity;
    size_t length;  /* it counts on past `capacity` */
    bool has_value; /* the open array or object does, so the next needs a comma */
};

/* `name` is a field's, or NULL inside an array. */
void json_open(struct json *json, const char *name, char bracket);
void json_close(struct json *json, char bracket);
void json_number(struct json *json, const char *name, int64_t number);
void json_word(struct json *json, const char *name, const char *word);
void json_truth(struct json *json, const char *name, bool truth);

/* Each writes the variables of the model's TLA+ spec, as fields of the open object. */
void describe_tso_bep(struct json *json, const struct perdure_machine *machine);
void describe_hops(struct json *json, const struct perdure_machine *machine);

#endif
