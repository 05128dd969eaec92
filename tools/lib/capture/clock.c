// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/clock.h"

u64 cf_ticks_in(const struct cf_capture *capture, u64 ns)
{
	return min_u64(cf_scale(ns, capture->system.clock_hz, NS_PER_SECOND), INT64_MAX);
}

/* The clocks drift apart, so the best reading of both is the one nearest the end. */
static const struct cpuflight_cpu *clock_reader(const struct cf_capture *capture)
{
	const struct cpuflight_cpu *best = NULL;

	vec_for_each(cpu, &capture->cpus) {
		if (cpu->desc.log_time > (best ? best->log_time : 0))
			best = &cpu->desc;
	}
	if (best && capture->system.clock_hz)
		return best;
	cf_error_set("this recording does not relate its clock to the kernel log's");
	return NULL;
}

static u64 convert_time(u64 value, u64 origin, u64 rate, u64 new_origin, u64 new_rate)
{
	u64 distance = cf_scale(max_u64(value, origin) - min_u64(value, origin), new_rate, rate);

	if (value < origin)
		return new_origin - min_u64(distance, new_origin);
	return new_origin + min_u64(distance, UINT64_MAX - new_origin);
}

int cf_time_to_log(const struct cf_capture *capture, u64 time, u64 *ns)
{
	const struct cpuflight_cpu *cpu = clock_reader(capture);

	if (!cpu)
		return -1;
	*ns = convert_time(time, cpu->log_time, capture->system.clock_hz, cpu->log_ns,
			   NS_PER_SECOND);
	return 0;
}

int cf_time_from_log(const struct cf_capture *capture, u64 ns, u64 *time)
{
	const struct cpuflight_cpu *cpu = clock_reader(capture);

	if (!cpu)
		return -1;
	*time = convert_time(ns, cpu->log_ns, NS_PER_SECOND, cpu->log_time,
			     capture->system.clock_hz);
	return 0;
}
