#include "sources/accounts/file_positions.h"

#include "pmtop/base/text.h"

void file_positions_clear(struct file_positions *self)
{
	open_files_free(&self->files);
}

/* A position that has gone back is of a file that was opened again, or rewound. */
static uint64_t distance_moved(const struct open_files *before, const struct positioned_file *file)
{
	for (size_t i = 0; i < before->count; i++) {
		const struct positioned_file *old = &before->items[i];

		if (old->descriptor == file->descriptor && text_equal(old->path, file->path) &&
		    old->position <= file->position)
			return file->position - old->position;
	}
	return file->position;
}

/* After dup(), two descriptors have one position, which may move between the looks at them. */
static bool is_duplicate(const struct open_files *files, const struct positioned_file *file)
{
	for (const struct positioned_file *other = files->items; other < file; other++)
		if (text_equal(other->path, file->path) && other->readable == file->readable &&
		    other->writable == file->writable)
			return true;
	return false;
}

/*
 * A seek moves a position too, and so does another process that shares it. So a move is believed
 * only if the task has passed that many bytes, and in only one direction that the file allows.
 */
static void report_moves(const struct open_files *before, const struct open_files *now,
			 struct call_report passed, struct call_sink sink)
{
	for (const struct positioned_file *file = now->items; file < now->items + now->count;
	     file++) {
		struct call_report report = passed;
		uint64_t moved = is_duplicate(now, file) ? 0 : distance_moved(before, file);
		bool reads = file->readable && moved <= passed.read_bytes;
		bool writes = file->writable && moved <= passed.written_bytes;

		if (!moved || reads == writes)
			continue;
		report.name = file->path;
		report.read_bytes = reads ? moved : 0;
		report.written_bytes = writes ? moved : 0;
		passed.read_bytes -= report.read_bytes;
		passed.written_bytes -= report.written_bytes;
		sink.take(sink.context, &report);
	}
}

void file_positions_look(struct file_positions *self, const struct call_report *task, bool is_new,
			 struct call_sink sink)
{
	struct file_positions now = { .known = true };
	struct call_report passed = *task;
	struct proc_stat stat;

	if (proc_stat(task->pid, 0, &stat))
		return;
	/* The figures of a whole process leap when it reaps a child, so avoid them if possible. */
	now.of_thread = stat.threads == 1;

	pid_t tid = now.of_thread ? task->pid : 0;
	bool follows = self->known ? self->of_thread == now.of_thread : is_new;

	if (proc_calls_bytes(task->pid, tid, &now.read_bytes, &now.written_bytes) ||
	    (follows && self->known && now.read_bytes == self->read_bytes &&
	     now.written_bytes == self->written_bytes))
		return;
	now.files = proc_calls_open_files(task->pid);
	proc_calls_bytes(task->pid, tid, &passed.read_bytes, &passed.written_bytes);
	passed.read_bytes = subtract_capped(passed.read_bytes, self->read_bytes);
	passed.written_bytes = subtract_capped(passed.written_bytes, self->written_bytes);
	passed.incomplete = now.files.cut;
	if (follows && now.files.count)
		report_moves(&self->files, &now.files, passed, sink);
	file_positions_clear(self);
	*self = now;
}
