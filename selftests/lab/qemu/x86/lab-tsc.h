/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where QEMU asks for the TSC. */
#ifndef LAB_TSC_H
#define LAB_TSC_H

uint64_t lab_tsc(void);

#endif
