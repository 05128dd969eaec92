/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's error numbers, which are the same on x86 and arm64. */
#ifndef CF_BASE_ERRNOS_H
#define CF_BASE_ERRNOS_H

#define CF_MAX_ERRNO	4095

/* Such as "EINVAL", or NULL if the number has no name */
const char *cf_errno_name(int number);

/* The number of a name in either case, or 0 */
int cf_errno_named(const char *name);

#endif
