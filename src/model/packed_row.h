/* A row in about a fifth of its memory: its bytes, without those that are 0. */
#ifndef PMTOP_MODEL_PACKED_ROW_H
#define PMTOP_MODEL_PACKED_ROW_H

#include "pmtop/model/row.h"

size_t packed_row_size_max(const struct row *row);

/* The memory of the details that it keeps alive without packing them. */
size_t packed_row_shared_size(const struct row *row);

/* Returns the size. The result may be moved, and holds references until it is released. */
size_t packed_row_write(unsigned char *packed, const struct row *row);
void packed_row_release(const unsigned char *packed);

struct task *packed_row_task(const unsigned char *packed);

/* The caller gets the reference. */
struct row *packed_row_read(const unsigned char *packed);

#endif
