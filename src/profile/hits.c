#include "pmtop/profile/hits.h"

#include <inttypes.h>
#include <string.h>

#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/profile/demangle.h"
#include "pmtop/profile/elf.h"

struct key {
	const struct object *object;
	uint64_t place;
};

struct hit {
	struct key key;
	UT_hash_handle hh;
	struct profile_count counts[];
};

static struct hit *hit_at(struct hit **table, size_t slot_count, const struct object *object,
			  uint64_t place)
{
	struct key key;
	struct hit *hit;

	memset(&key, 0, sizeof(key));
	key.object = object;
	key.place = place;
	HASH_FIND(hh, *table, &key, sizeof(key), hit);
	if (!hit) {
		hit = xcalloc(1, sizeof(*hit) + slot_count * sizeof(*hit->counts));
		memcpy(&hit->key, &key, sizeof(key));
		HASH_ADD(hh, *table, key, sizeof(key), hit);
	}
	return hit;
}

static void add_count(struct profile_count *sum, struct profile_count added)
{
	sum->samples += added.samples;
	sum->weight = add_capped(sum->weight, added.weight);
}

void hits_add(struct hits *hits, const struct object *object, uint64_t place, size_t slot,
	      uint64_t period)
{
	add_count(&hit_at(&hits->by_place, hits->slot_count, object, place)->counts[slot],
		  (struct profile_count){ 1, period });
}

#define UNKNOWN_PLACE UINT64_MAX

static bool shows_offsets(const struct object *object)
{
	return !elf_supported() && object->kind <= OBJECT_VDSO;
}

static char *name_of(const struct key *key)
{
	const struct symbol *symbol =
		key->place == UNKNOWN_PLACE ? NULL : symtab_find(&key->object->symbols, key->place);

	if (shows_offsets(key->object))
		return xasprintf("+0x%" PRIx64, key->place);
	char *plain = symbol ? demangle(symbol->name) : NULL;

	return text_clean(plain ? plain : xstrdup(symbol ? symbol->name : "[unknown]"));
}

void hits_report(const struct hits *hits, struct profile *profile)
{
	struct hit *functions = NULL;

	for (const struct hit *hit = hits->by_place; hit; hit = hit->hh.next) {
		const struct object *object = hit->key.object;
		const struct symbol *symbol = symtab_find(&object->symbols, hit->key.place);
		struct hit *function = hit_at(&functions, hits->slot_count, object,
					      symbol		      ? symbol->start
					      : shows_offsets(object) ? hit->key.place
								      : UNKNOWN_PLACE);

		for (size_t slot = 0; slot < hits->slot_count; slot++) {
			add_count(&function->counts[slot], hit->counts[slot]);
			add_count(&profile->totals[slot], hit->counts[slot]);
		}
	}
	for (const struct hit *function = functions; function; function = function->hh.next)
		APPEND(profile->functions, profile->count,
		       (struct profile_function){
			       name_of(&function->key),
			       text_clean(xstrdup(function->key.object->path)),
			       xmemdup(function->counts,
				       hits->slot_count * sizeof(*function->counts)) });
	HASH_FREE(functions);
}

void hits_free(struct hits *hits)
{
	HASH_FREE(hits->by_place);
}
