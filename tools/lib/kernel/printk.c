// SPDX-License-Identifier: GPL-2.0-or-later
/* The end of the kernel log, from the ring buffer that VMCOREINFO describes. */
#include "kernel/kernel.h"

#define MAX_RECORDS	1000
#define MAX_TEXT	1024

/* A descriptor's state_var has its state in the top two bits, and its ID in the rest. */
#define ID_MASK		(UINT64_MAX >> 2)
#define COMMITTED	1
#define FINALIZED	2

struct ring {
	u64 descs, infos, data, head_id, tail_id, count_bits, size_bits;
	u64 desc_size, state_var, blk_lpos, begin, next;
	u64 info_size, ts_nsec, text_len;
};

static int read_field(struct cf_dump *dump, u64 object, const char *key, size_t size, u64 *value)
{
	u64 offset;

	*value = 0;
	return cf_dump_info(dump, key, &offset) ?: cf_dump_read(dump, object + offset, value, size);
}

static int read_ring(struct cf_dump *dump, struct ring *ring)
{
	u64 prb, descs, data;

	if (read_field(dump, 0, "SYMBOL(prb)", 8, &prb) ||
	    cf_dump_info(dump, "OFFSET(printk_ringbuffer.desc_ring)", &descs) ||
	    cf_dump_info(dump, "OFFSET(printk_ringbuffer.text_data_ring)", &data))
		return -1;
	descs += prb;
	data += prb;

	if (read_field(dump, descs, "OFFSET(prb_desc_ring.count_bits)", 4, &ring->count_bits) ||
	    read_field(dump, descs, "OFFSET(prb_desc_ring.descs)", 8, &ring->descs) ||
	    read_field(dump, descs, "OFFSET(prb_desc_ring.infos)", 8, &ring->infos) ||
	    read_field(dump, descs, "OFFSET(prb_desc_ring.head_id)", 8, &ring->head_id) ||
	    read_field(dump, descs, "OFFSET(prb_desc_ring.tail_id)", 8, &ring->tail_id) ||
	    read_field(dump, data, "OFFSET(prb_data_ring.size_bits)", 4, &ring->size_bits) ||
	    read_field(dump, data, "OFFSET(prb_data_ring.data)", 8, &ring->data) ||
	    cf_dump_info(dump, "SIZE(prb_desc)", &ring->desc_size) ||
	    cf_dump_info(dump, "OFFSET(prb_desc.state_var)", &ring->state_var) ||
	    cf_dump_info(dump, "OFFSET(prb_desc.text_blk_lpos)", &ring->blk_lpos) ||
	    cf_dump_info(dump, "OFFSET(prb_data_blk_lpos.begin)", &ring->begin) ||
	    cf_dump_info(dump, "OFFSET(prb_data_blk_lpos.next)", &ring->next) ||
	    cf_dump_info(dump, "SIZE(printk_info)", &ring->info_size) ||
	    cf_dump_info(dump, "OFFSET(printk_info.ts_nsec)", &ring->ts_nsec) ||
	    cf_dump_info(dump, "OFFSET(printk_info.text_len)", &ring->text_len))
		return -1;

	if (ring->count_bits > 31 || ring->size_bits > 31)
		return cf_fail("its size makes no sense");
	return 0;
}

static int read_record(struct cf_dump *dump, const struct ring *ring, u64 id, struct cf_bytes *log)
{
	u64 slot = id % (1ULL << ring->count_bits), data_size = 1ULL << ring->size_bits;
	u64 desc = ring->descs + slot * ring->desc_size;
	u64 info = ring->infos + slot * ring->info_size;
	u64 state, begin, next, time, size;
	char line[32 + MAX_TEXT];
	u16 length;
	int prefix;

	if (cf_dump_read(dump, desc + ring->state_var, &state, sizeof(state)) ||
	    cf_dump_read(dump, desc + ring->blk_lpos + ring->begin, &begin, sizeof(begin)) ||
	    cf_dump_read(dump, desc + ring->blk_lpos + ring->next, &next, sizeof(next)) ||
	    cf_dump_read(dump, info + ring->ts_nsec, &time, sizeof(time)) ||
	    cf_dump_read(dump, info + ring->text_len, &length, sizeof(length)))
		return -1;
	/* An odd position means a record with no text. */
	if ((state & ID_MASK) != id || (state >> 62 != COMMITTED && state >> 62 != FINALIZED) ||
	    begin & 1)
		return 0;

	/* A block that would straddle the end lies at the start. Its ID precedes the text. */
	begin = begin / data_size == (next - 1) / data_size ? begin % data_size : 0;
	size = min_u64(length, MAX_TEXT);
	prefix = snprintf(line, sizeof(line), "[%5llu.%06llu] ", time / 1000000000,
			  time % 1000000000 / 1000);
	if (cf_dump_read(dump, ring->data + begin + sizeof(id), line + prefix, size))
		return -1;
	line[prefix + size] = '\n';
	return vec_append(log, (u8 *)line, prefix + size + 1);
}

/* Reads what it can, and fails if that is not everything. */
int cf_printk_read(struct cf_dump *dump, struct cf_bytes *log)
{
	struct ring ring;
	u64 count;
	int err = 0;

	if (read_ring(dump, &ring))
		return -1;

	count = ((ring.head_id - ring.tail_id) & ID_MASK) + 1;
	for (u64 age = min_u64(count, MAX_RECORDS); age--;)
		err |= read_record(dump, &ring, (ring.head_id - age) & ID_MASK, log);
	return err;
}
