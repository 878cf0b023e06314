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
	struct sum {
		uint64_t samples, added, subtracted;
	} sums[];
};

static struct hit *hit_at(struct hit **table, size_t length, const struct object *object,
			  uint64_t place)
{
	struct key key;
	struct hit *hit;

	memset(&key, 0, sizeof(key));
	key.object = object;
	key.place = place;
	HASH_FIND(hh, *table, &key, sizeof(key), hit);
	if (!hit) {
		hit = xcalloc(1, sizeof(*hit) + length * sizeof(*hit->sums));
		memcpy(&hit->key, &key, sizeof(key));
		HASH_ADD(hh, *table, key, sizeof(key), hit);
	}
	return hit;
}

static void add_sum(struct sum *sum, struct sum more)
{
	sum->samples += more.samples;
	sum->added = add_capped(sum->added, more.added);
	sum->subtracted = add_capped(sum->subtracted, more.subtracted);
}

void hits_add(struct hits *hits, const struct object *object, uint64_t place, size_t index,
	      int64_t weight)
{
	add_sum(&hit_at(&hits->by_place, hits->length, object, place)->sums[index],
		weight < 0 ? (struct sum){ 0, 0, (uint64_t)-weight }
			   : (struct sum){ 1, (uint64_t)weight, 0 });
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

static void add_function(struct profile *profile, const struct hit *function, size_t length)
{
	struct profile_count *counts = xcalloc(length, sizeof(*counts));

	for (size_t i = 0; i < length; i++) {
		const struct sum *sum = &function->sums[i];

		counts[i] = (struct profile_count){ sum->samples,
						    subtract_capped(sum->added, sum->subtracted) };
		profile->totals[i].samples += counts[i].samples;
		profile->totals[i].weight = add_capped(profile->totals[i].weight, counts[i].weight);
	}
	APPEND(profile->functions, profile->count,
	       (struct profile_function){ name_of(&function->key),
					  text_clean(xstrdup(function->key.object->path)),
					  counts });
}

void hits_report(const struct hits *hits, struct profile *profile)
{
	struct hit *functions = NULL;

	for (const struct hit *hit = hits->by_place; hit; hit = hit->hh.next) {
		const struct object *object = hit->key.object;
		const struct symbol *symbol = symtab_find(&object->symbols, hit->key.place);
		struct hit *function = hit_at(&functions, hits->length, object,
					      symbol		      ? symbol->start
					      : shows_offsets(object) ? hit->key.place
								      : UNKNOWN_PLACE);

		for (size_t i = 0; i < hits->length; i++)
			add_sum(&function->sums[i], hit->sums[i]);
	}
	for (const struct hit *function = functions; function; function = function->hh.next)
		add_function(profile, function, hits->length);
	HASH_FREE(functions);
}

void hits_free(struct hits *hits)
{
	HASH_FREE(hits->by_place);
}
