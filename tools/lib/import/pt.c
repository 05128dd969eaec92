// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes a capture of a raw Intel PT trace, pieces of code, and a list of symbols. */
#include <stdlib.h>
#include <string.h>

#include "import/import.h"

static int add_trace(struct cf_capture *capture, const struct cf_import *import)
{
	static const u8 psb[] = { 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,
				  2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82 };
	const struct cpuflight_stream stream = { .state = CPUFLIGHT_STREAM_STOPPED };
	const struct cpuflight_cpu cpu = {
		.protocol = CPUFLIGHT_PROTOCOL_INTEL_PT,
		.settings.pt = import->settings,
	};
	struct cf_bytes *trace;

	if (cf_capture_add_stream(capture, &stream) || cf_capture_add_cpu(capture, &cpu))
		return -1;

	trace = &vec_last(&capture->streams)->trace;
	if (cf_import_file(import, import->trace, CF_MAX_TRACE, trace))
		return -1;
	if (!memmem(trace->data, trace->count, psb, sizeof(psb)))
		return cf_fail("%s: not an Intel PT trace: it has no synchronisation point (PSB)",
			       import->trace);
	if (!memcmp(trace->data, "PERFILE2", 8) || !memcmp(trace->data, "cpuflight", 9))
		return cf_fail("%s: not a raw Intel PT trace, but a file that contains some",
			       import->trace);
	return 0;
}

static int add_image(struct cf_capture *capture, const struct cf_import *import,
		     const struct cf_image_file *image)
{
	struct cf_bytes bytes = {};
	int err = cf_import_file(import, image->path, CF_MAX_CODE, &bytes) ?:
		  cf_code_add(&capture->code, image->address, bytes.data, bytes.count);

	free(bytes.data);
	return err;
}

int cf_import_pt(struct cf_capture *capture, const struct cf_import *import)
{
	capture->system.arch = CPUFLIGHT_ARCH_X86_64;
	if (add_trace(capture, import))
		return -1;

	vec_for_each(image, &import->images) {
		if (add_image(capture, import, image))
			return -1;
	}
	return cf_import_symbols(import, &capture->symbols) ?: cf_capture_finish(capture);
}
