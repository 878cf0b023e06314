#include "pmtop/model/source_text.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define TAB_WIDTH 4

/* Each line ends in a NUL afterwards, and has no tabs. */
static void split_lines(struct source_text *file, const char *bytes, size_t length)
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

struct source_text *source_text_new(const char *bytes, size_t length, const char *problem)
{
	struct source_text *self = xcalloc(1, sizeof(*self));

	self->problem = xstrdup(problem);
	split_lines(self, bytes, length);
	return source_text_ref(self);
}

struct source_text *source_text_ref(struct source_text *self)
{
	if (self)
		self->references++;
	return self;
}

void source_text_unref(struct source_text *self)
{
	if (!self || --self->references)
		return;
	free(self->problem);
	free(self->text);
	free(self->lines);
	free(self);
}

bool source_is_library(const char *path)
{
	static const char *const roots[] = { "/usr/include/",	"/usr/local/include/",
					     "/usr/lib/",	"/usr/lib64/",
					     "/rustc/",		"/rust/deps/",
					     "/usr/src/rustc-", "/usr/local/go/",
					     "/usr/share/go-",	"/usr/share/gocode/" };
	static const char *const folders[] = { "/include/c++/",	      "/lib/gcc/",
					       "/lib/clang/",	      "/lib/rustlib/",
					       "cargo/registry/",     "cargo/git/",
					       "/pkg/mod/",	      "/sdk/go1",
					       "/hostedtoolcache/go/" };

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		if (text_starts(path, roots[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (strstr(path, folders[i]))
			return true;
	return false;
}
