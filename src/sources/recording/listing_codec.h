/*
 * The instructions in a recording. The first line that needs a listing has it whole, and the lines
 * after that give only its id and that line's time.
 */
#ifndef PMTOP_SOURCES_RECORDING_LISTING_CODEC_H
#define PMTOP_SOURCES_RECORDING_LISTING_CODEC_H

#include "pmtop/model/listing.h"
#include "pmtop/sources/recording/json_split.h"

/* The listings that have been written, or read. Start from all zeros. */
struct known_listings {
	struct known_listing *by_id;
	size_t size, lines;
};

void known_listings_clear(struct known_listings *self);

/* Prints the key "listings" after a comma, unless there are none. */
void encode_listings(FILE *file, const struct listings *listings,
		     const struct known_listings *written);

/* Call it once a line with these has been written. They may be NULL. */
void known_listings_note(struct known_listings *self, const struct listings *listings,
			 uint64_t time_ns);

/* Learns the listings that a line has whole. Those after a mistake are left out. */
void known_listings_learn(struct known_listings *self, struct json_text list, size_t memory_max);

/*
 * Those of a line that can be found. `fetch` is to learn those of the line of a time, and may make
 * `list` invalid.
 */
struct listings *decode_listings(struct known_listings *self, struct json_text list,
				 size_t memory_max, void (*fetch)(void *context, uint64_t time_ns),
				 void *context);

#endif
