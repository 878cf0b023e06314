#include "pmtop/profile/elf.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#if HAVE_LIBDW
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <zlib.h>
#endif

int elf_open_regular(const char *path)
{
	struct stat status;

	/* The target chooses the path, and merely opening a device can have side effects. */
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

#if HAVE_LIBDW

bool elf_supported(void)
{
	return true;
}

/* What a debug file must match. */
struct wanted {
	const char *root, *path;
	const unsigned char *build_id;
	int build_id_length;
	uint32_t checksum;
};

static uint32_t checksum_of(int fd)
{
	unsigned char bytes[16384];
	uLong sum = 0;
	off_t at = 0;

	for (ssize_t got; (got = pread(fd, bytes, sizeof(bytes), at)) > 0; at += got)
		sum = crc32(sum, bytes, (uInt)got);
	return (uint32_t)sum;
}

/* A stale debug file would give wrong names, which is worse than none. */
static bool matches(int fd, const struct wanted *wanted)
{
	if (wanted->build_id_length <= 0)
		return checksum_of(fd) == wanted->checksum;

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *id;
	bool same = elf && dwelf_elf_gnu_build_id(elf, &id) == wanted->build_id_length &&
		    memcmp(id, wanted->build_id, (size_t)wanted->build_id_length) == 0;

	elf_end(elf);
	return same;
}

static int try_debug_file(const struct wanted *wanted, const char *above, const char *folder,
			  const char *below, const char *name)
{
	const char *roots[] = { wanted->root, "" };

	for (size_t i = 0; name && *name && i < ARRAY_SIZE(roots); i++) {
		char *path = xasprintf("%s%s%s%s/%s", roots[i], above, folder, below, name);
		int fd = elf_open_regular(path);

		free(path);
		if (fd >= 0 && matches(fd, wanted))
			return fd;
		if (fd >= 0)
			close(fd);
	}
	return -1;
}

static int find_debug_file(Dwfl_Module *module, void **userdata, UNUSED const char *name,
			   UNUSED Dwarf_Addr base, UNUSED const char *file, const char *link,
			   GElf_Word checksum, UNUSED char **found)
{
	struct wanted *wanted = *userdata;
	char folder[PATH_MAX], by_id[256] = "";
	GElf_Addr ignored;

	wanted->checksum = checksum;
	wanted->build_id_length = dwfl_module_build_id(module, &wanted->build_id, &ignored);
	for (int i = 0; i < wanted->build_id_length; i++)
		text_append(by_id, sizeof(by_id), "%02x%s", wanted->build_id[i],
			    i + 1 == wanted->build_id_length ? ".debug"
			    : i				     ? ""
							     : "/");
	text_copy(folder, sizeof(folder), wanted->path);
	if (strrchr(folder, '/'))
		*strrchr(folder, '/') = '\0';

	int fd = try_debug_file(wanted, "/usr/lib/debug/.build-id", "", "", by_id);

	fd = fd >= 0 ? fd : try_debug_file(wanted, "", folder, "", link);
	fd = fd >= 0 ? fd : try_debug_file(wanted, "", folder, "/.debug", link);
	return fd >= 0 ? fd : try_debug_file(wanted, "/usr/lib/debug", folder, "", link);
}

/* Among aliases: sized before unsized, then the fewest leading underscores, then global. */
static size_t rank_of(const GElf_Sym *symbol, const char *name)
{
	return (symbol->st_size ? 64 : 0) + 2 * (8 - MIN(strspn(name, "_"), 8)) +
	       (GELF_ST_BIND(symbol->st_info) == STB_GLOBAL);
}

static void add_segment(struct symtab *table, Dwfl_Module *module, const GElf_Phdr *segment,
			GElf_Addr bias)
{
	for (int i = dwfl_module_getsymtab(module); i-- > 0;) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name =
			dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);

		if (!name || !*name || symbol.st_shndx == SHN_UNDEF)
			continue;

		uint64_t within = address - bias - segment->p_vaddr;
		int type = GELF_ST_TYPE(symbol.st_info);

		/* _init has no size, and would swallow the PLT after it. */
		if (within < segment->p_filesz && (type == STT_FUNC || type == STT_GNU_IFUNC))
			symtab_add(table, segment->p_offset + within,
				   text_equal(name, "_init") ? 1 : symbol.st_size, name,
				   rank_of(&symbol, name));
	}
}

void elf_read_symbols(struct symtab *table, int fd, const char *root, const char *path)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_debug_file,
						  .section_address = dwfl_offline_section_address };
	struct wanted wanted = { .root = root, .path = path };
	Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module = session ? dwfl_report_elf(session, path, path, fd, 0, true) : NULL;
	GElf_Phdr segment;
	GElf_Addr bias;
	void **userdata;

	if (!module) {
		close(fd);
	} else {
		dwfl_report_end(session, NULL, NULL);
		dwfl_module_info(module, &userdata, NULL, NULL, NULL, NULL, NULL, NULL);
		*userdata = &wanted;
	}

	Elf *elf = module ? dwfl_module_getelf(module, &bias) : NULL;

	for (int i = 0; elf && i < 64 && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			add_segment(table, module, &segment, bias);
	dwfl_end(session);
	symtab_sort(table);
}

#else

bool elf_supported(void)
{
	return false;
}

void elf_read_symbols(UNUSED struct symtab *table, int fd, UNUSED const char *root,
		      UNUSED const char *path)
{
	close(fd);
}

#endif
