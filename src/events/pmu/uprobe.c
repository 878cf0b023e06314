#include "events/pmu/uprobe.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/number.h"
#include "pmtop/base/text.h"
#include "pmtop/events/eventlist.h"

#if HAVE_LIBDW

#include <gelf.h>

#define VERSION_HIDDEN 0x8000 /* in .gnu.version: not the version that new programs link to */

struct search {
	const char *name;
	GElf_Sym found;
	size_t addresses;
};

static Elf_Data *find_versions(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_GNU_versym)
			return elf_getdata(section, NULL);
	return NULL;
}

static void search_table(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, struct search *search)
{
	Elf_Data *data = elf_getdata(section, NULL),
		 *versions = header->sh_type == SHT_DYNSYM ? find_versions(elf) : NULL;
	GElf_Versym version;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);

		if (symbol.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC) ||
		    !text_equal(elf_strptr(elf, header->sh_link, symbol.st_name), search->name) ||
		    (versions && gelf_getversym(versions, i, &version) && version & VERSION_HIDDEN))
			continue;
		search->addresses +=
			!search->addresses || symbol.st_value != search->found.st_value;
		search->found = symbol;
	}
}

static bool offset_of(Elf *elf, uint64_t address, uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		*offset = address - segment.p_vaddr + segment.p_offset;
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return true;
	}
	return false;
}

static bool find_function(int fd, const char *name, uint64_t *offset, struct error *error)
{
	struct search search = { .name = name };
	GElf_Shdr header;

	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);

	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			search_table(elf, section, &header, &search);

	bool found = search.addresses && offset_of(elf, search.found.st_value, offset);

	elf_end(elf);
	if (!found)
		return error_usage(error,
				   "it defines no function called '%.200s'; see the names with nm "
				   "or nm -D, and for a library's function name the library",
				   name);
	if (search.addresses > 1)
		return error_usage(error,
				   "several of its functions are called '%.200s'; give the offset "
				   "of one in the file, as objdump -dF shows it",
				   name);
	return GELF_ST_TYPE(search.found.st_info) != STT_GNU_IFUNC ||
	       error_usage(error,
			   "'%.200s' only chooses a function for this CPU, once; count that one, "
			   "by its name or its offset",
			   name);
}

#else

static bool find_function(UNUSED int fd, UNUSED const char *name, UNUSED uint64_t *offset,
			  struct error *error)
{
	return error_usage(error, "this build has no libdw to find functions with; give an offset "
				  "in the file, such as 0x1130");
}

#endif

/* A name without a slash is a program in PATH, or else a file in the current folder. */
static char *find_file(const char *name)
{
	const char *folders = strchr(name, '/') ? NULL : getenv("PATH");

	for (const char *at = folders; at && *at; at += *at == ':') {
		int length = (int)strcspn(at, ":");
		AUTO_FREE char *candidate = xasprintf("%.*s/%s", length, at, name);
		char *path =
			length && access(candidate, X_OK) == 0 ? realpath(candidate, NULL) : NULL;

		if (path)
			return path;
		at += length;
	}
	return realpath(name, NULL);
}

static bool encode(const char *file, const char *function, union perf_attr *attr,
		   struct error *error)
{
	AUTO_FREE char *path = find_file(file);
	int fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	uint64_t offset = 0;
	struct stat status;
	bool valid;

	if (fd < 0)
		valid = error_usage(error, "%s; give the path of a program or a library",
				    strerror(errno));
	else if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		valid = error_usage(error, "it is no regular file; give a program or a library");
	else if (strlen(path) >= sizeof(attr->uprobe_path))
		valid = error_usage(error, "its path is over %d bytes long; move it",
				    PERF_PATH_MAX - 1);
	else
		valid = (text_starts(function, "0x") && number_parse_unsigned(function, &offset)) ||
			find_function(fd, function, &offset, error);
	if (valid)
		text_copy(attr->uprobe_path, sizeof(attr->uprobe_path), path);
	attr->fields.config2 = offset;
	if (fd >= 0)
		close(fd);
	return valid || error_prefix(error, "%.300s: ", file);
}

bool uprobe_encode(const char *name, union perf_attr *attr, struct error *error)
{
	AUTO_FREE char *file = xstrdup(name + strlen(UPROBE_PREFIX));
	char *colon = strrchr(file, ':');

	if (!colon || colon == file || !colon[1])
		return error_usage(error,
				   "'%.200s' is no uprobe; write uprobe:FILE:FUNCTION, as in "
				   "uprobe:./server:parse",
				   name);
	*colon = '\0';
	return encode(file, colon + 1, attr, error);
}
