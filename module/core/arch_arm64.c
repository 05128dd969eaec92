// SPDX-License-Identifier: GPL-2.0-only
/* Whether there is RAM at an address that the kernel does not use. To touch a hole is fatal. */
#include <linux/of.h>
#include <linux/of_address.h>

#include "core/core.h"

/**
 * cf_firmware_has_ram() - check firmware's map for RAM that the kernel does not use
 * @address: physical
 * @size: in bytes
 *
 * Under UEFI the device tree has no memory, and a module cannot ask. The user's word must do.
 *
 * Context: Process context.
 * Return: Whether firmware says that all of the range is RAM.
 */
bool cf_firmware_has_ram(u64 address, u64 size)
{
	struct resource bank, wanted = DEFINE_RES_MEM(address, size);
	bool has_banks = false, found = false;
	struct device_node *node;
	int i;

	for_each_node_by_type(node, "memory") {
		for (i = 0; !of_address_to_resource(node, i, &bank); i++) {
			has_banks = true;
			found |= resource_contains(&bank, &wanted);
		}
	}
	return found || !has_banks;
}
