#include "worker/catalog/search/spellings.h"

#define SYMBOLS 27 /* the letters, and the start of a word */
#define TRIGRAMS (SYMBOLS * SYMBOLS * SYMBOLS)
#define LEAST_SHARED 2
#define LEAST_LIKENESS 0.2F

struct spellings {
    struct {
        uint32_t *numbers; /* of the terms that have this trigram */
        size_t count;
    } by_trigram[TRIGRAMS];
    /* For each term: its trigrams; and how many of them are shared, which is 0 between searches. */
    uint8_t *sizes, *shared;
};

struct trigrams {
    uint16_t items[MAX_TERM_BYTES];
    uint8_t count;
};

/* Each once. */
static struct trigrams trigrams_of(struct slice text) {
    struct trigrams found = { 0 };
    for (unsigned i = 0, trigram = 0; i < text.size; i++) {
        if (text.data[i] < 'a' || text.data[i] > 'z')
            return (struct trigrams){ 0 };
        trigram = (trigram * SYMBOLS + (unsigned)(text.data[i] - 'a' + 1)) % TRIGRAMS;
        bool is_new = i > 0;
        for (size_t j = 0; j < found.count; j++)
            is_new &= found.items[j] != trigram;
        if (is_new)
            found.items[found.count++] = (uint16_t)trigram;
    }
    return found;
}

struct spellings *spellings_build(struct index *index) {
    struct spellings *spellings = arena_allocate(&index->arena, sizeof *spellings);
    spellings->sizes = arena_allocate(&index->arena, index->term_count);
    spellings->shared = arena_allocate(&index->arena, index->term_count);
    for (uint32_t number = 0; number < index->term_count; number++) {
        struct trigrams own = trigrams_of(index->terms[number]->text);
        spellings->sizes[number] = own.count;
        for (size_t i = 0; i < own.count; i++) {
            __auto_type list = &spellings->by_trigram[own.items[i]];
            *ARENA_PUSH(&index->arena, list->numbers, list->count) = number;
        }
    }
    return spellings;
}

/* Likeness is the share of the one's trigrams that are in the other, times the reverse. */
void spellings_find(const struct index *index, struct slice text, spelling_handler *handle,
                    void *owner) {
    struct spellings *spellings = index->spellings;
    struct trigrams own = trigrams_of(text);
    for (size_t i = 0; i < own.count; i++) {
        __auto_type list = &spellings->by_trigram[own.items[i]];
        for (size_t j = 0; j < list->count; j++)
            spellings->shared[list->numbers[j]]++;
    }
    for (size_t i = 0; i < own.count; i++) {
        __auto_type list = &spellings->by_trigram[own.items[i]];
        for (size_t j = 0; j < list->count; j++) {
            uint32_t number = list->numbers[j];
            int shared = spellings->shared[number];
            spellings->shared[number] = 0;
            if (shared < LEAST_SHARED)
                continue;
            float likeness =
                (float)(shared * shared) / (float)(own.count * spellings->sizes[number]);
            if (likeness >= LEAST_LIKENESS)
                handle(owner, index->terms[number], likeness);
        }
    }
}
