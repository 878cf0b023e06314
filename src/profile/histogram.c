#include "pmtop/profile/histogram.h"

#include <inttypes.h>
#include <string.h>

#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/profile/demangle.h"
#include "pmtop/profile/elf.h"

struct bin {
	struct sample_place key;
	UT_hash_handle hh;
	struct sum {
		uint64_t samples, added, subtracted;
	} sums[];
};

static struct bin *bin_at(struct bin **table, size_t length, const struct sample_place *place)
{
	struct sample_place key;
	struct bin *bin;

	memset(&key, 0, sizeof(key));
	key.command = place->command;
	key.object = place->object;
	key.offset = place->offset;
	HASH_FIND(hh, *table, &key, sizeof(key), bin);
	if (!bin) {
		bin = xcalloc(1, sizeof(*bin) + length * sizeof(*bin->sums));
		memcpy(&bin->key, &key, sizeof(key));
		HASH_ADD(hh, *table, key, sizeof(key), bin);
	}
	return bin;
}

static void add_sum(struct sum *sum, struct sum more)
{
	sum->samples += more.samples;
	sum->added = add_capped(sum->added, more.added);
	sum->subtracted = add_capped(sum->subtracted, more.subtracted);
}

void histogram_add(struct histogram *histogram, const struct sample_place *place, size_t index,
		   int64_t weight)
{
	add_sum(&bin_at(&histogram->by_offset, histogram->length, place)->sums[index],
		weight < 0 ? (struct sum){ 0, 0, (uint64_t)-weight }
			   : (struct sum){ 1, (uint64_t)weight, 0 });
}

#define UNKNOWN_OFFSET UINT64_MAX

static bool shows_offsets(const struct object *object)
{
	return !elf_supported() && (object->kind == OBJECT_FILE || object->kind == OBJECT_VDSO);
}

static char *name_of(const struct sample_place *key)
{
	const struct symbol *symbol = key->offset == UNKNOWN_OFFSET
					      ? NULL
					      : symtab_find(&key->object->symbols, key->offset);

	if (shows_offsets(key->object))
		return xasprintf("+0x%" PRIx64, key->offset);
	char *plain = symbol ? demangle(symbol->name) : NULL;

	return text_clean(plain ? plain : xstrdup(symbol ? symbol->name : "[unknown]"));
}

static void add_function(struct profile *profile, const struct bin *function, size_t length)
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
	       (struct profile_function){
		       name_of(&function->key), text_clean(xstrdup(function->key.object->path)),
		       function->key.command ? text_clean(xstrdup(function->key.command)) : NULL,
		       counts });
}

void histogram_report(const struct histogram *histogram, struct profile *profile)
{
	struct bin *functions = NULL;

	for (const struct bin *bin = histogram->by_offset; bin; bin = bin->hh.next) {
		const struct object *object = bin->key.object;
		const struct symbol *symbol = symtab_find(&object->symbols, bin->key.offset);
		struct sample_place start = { bin->key.command, object,
					      symbol		      ? symbol->start
					      : shows_offsets(object) ? bin->key.offset
								      : UNKNOWN_OFFSET };
		struct bin *function = bin_at(&functions, histogram->length, &start);

		for (size_t i = 0; i < histogram->length; i++)
			add_sum(&function->sums[i], bin->sums[i]);
	}
	for (const struct bin *function = functions; function; function = function->hh.next)
		add_function(profile, function, histogram->length);
	HASH_FREE(functions);
}

void histogram_free(struct histogram *histogram)
{
	HASH_FREE(histogram->by_offset);
}
