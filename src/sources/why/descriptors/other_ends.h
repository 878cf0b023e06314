/* Follows a need to the processes at the descriptor's other end. */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_OTHER_ENDS_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_OTHER_ENDS_H

#include "sources/why/descriptors/descriptor_wait.h"
#include "sources/why/descriptors/file_owners.h"
#include "sources/why/descriptors/needs.h"

/* A wait on one descriptor. */
struct lead {
	struct descriptor at;
	struct open_file file;
	struct weight weight;
	struct company company;
	const char *address; /* of the Unix socket that the call names; or NULL */
};

/* One number for a file, as in descriptor_wait.other_end. */
static inline uint64_t file_key(struct file_id id)
{
	return id.inode ^ id.device * UINT64_C(0x9e3779b97f4a7c15);
}

static inline struct file_id socket_id(uint64_t inode)
{
	return (struct file_id){ proc_fd_socket_device(), inode };
}

/* Fills in a zeroed wait. It comes out idle if the other end shows that nothing is expected. */
void other_ends_follow(struct socket_table *sockets, struct file_owners *owners,
		       const struct lead *lead, struct descriptor_wait *wait);

/* Fills in a zeroed wait as one for work. */
void other_ends_name_source(const struct lead *lead, struct descriptor_wait *wait);

#endif
