#include "symbols/plt.h"

#if HAVE_LIBDW

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "symbols/instruction.h"

#define ENTRY_SIZE 16
#define NAME_BYTES_MAX (UINT64_C(32) << 20)

/* An entry jumps through a slot of the GOT, and that slot's relocation says where to. */
struct got_slot {
	uint64_t address;
	const char *name;
};

struct slots {
	struct got_slot *items;
	size_t count;
	uint64_t name_limit; /* for the table, as any number of entries can share one long name */
};

static int compare_slots(const void *a, const void *b)
{
	return COMPARE(((const struct got_slot *)a)->address,
		       ((const struct got_slot *)b)->address);
}

static const char *target_of(Elf *elf, const GElf_Shdr *section, const GElf_Rela *relocation,
			     const struct symtab *table)
{
	Elf_Scn *symbols = elf_getscn(elf, section->sh_link);
	GElf_Shdr header;
	GElf_Sym symbol;

	/* A function that is chosen at run time has only the address of its resolver. */
	if (!GELF_R_SYM(relocation->r_info)) {
		const struct symbol *resolver = symtab_find(table, (uint64_t)relocation->r_addend);

		return resolver ? resolver->name : NULL;
	}
	if (!symbols || !gelf_getshdr(symbols, &header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
		return NULL;
	return elf_strptr(elf, header.sh_link, symbol.st_name);
}

#ifndef R_AARCH64_IRELATIVE /* musl's elf.h lacks it */
#define R_AARCH64_IRELATIVE 1032
#endif

static bool fills_slot(const GElf_Rela *relocation)
{
	uint64_t type = GELF_R_TYPE(relocation->r_info);

	return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
	       type == R_X86_64_IRELATIVE || type == R_AARCH64_JUMP_SLOT ||
	       type == R_AARCH64_IRELATIVE;
}

static struct slots read_slots(Elf *elf, const struct symtab *table)
{
	struct slots slots = { .name_limit = symtab_name_bytes(table) + NAME_BYTES_MAX };
	GElf_Rela relocation;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA
					 ? elf_getdata(section, NULL)
					 : NULL;

		for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
			if (fills_slot(&relocation))
				APPEND(slots.items, slots.count,
				       (struct got_slot){
					       relocation.r_offset,
					       target_of(elf, &header, &relocation, table) });
	}
	sort_array(slots.items, slots.count, sizeof(*slots.items), compare_slots);
	return slots;
}

/* jmp *slot(%rip), perhaps after endbr64 and a bnd prefix. */
static uint64_t x86_slot(const unsigned char *code, size_t size, uint64_t address)
{
	size_t at = code[0] == 0xf3 ? 4 : 0;
	int32_t distance;

	at += code[at] == 0xf2;
	if (at + 6 > size || code[at] != 0xff || code[at + 1] != 0x25)
		return 0;
	memcpy(&distance, code + at + 2, sizeof(distance));
	return address + at + 6 + (uint64_t)(int64_t)distance;
}

static uint64_t arm_slot(const unsigned char *code, uint64_t address)
{
	struct instruction jump = instruction_decode_arm64(code, address);

	return jump.indirect ? jump.target : 0;
}

static void add_entries(struct symtab *entries, const struct slots *slots, const Elf_Data *data,
			const GElf_Shdr *section, bool arm)
{
	size_t size = !arm && section->sh_entsize == ENTRY_SIZE / 2 ? ENTRY_SIZE / 2 : ENTRY_SIZE;

	/* On Arm, entries are longer with branch protection, so look at every instruction. */
	for (size_t at = 0; data->d_buf && at + size <= data->d_size;
	     at += arm ? sizeof(uint32_t) : size) {
		const unsigned char *code = (const unsigned char *)data->d_buf + at;
		uint64_t address = section->sh_addr + at;
		struct got_slot wanted = { arm ? arm_slot(code, address)
					       : x86_slot(code, size, address),
					   NULL };
		const struct got_slot *slot =
			bsearch(&wanted, slots->items, slots->count, sizeof(wanted), compare_slots);

		if (slot && slot->name && *slot->name &&
		    symtab_name_bytes(entries) < slots->name_limit) {
			AUTO_FREE char *name = xasprintf("%.4000s@plt", slot->name);

			symtab_add(entries, (struct symbol){ .start = address, .size = size },
				   name);
		}
	}
}

void plt_add_symbols(struct symtab *table, Elf *elf)
{
	GElf_Ehdr file;
	GElf_Shdr header;
	size_t names;

	if (!gelf_getehdr(elf, &file) ||
	    (file.e_machine != EM_X86_64 && file.e_machine != EM_AARCH64) ||
	    elf_getshdrstrndx(elf, &names))
		return;

	struct slots slots = read_slots(elf, table);

	for (Elf_Scn *section = NULL; slots.count && (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;
		const Elf_Data *data =
			name && (text_starts(name, ".plt") || text_equal(name, ".iplt"))
				? elf_getdata(section, NULL)
				: NULL;

		if (data)
			add_entries(table, &slots, data, &header, file.e_machine == EM_AARCH64);
	}
	free(slots.items);
}

#endif
