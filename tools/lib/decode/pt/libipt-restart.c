// SPDX-License-Identifier: GPL-2.0-or-later
/* libipt starts only at a PSB. These are the traces that make it start elsewhere. */
#include <string.h>

#include "decode/pt/libipt.h"

void cf_pt_config(const struct cf_trace *trace, struct cf_span bytes, struct pt_config *config)
{
	const struct cpuflight_pt_settings *settings = &trace->cpu->desc.settings.pt;

	pt_config_init(config);
	config->begin = (u8 *)bytes.data;
	config->end = config->begin + bytes.size;
	config->cpuid_0x15_eax = settings->crystal_denominator;
	config->cpuid_0x15_ebx = settings->crystal_numerator;
	config->mtc_freq = CF_PT_MTC_FREQ(settings->ctl);
	config->nom_freq = settings->nominal_ratio;
	config->cpu = (struct pt_cpu) {
		.vendor = pcv_intel,
		.family = settings->family,
		.model = settings->model,
		.stepping = settings->stepping,
	};

	/* libipt knows no errata of processors newer than itself. These cures are harmless. */
	pt_cpu_errata(&config->errata, &config->cpu);
	config->errata.bdm70 = 1;
	config->errata.skd022 = 1;
	config->errata.apl11 = 1;
}

static struct pt_packet_decoder *open_packets(const struct cf_trace *trace,
					      struct cf_span bytes)
{
	struct pt_packet_decoder *decoder;
	struct pt_config config;

	cf_pt_config(trace, bytes, &config);
	decoder = pt_pkt_alloc_decoder(&config);
	if (!decoder)
		cf_note_no_memory();
	return decoder;
}

static u64 expand_ip(u64 last, const struct pt_packet_ip *ip)
{
	switch (ip->ipc) {
	case pt_ipc_update_16:
		return last >> 16 << 16 | ip->ip;
	case pt_ipc_update_32:
		return last >> 32 << 32 | ip->ip;
	case pt_ipc_update_48:
		return last >> 48 << 48 | ip->ip;
	case pt_ipc_sext_48:
		return (s64)(ip->ip << 16) >> 16;
	case pt_ipc_full:
		return ip->ip;
	default:
		return last;
	}
}

void cf_pt_exit_from(u64 ip, u8 bytes[CF_PT_EXIT_SIZE])
{
	static const u8 packets[CF_PT_EXIT_SIZE] = {
		2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,	/* PSB */
		0x99, 1,			/* MODE.Exec, 64-bit */
		0xdd, 0, 0, 0, 0, 0, 0, 0, 0,	/* FUP */
		2, 0x23,			/* PSBEND */
		1,				/* TIP.PGD */
	};

	memcpy(bytes, packets, sizeof(packets));
	memcpy(bytes + 19, &ip, sizeof(ip));
}

struct scan {
	u64 last_ip;
	u64 fup_ip;
	bool in_header;
	bool fup_is_spoken_for;		/* the next FUP belongs to the packet before it */
	bool after_fup;
	bool after_overflow;
	bool aborts;			/* that FUP is a transaction's */
	struct pt_packet mode;
};

/*
 * Returns whether the packet ends a landing. A plain TIP is none: the hardware
 * may have held it back behind the TNT bits of later branches.
 */
