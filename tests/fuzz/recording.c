/* Recordings, through to every output. Text is framed first, or the checksum would stop it all. */
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "fuzz.h"
#include "pmtop/base/files.h"
#include "pmtop/output/output.h"
#include "pmtop/sources/file_formats.h"

static void print(struct frame *frame, const struct settings *view)
{
	const struct format *formats[] = { &format_text, &format_json, &format_csv,
					   &format_prometheus };
	struct table *table = table_new(frame, view);
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct output output;

		output_open(&output, formats[i], "/dev/null", false, &error);
		output_table(&output, table, &error);
		output_close(&output, &error);
	}
	table_free(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *compressed = xcalloc(ZSTD_compressBound(size), 1), path[32];
	int fd = memfd_create("recording", 0);
	struct settings view = { 0 };
	struct error error;

	if (size && *data == '{')
		files_write(fd, compressed,
			    ZSTD_compress(compressed, ZSTD_compressBound(size), data, size, 1));
	else
		files_write(fd, data, size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	struct source *source = source_open_file(path, &error);

	for (int forward = 1; source && forward >= 0; forward--) {
		for (struct frame *frame;
		     (frame = (forward ? source->next : source->previous)(source));) {
			source->restore_view(source, &view);
			view.by = forward ? view.by : size % BY_COUNT;
			print(frame, &view);
			frame_unref(frame);
		}
		source->add_metric(source, "x=cycles/other");
		source->seek(source, UINT64_MAX);
	}
	if (source)
		source->free(source);
	close(fd);
	free(compressed);
	return 0;
}
