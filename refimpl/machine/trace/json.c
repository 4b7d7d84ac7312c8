#include "json.h"

#include <inttypes.h>
#include <stdio.h>

static void put(struct json *json, const char *text)
{
    for (; *text != '\0'; text++, json->length++)
        if (json->length + 1 < json->capacity) {
            json->text[json->length] = *text;
            json->text[json->length + 1] = '\0';
        }
}

static void put_value(struct json *json, const char *name, const char *text)
{
    put(json, json->has_value ? "," : "");
    if (name != NULL) {
        put(json, "\"");
        put(json, name);
        put(json, "\":");
    }
    put(json, text);
    json->has_value = true;
}

void json_open(struct json *json, const char *name, char bracket)
{
    put_value(json, name, (char[]){bracket, '\0'});
    json->has_value = false;
}

void json_close(struct json *json, char bracket)
{
    put(json, (char[]){bracket, '\0'});
    json->has_value = true;
}

void json_number(struct json *json, const char *name, int64_t number)
{
    char digits[sizeof "-9223372036854775808"];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    put_value(json, name, digits);
}

void json_word(struct json *json, const char *name, const char *word)
{
    put_value(json, name, "\"");
    put(json, word);
    put(json, "\"");
}

void json_truth(struct json *json, const char *name, bool truth)
{
    put_value(json, name, truth ? "true" : "false");
}
