#include "pmtop/view/source_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/files.h"
#include "pmtop/base/text.h"

#define FILE_MAX ((off_t)16 << 20)
#define TAB_WIDTH 4

/* Each line ends in a NUL afterwards, and has no tabs. */
static void split_lines(struct source_file *file, const char *bytes, size_t length)
{
	size_t size, column = 0;
	FILE *out = xmemstream(&file->text, &size);

	for (size_t i = text_byte_order_mark(bytes); i < length; i++) {
		if (bytes[i] == '\t')
			column += (size_t)fprintf(out, "%*s", (int)(TAB_WIDTH - column % TAB_WIDTH),
						  "");
		else if (bytes[i] == '\n')
			column = 0, fputc('\0', out);
		else if (bytes[i] != '\r')
			column++, fputc(bytes[i] ? bytes[i] : '?', out);
	}
	fclose(out);
	for (char *line = file->text, *next; line < file->text + size; line = next) {
		next = line + strlen(line) + 1;
		APPEND(file->lines, file->line_count, text_clean(line));
	}
}

static void read_file(struct source_file *file, const char *object)
{
	struct stat status, built;
	char *bytes = NULL;
	size_t length;

	/* A relative path is of the folder that the program was built in, which is unknown. */
	if (*file->path != '/' || stat(file->path, &status) || !S_ISREG(status.st_mode))
		file->problem = "not found";
	else if (status.st_size > FILE_MAX)
		file->problem = "over 16 MiB";
	else if (files_load(file->path, (size_t)status.st_size, &bytes, &length))
		file->problem = "not readable";
	else
		split_lines(file, bytes, length);
	if (!file->problem && stat(object, &built))
		file->problem = "may not match: the program is not here";
	else if (!file->problem && timespec_ns(status.st_mtim) > timespec_ns(built.st_mtim))
		file->problem = "changed since the build";
	free(bytes);
}

const struct source_file *source_files_find(struct source_files *files, const char *path,
					    const char *object)
{
	for (size_t i = 0; i < files->count; i++)
		if (text_equal(files->items[i].path, path))
			return &files->items[i];
	APPEND(files->items, files->count, (struct source_file){ .path = xstrdup(path) });
	read_file(&files->items[files->count - 1], object);
	return &files->items[files->count - 1];
}

void source_files_free(struct source_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		free(files->items[i].path);
		free(files->items[i].text);
		free(files->items[i].lines);
	}
	free(files->items);
}
