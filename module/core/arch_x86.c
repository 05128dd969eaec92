// SPDX-License-Identifier: GPL-2.0-only
/* The part of arch_x86.h that is not inline. */
#include <asm/e820/api.h>

#include "core/core.h"

DEFINE_PER_CPU(unsigned long, cf_last_nmi_ip);

/**
 * cf_firmware_has_ram() - check firmware's map for RAM that the kernel does not use
 * @address: physical
 * @size: in bytes
 *
 * Context: Process context.
 * Return: Whether firmware says that all of the range is RAM.
 */
bool cf_firmware_has_ram(u64 address, u64 size)
{
	for (; size; size -= PAGE_SIZE, address += PAGE_SIZE) {
		if (!cf_e820_has_spare_ram(address, address + PAGE_SIZE))
			return false;
	}
	return true;
}