static bool scan_packet(struct scan *scan, const struct pt_packet *packet)
{
	bool lands = packet->type == ppt_tip_pge || (packet->type == ppt_tip && scan->after_fup) ||
		     (packet->type == ppt_fup && scan->after_overflow);

	switch (packet->type) {
	case ppt_psb:
	case ppt_psbend:
		scan->in_header = packet->type == ppt_psb;
		scan->fup_is_spoken_for = false;
		break;
	case ppt_ovf:
		scan->in_header = false;
		scan->after_fup = false;
		scan->after_overflow = true;
		scan->fup_is_spoken_for = true;
		break;
	case ppt_mode:
		if (packet->payload.mode.leaf == pt_mol_exec)
			scan->mode = *packet;
		else
			scan->fup_is_spoken_for = !packet->payload.mode.bits.tsx.abrt;
		scan->aborts = packet->payload.mode.leaf == pt_mol_tsx && !scan->fup_is_spoken_for;
		break;
	case ppt_exstop:
		scan->fup_is_spoken_for = packet->payload.exstop.ip;
		break;
	case ppt_ptw:
		scan->fup_is_spoken_for = packet->payload.ptw.ip;
		break;
	case ppt_fup:
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
		scan->fup_ip = scan->last_ip;
		scan->last_ip = expand_ip(scan->last_ip, &packet->payload.ip);
		scan->after_fup = packet->type == ppt_fup && !scan->in_header &&
				  !scan->fup_is_spoken_for;
		scan->aborts &= scan->after_fup || lands;
		scan->after_overflow = false;
		scan->fup_is_spoken_for = false;
		break;
	default:
		break;
	}
	return lands;
}

static bool sets_clock(enum pt_packet_type type)
{
	return type == ppt_psb || type == ppt_psbend || type == ppt_tsc || type == ppt_tma ||
	       type == ppt_mtc || type == ppt_cyc || type == ppt_cbr;
}

static int append_packet(const struct cf_trace *trace, struct cf_bytes *bytes,
			 const struct pt_packet *packet)
{
	struct pt_encoder *encoder;
	struct pt_config config;
	u8 encoded[16];
	int size;

	cf_pt_config(trace, (struct cf_span) { encoded, sizeof(encoded) }, &config);
	encoder = pt_alloc_encoder(&config);
	if (!encoder)
		return cf_no_memory();
	size = pt_enc_next(encoder, packet);
	pt_free_encoder(encoder);
	if (size < 0)
		return cf_fail("libipt: %s", pt_errstr(pt_errcode(size)));
	return vec_append(bytes, encoded, size);
}

/* The PSB and the timing stay, and the flow that is skipped goes. */
int cf_pt_restart(const struct cf_trace *trace, struct cf_span segment, unsigned int skip,
		  struct cf_bytes *restarted, struct cf_pt_landing *landing)
{
	static const struct pt_packet psbend = { ppt_psbend };
	struct pt_packet_decoder *decoder = open_packets(trace, segment);
	struct scan scan = { .mode = { .type = ppt_mode, .payload.mode.bits.exec.csl = 1 } };
	struct pt_packet packet;
	size_t offset = 0;
	int result = 0;

	if (!decoder)
		return -1;

	restarted->count = 0;
	pt_pkt_sync_set(decoder, 0);
	while (!result && pt_pkt_next(decoder, &packet, sizeof(packet)) > 0) {
		bool lands;

		if (sets_clock(packet.type))
			result = vec_append(restarted, segment.data + offset, packet.size);
		else if (packet.type == ppt_ovf && scan.in_header)
			result = append_packet(trace, restarted, &psbend);
		lands = scan_packet(&scan, &packet);
		if (lands && !skip--)
			result = 1;
		else
			scan.aborts &= !lands;
		offset += packet.size;
	}
	pt_pkt_free_decoder(decoder);
	if (result <= 0)
		return result;

	landing->kind = packet.type == ppt_tip ? scan.aborts ? CF_PT_ABORT : CF_PT_INTERRUPT :
			packet.type == ppt_fup ? CF_PT_OVERFLOW : CF_PT_ENTRY;
	landing->from = scan.fup_ip;
	packet = (struct pt_packet) {
		.type = ppt_tip_pge,
		.payload.ip = { .ipc = pt_ipc_full, .ip = scan.last_ip },
	};
	if (append_packet(trace, restarted, &scan.mode) ||
	    append_packet(trace, restarted, &packet) ||
	    vec_append(restarted, segment.data + offset, segment.size - offset))
		return -1;
	landing->shift = (s64)(segment.size - restarted->count);
	return 1;
}
