#include "common/argv/piece.h"
#include "common/argv/reader.h"
#include "common/json/write.h"

static void describe_until_group_end(struct slice *rest, struct buffer *json) {
    for (struct piece piece; piece_next(rest, &piece) && piece.kind != PIECE_GROUP_END;) {
        if (piece.kind == PIECE_WORD_END) {
            put_text(json, NULL, piece.text);
        } else if (piece.kind == PIECE_GROUP) {
            put_json(json, NULL, SLICE("["));
            describe_until_group_end(rest, json);
            buffer_add_byte(json, ']');
        } else if (piece.kind == PIECE_CONDITION) {
            put_json(json, NULL, SLICE("{"));
            put_text(json, "if", piece.text);
            put_json(json, "then", SLICE("["));
            describe_until_group_end(rest, json);
            buffer_add_text(json, "]}");
        }
    }
}

void argv_describe(struct slice template, struct buffer *json) {
    describe_until_group_end(&template, json);
}

struct strings argv_literals(struct slice template, struct arena *arena) {
    struct strings words = { 0 };
    struct slice text = { 0 }; /* a word without placeholders has one piece of text at most */
    for (struct piece piece; piece_next(&template, &piece);) {
        if (piece.kind == PIECE_TEXT) {
            text = slice_of(piece.text);
        } else if (piece.kind == PIECE_WORD_END) {
            strings_add(&words, arena, arena_copy(arena, text));
            text.size = 0;
        } else if (piece.kind != PIECE_END_OF_OPTIONS) {
            break;
        }
    }
    return words;
}

struct strings argv_code_files(const char *program, struct slice template, struct arena *arena) {
    struct strings words = argv_literals(template, arena), files = { 0 };
    struct argv_reader reader = argv_reader_start();
    for (size_t i = 0; i <= words.count; i++) {
        const char *word = i == 0 ? program : words.items[i - 1];
        enum argv_place place = argv_reader_step(&reader, word, false).place;
        if (word[0] == '/' && (place == PLACE_PROGRAM || place == PLACE_SCRIPT_FILE))
            strings_add(&files, arena, word);
    }
    return files;
}
