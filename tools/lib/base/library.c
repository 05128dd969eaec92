// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "base/base.h"
#include "base/library.h"

int cf_load_library(const char *file, void **library)
{
	errno = 0;
	*library = *library ?: dlopen(file, RTLD_LAZY);
	if (*library)
		return 0;
	return errno == ENOMEM ? cf_no_memory() : cf_fail("%s", dlerror() ?: file);
}
