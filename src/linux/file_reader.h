/*
 * The process that reads targets' files. It is no thread, because a wait for a file system can
 * outlast SIGKILL, and pmtop could then not exit. One that hangs is left behind and replaced.
 */
#ifndef PMTOP_LINUX_FILE_READER_H
#define PMTOP_LINUX_FILE_READER_H

#include "pmtop/linux/file_request.h"

struct file_answer {
	void *bytes; /* the caller's room for what is read */
	struct stat status;
	int found;	    /* see file_request_answer() */
	uint64_t waited_ns; /* it is added to */
};

/*
 * Returns how many bytes were read, or an error of linux/target_file.h. A file system that has been
 * too slow is not asked again for a while. Any thread may call it.
 */
int file_reader_ask(int fd, const struct file_question *question, struct file_answer *answer);

/* Ends every reader, and waits for none that hangs. */
void file_reader_stop(void);

#endif
