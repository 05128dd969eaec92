// SPDX-License-Identifier: GPL-2.0-only
/*
 * The demo's bug: a driver that trusts the length in a request, wipes its own
 * stack with zeros, and returns to address 0. No backtrace survives that.
 * On arm64 a return address lies below the locals, so it is the caller's that goes.
 *
 *	echo 384 > /sys/module/smash/parameters/request
 */
#include <linux/module.h>

struct request {
	const char *label;
	unsigned int label_len;
};

static unsigned int checksum, handled;

static noinline void smash_account(char c)
{
	WRITE_ONCE(checksum, checksum * 31 + c);
}

static noinline void smash_check_request(const struct request *request)
{
	const char *c;

	for (c = request->label; *c; c++)
		smash_account(*c);
}

/* A canary would name this function; the demo is of the bugs that none catches. */
static noinline __attribute__((no_stack_protector))
void smash_pad_label(const char *text, unsigned int len)
{
	char label[16], *to = label;
	unsigned int i;

	OPTIMIZER_HIDE_VAR(to);
	for (i = 0; i < len; i++)
		WRITE_ONCE(to[i], *text ? *text++ : 0);
}

static noinline int smash_handle_request(const struct request *request)
{
	smash_check_request(request);
	smash_pad_label(request->label, request->label_len);
	WRITE_ONCE(handled, handled + 1);
	return 0;
}

static int smash_write(const char *text, const struct kernel_param *kp)
{
	struct request request = { .label = "cpuflight" };

	return kstrtouint(text, 0, &request.label_len) ?: smash_handle_request(&request);
}

static const struct kernel_param_ops request_ops = { .set = smash_write };
module_param_cb(request, &request_ops, NULL, 0200);

MODULE_DESCRIPTION("Smashes its own stack, for cpuflight's demo");
MODULE_LICENSE("GPL");
