// SPDX-License-Identifier: GPL-2.0-only
/*
 * The text store: a ring of the bytes and symbols of code that has gone. A writer reserves
 * its part and fills it with no lock held. If another overwrites it, the checksums say so.
 */
#include <linux/crc32.h>
#include <linux/elf.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "text/text.h"

static struct cpuflight_log * const log = &cf_anchor.attic;
static u8 *store;

struct entry {
	const struct cpuflight_change *change;
	const void *old;
	const struct cf_symbols *names;

	bool reserved;			/* until then it is only measured */
	bool unreadable;
	u64 position;
	size_t size;
	u32 crc;
};

static void store_write(struct entry *entry, const void *bytes, size_t size)
{
	size_t at, part;

	if (entry->reserved && !entry->unreadable) {
		at = (entry->position + entry->size) % log->slots.count;
		part = min(size, log->slots.count - at);
		entry->unreadable = copy_from_kernel_nofault(store + at, bytes, part) ||
				    (part < size &&
				     copy_from_kernel_nofault(store, bytes + part, size - part));
		if (!entry->unreadable)
			entry->crc = crc32(entry->crc, bytes, size);
	}
	entry->size += size;
}

static void store_write_symbol(struct entry *entry, unsigned long address, u32 size,
			       const char *name)
{
	struct cpuflight_kept_symbol symbol = { address - entry->change->address, size };

	if (address - entry->change->address >= entry->change->size)
		return;
	store_write(entry, &symbol, sizeof(symbol));
	store_write(entry, name, strlen(name) + 1);
}

static void store_write_symbols(struct entry *entry, const struct mod_kallsyms *table)
{
	unsigned int i;

	for (i = 0; i < table->num_symtab; i++) {
		const struct elf64_sym *symbol = &table->symtab[i];

		if (symbol->st_shndx != SHN_UNDEF && (ELF_ST_TYPE(symbol->st_info) == STT_FUNC ||
						      ELF_ST_TYPE(symbol->st_info) == STT_NOTYPE))
			store_write_symbol(entry, symbol->st_value, symbol->st_size,
					   table->strtab + symbol->st_name);
	}
}

static size_t store_write_entry(struct entry *entry)
{
	const struct cf_symbols *names = entry->names;

	entry->size = 0;
	if (entry->old)
		store_write(entry, entry->old, entry->change->size);
	if (names)
		store_write(entry, &names->build, sizeof(names->build));
	if (names && names->table)
		store_write_symbols(entry, names->table);
	else if (names)
		store_write_symbol(entry, entry->change->address, entry->change->size,
				   names->function);
	return entry->size;
}

/**
 * cf_text_store_save() - keep the bytes and symbols of code that goes
 * @change: gets the entry's place in its member kept, unless nothing could be kept
 * @old: what the range held, or NULL
 * @names: its symbols, or NULL
 *
 * No entry may push out more than half of the others.
 *
 * Context: Any.
 */
void cf_text_store_save(struct cpuflight_change *change, const void *old,
			const struct cf_symbols *names)
{
	struct entry entry = { change, old, names, .crc = ~0 };

	if (store_write_entry(&entry) > log->slots.count / 2) {
		entry.old = NULL;
		if (store_write_entry(&entry) > log->slots.count / 2)
			return;
	}

	do {
		entry.position = READ_ONCE(log->written);
	} while (cmpxchg64(&log->written, entry.position, entry.position + entry.size) !=
		 entry.position);

	entry.reserved = true;
	store_write_entry(&entry);
	if (entry.unreadable)
		return;
	change->kept = (struct cpuflight_kept) { entry.position, entry.size, ~entry.crc };
	if (entry.old)
		change->flags |= CPUFLIGHT_CHANGE_OLD_KEPT;
}

/**
 * cf_text_store_init() - allocate the text store
 * @size: in bytes
 *
 * Context: Module loading.
 * Return: 0 or -ENOMEM.
 */
int cf_text_store_init(size_t size)
{
	store = __vmalloc(size, CF_GFP);
	if (!store)
		return -ENOMEM;
	cf_table_publish(&log->slots, store, size, 1);
	return 0;
}

/**
 * cf_text_store_exit() - undo cf_text_store_init()
 *
 * Context: Unloading, or a load that fails.
 */
void cf_text_store_exit(void)
{
	cf_table_withdraw(&log->slots);
	vfree(store);
}
