#include "pmtop/profile/perf_record.h"

#include <string.h>

#include "pmtop/base/alloc.h"

#define TRAILER_WORDS 3 /* pid and tid, time, and event id; they end every record but a sample */
#define MAP_WORDS 8	/* the words of an mmap record before its path */

/* Returns one of the two 32-bit ids that a word holds. */
static pid_t id_in_word(const uint64_t *word, size_t which)
{
	uint32_t ids[2];

	memcpy(ids, word, sizeof(ids));
	return (pid_t)ids[which];
}

static enum record_mode mode_of(const struct perf_event_header *header)
{
	switch (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_USER:
		return MODE_USER;
	case PERF_RECORD_MISC_GUEST_KERNEL:
	case PERF_RECORD_MISC_GUEST_USER:
		return MODE_GUEST;
	default:
		return MODE_KERNEL;
	}
}

static bool decode_sample(const struct perf_event_header *header, const uint64_t *words,
			  size_t count, struct perf_record *record)
{
	if (count < 4)
		return false;
	*record = (struct perf_record){ .kind = RECORD_SAMPLE,
					.id = words[0],
					.address = words[1],
					.pid = id_in_word(&words[2], 0),
					.time = words[3],
					.period = count > 4 ? words[4] : 0,
					.mode = mode_of(header) };
	return true;
}

bool perf_record_decode(const struct perf_event_header *header, struct perf_record *record)
{
	const uint64_t *words = (const uint64_t *)(header + 1);
	size_t count = (header->size - sizeof(*header)) / sizeof(*words);

	if (header->type == PERF_RECORD_SAMPLE)
		return decode_sample(header, words, count, record);
	if (count < TRAILER_WORDS + 2)
		return false;
	*record = (struct perf_record){ .time = words[count - 2], .pid = id_in_word(words, 0) };
	count -= TRAILER_WORDS;
	switch (header->type) {
	case PERF_RECORD_MMAP2:
		if (count <= MAP_WORDS)
			return false;
		record->kind = RECORD_MAP;
		record->address = words[1];
		record->length = words[2];
		record->offset = words[3];
		record->inode = words[5];
		record->path = xstrndup((const char *)(words + MAP_WORDS),
					(count - MAP_WORDS) * sizeof(*words));
		return true;
	case PERF_RECORD_COMM:
		record->kind =
			header->misc & PERF_RECORD_MISC_COMM_EXEC ? RECORD_EXEC : RECORD_RENAME;
		memcpy(record->command, words + 1,
		       MIN((count - 1) * sizeof(*words), sizeof(record->command) - 1));
		return record->kind == RECORD_EXEC || record->pid == id_in_word(words, 1);
	case PERF_RECORD_FORK:
		record->kind = RECORD_FORK;
		record->parent = id_in_word(words, 1);
		return record->pid != record->parent;
	case PERF_RECORD_EXIT:
		record->kind = RECORD_EXIT;
		return record->pid == id_in_word(&words[1], 0);
	case PERF_RECORD_LOST:
		record->kind = RECORD_LOST;
		record->lost = words[1];
		return true;
	default:
		record->kind = RECORD_THROTTLE;
		return header->type == PERF_RECORD_THROTTLE;
	}
}
