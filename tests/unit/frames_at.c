/*
 * frames-at FILE reads addresses of the file in hex, one a line. For each it prints a line with the
 * address, and then a line for each frame from the innermost: a tab, the function, a tab, and
 * FILE:LINE. What a frame lacks is left empty. Notes on files that were not read go to stderr.
 */
#include <inttypes.h>
#include <limits.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/symbols/object_table.h"

static void print_frames(struct object *object, uint64_t address)
{
	struct source_frames frames = object_find_frames(object, address);

	printf("0x%" PRIx64 "\n", address);
	for (size_t i = 0; i < frames.count; i++) {
		const struct source_frame *frame = &frames.items[i];

		printf("\t%s\t", frame->function ? frame->function : "");
		if (frame->file)
			printf("%s:%u", frame->file, frame->line);
		putchar('\n');
	}
	source_frames_free(&frames);
}

int main(int count, char **words)
{
	struct stack_frames names = { 0 };
	struct object_table table = { .frames = &names };
	char path[PATH_MAX], line[64];
	struct stat status;

	if (count != 2 || !realpath(words[1], path) || stat(path, &status)) {
		fputs("usage: frames-at FILE <ADDRESSES\n", stderr);
		return 2;
	}

	struct object *object = object_table_find(
		&table, &(struct mapped_file){ path, status.st_dev, status.st_ino, false },
		&(struct file_user){ .tid = getpid(), .mapped_ns = clock_wall() });

	while (fgets(line, sizeof(line), stdin))
		print_frames(object, strtoull(line, NULL, 16));
	for (size_t i = 0; i < table.refusals.count; i++)
		fprintf(stderr, "%s\n", table.refusals.items[i].note);
	object_table_free(&table);
	return 0;
}
