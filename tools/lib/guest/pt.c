// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Guests in Intel PT. A PIP's NR bit says whether a guest is running, but there
 * is no PIP in untraced user mode. So a VM entry to a guest's user mode may look
 * like a return to the host's, and what follows is in doubt until the next PIP.
 *
 * A guest's PSB+ goes too, since its TSC is the guest's. Only MTCs stay.
 */
#include <string.h>

#include "guest/filter.h"

#define PIP_SIZE	8
#define NO_DOUBT	SIZE_MAX

/* Short of a PIP with NR set, only both of these together can mean a guest. */
#define SIGN_OF_VMX	BIT(0)
#define SIGN_OF_EXIT	BIT(1)		/* a PIP that no MOV to CR3 explains */

/* A zero at its end could be taken for part of a hole. */
static const u8 mark[PIP_SIZE] = { 0x02, 0x43, 0x01, [7] = 0x80 };

struct doubt {
	size_t since;		/* in the output */
	bool at_sync;		/* otherwise tracing is off there */
};

struct strip {
	const struct cpuflight_cpu *cpu;
	struct cf_bytes *host;

	enum { HOST, GUEST, LEAVING } state;	/* LEAVING: in the host, but we know not where */
	struct doubt doubt;
	struct doubt segment;	/* all that is in doubt if the segment has a guest in it */
	size_t left_guest;	/* where in the output a PSB+ last ended a guest */
	const u8 *host_pip;
	bool uses_vmx, met_guest;

	u64 ip;
	bool in_header, enabled;
	bool source_is_claimed;
	bool after_source;	/* of an interrupt or a VM exit */
	bool after_pip;
};

static bool is_non_root(const u8 *pip)
{
	return pip[2] & 1;
}

static void doubt_from_here(struct strip *strip, bool at_sync)
{
	if (strip->doubt.since == NO_DOUBT)
		strip->doubt = (struct doubt) { strip->host->count, at_sync };
}

/* Takes back all that is in doubt, and marks the place. */
static int enter_guest(struct strip *strip)
{
	static const u8 psbend[] = { 0x02, 0x23 };
	struct cf_span psb = cf_pt_syntax.sync;
	struct doubt doubt = strip->doubt;
	bool is_marked = strip->state != HOST;

	strip->state = GUEST;
	strip->uses_vmx = true;
	strip->met_guest = true;
	strip->doubt.since = NO_DOUBT;
	if (is_marked)
		return 0;

	strip->host->count = doubt.since;
	if (doubt.since < strip->segment.since)
		strip->segment = doubt;
	if (doubt.since && doubt.since == strip->left_guest)
		return 0;
	return vec_append(strip->host, psb.data, doubt.at_sync ? psb.size : 0) ?:
	       vec_append(strip->host, mark, sizeof(mark)) ?:
	       vec_append(strip->host, psbend, doubt.at_sync ? sizeof(psbend) : 0);
}

/* The host's address was compressed against a guest's, so it is stated afresh. */
static int resume_host(struct strip *strip)
{
	static const u8 mode_and_pge[] = { 0x99, 0x01, 0xd1 };

	strip->state = HOST;
	return vec_append(strip->host, strip->host_pip, PIP_SIZE) ?:
	       vec_append(strip->host, mode_and_pge, sizeof(mode_and_pge)) ?:
	       vec_append(strip->host, (u8 *)&strip->ip, sizeof(strip->ip));
}

static int on_sync(struct strip *strip, struct cf_span segment)
{
	struct cf_packet packet = {};
	const u8 *pip = NULL;
	bool has_vmcs = false;

	for (size_t at = 0; at < segment.size; at += packet.size) {
		packet = cf_packet_at(strip->cpu, segment, at);
		if (packet.kind == CF_PACKET_SYNC_END || packet.kind == CF_PACKET_OVERFLOW)
			break;
		if (packet.kind == CF_PACKET_CONTEXT && !pip)
			pip = segment.data + at;
		has_vmcs |= packet.kind == CF_PACKET_VMCS;
	}
	strip->uses_vmx |= has_vmcs;
	if (!pip && strip->state != HOST)
		return 0;

	doubt_from_here(strip, true);
	if (pip && is_non_root(pip))
		return enter_guest(strip);

	if (strip->state != HOST)
		strip->left_guest = strip->host->count;
	strip->state = HOST;
	strip->segment = strip->doubt;

	/* From VMXON on, each PSB+ has a VMCS packet, unless an overflow took it. */
	if (pip || (!has_vmcs && packet.kind == CF_PACKET_SYNC_END))
		strip->doubt.since = NO_DOUBT;
	return 0;
}

static int on_pip(struct strip *strip, const u8 *pip)
{
	static const u8 pgd = 0x01;
	bool in_doubt = strip->doubt.since != NO_DOUBT;
	int err = 0;

	if (is_non_root(pip)) {
		/* Out of a host that is beyond doubt, this is the VM entry itself. */
		if (strip->state == HOST && !in_doubt && strip->enabled)
			err = vec_append(strip->host, &pgd, 1);
		doubt_from_here(strip, false);
		return err ?: enter_guest(strip);
	}

	/* Only a VM exit changes CR3 on the way to an interrupt's target, or from user mode. */
	if (strip->state == HOST && strip->uses_vmx &&
	    (strip->after_source || (in_doubt && !strip->enabled))) {
		if (!in_doubt)
			strip->doubt = strip->segment;
		err = enter_guest(strip);
	}
	strip->doubt.since = NO_DOUBT;
	strip->host_pip = pip;
	if (strip->state == GUEST)
		strip->state = LEAVING;
	return err;
}

/* Keeps track of what the packets mean, whoever ran. */
static void track_packet(struct strip *strip, const struct cf_packet *packet)
{
	bool is_source = packet->kind == CF_PACKET_SOURCE;

	switch (packet->kind) {
	case CF_PACKET_SYNC:
	case CF_PACKET_OVERFLOW:
		strip->ip = 0;
		strip->in_header = packet->kind == CF_PACKET_SYNC;
		strip->source_is_claimed = true;
		strip->enabled = false;
		break;
	case CF_PACKET_SYNC_END:
		strip->in_header = false;
		strip->source_is_claimed = false;
		break;
	case CF_PACKET_CLAIMS_SOURCE:
		strip->source_is_claimed = true;
		break;
	case CF_PACKET_TRANSACTION:
		strip->source_is_claimed |= !(packet->value & CF_PT_ABORTS);
		return;
	case CF_PACKET_MODE:
		strip->source_is_claimed = true;
		return;
	case CF_PACKET_SOURCE:
	case CF_PACKET_ADDRESS:
	case CF_PACKET_TRACE_ON:
	case CF_PACKET_TRACE_OFF:
		strip->ip = cf_packet_value(packet, strip->ip);
		strip->enabled = packet->kind != CF_PACKET_TRACE_OFF;
		is_source &= !strip->source_is_claimed;
		strip->source_is_claimed = false;
		break;
	case CF_PACKET_CONTEXT:
		strip->after_pip = !strip->in_header;
		return;
	case CF_PACKET_BRANCHES:
		break;
	default:
		return;
	}
	strip->after_source = is_source;
	strip->after_pip = false;
}

static int strip_packet(void *context, const struct cf_packet *packet, struct cf_span rest)
{
	struct strip *strip = context;
	enum cf_packet_kind kind = packet->kind;
	/* Any other TIP may have been deferred, and belong among branches that are gone. */
	bool lands = kind == CF_PACKET_TRACE_ON ||
		     (kind == CF_PACKET_ADDRESS && (strip->after_source || strip->after_pip));
	bool may_hide_entry = kind == CF_PACKET_OVERFLOW ||
			      (kind == CF_PACKET_TRACE_OFF && !strip->after_source);
	int err = 0;

	if (kind == CF_PACKET_SYNC)
		err = on_sync(strip, rest);
	else if (kind == CF_PACKET_CONTEXT && !strip->in_header)
		err = on_pip(strip, rest.data);
	else if (kind == CF_PACKET_OVERFLOW && strip->met_guest && strip->doubt.since != NO_DOUBT)
		err = enter_guest(strip);	/* the PIP that would have told may be lost */
	track_packet(strip, packet);

	if (err)
		return err;
	if (strip->state == LEAVING && may_hide_entry)
		strip->state = GUEST;
	if (strip->state == LEAVING && lands && packet->bits)
		return resume_host(strip);
	if (strip->state != HOST && kind != CF_PACKET_TICK)
		return 0;

	err = vec_append(strip->host, rest.data, packet->size);
	if (may_hide_entry)
		doubt_from_here(strip, false);

	/* Only the host can execute VMPTRLD. */
	if (kind == CF_PACKET_VMCS && !strip->in_header) {
		strip->uses_vmx = true;
		strip->doubt.since = NO_DOUBT;
	}
	return err;
}

int cf_pt_strip(const struct cpuflight_cpu *cpu, struct cf_span bytes, struct cf_bytes *host)
{
	struct strip strip = { cpu, host, .doubt.since = NO_DOUBT };

	return cf_strip_packets(cpu, bytes, host, strip_packet, &strip);
}

/* Whether the packet may lie between a FUP, a PIP and the TIP that they go with */
static bool is_aside(enum cf_packet_kind kind)
{
	return kind > CF_PACKET_CUT && !cf_pt_is_flow(kind) && kind != CF_PACKET_SYNC;
}

static bool may_follow_fup(const struct cpuflight_cpu *cpu, struct cf_span bytes, size_t pip)
{
	u32 leads_to_pip = 1;	/* a bit for each place, from the one at hand on */

	for (size_t at = pip; at-- && leads_to_pip % BIT(cf_pt_syntax.longest);) {
		struct cf_packet packet = cf_packet_at(cpu, bytes, at);
		bool leads = leads_to_pip >> (packet.size - 1) & 1;

		if (leads && packet.kind == CF_PACKET_SOURCE)
			return true;
		leads_to_pip = leads_to_pip << 1 | (leads && is_aside(packet.kind));
	}
	return false;
}

/* By the bytes round it. A MOV to CR3 has traced code after it, and no FUP before it. */
static bool may_be_exit(const struct cpuflight_cpu *cpu, struct cf_span bytes, size_t pip)
{
	struct cf_packet packet = cf_packet_at(cpu, bytes, pip);
	size_t at = pip + packet.size;

	for (; at < bytes.size; at += packet.size) {
		packet = cf_packet_at(cpu, bytes, at);
		if (!is_aside(packet.kind) || packet.kind == CF_PACKET_CONTEXT)
			break;
	}
	return !cf_pt_is_flow(packet.kind) || packet.kind == CF_PACKET_TRACE_ON ||
	       packet.kind == CF_PACKET_OVERFLOW || may_follow_fup(cpu, bytes, pip);
}

/* Of the packets up to the end of the segment, or only of its PSB+. Sets *@end to there. */
static unsigned int read_signs(const struct cpuflight_cpu *cpu, struct cf_span segment,
			       bool only_header, size_t *end)
{
	struct cf_packet packet;
	struct strip strip = {};
	unsigned int signs = 0;

	for (*end = 0; *end < segment.size; *end += packet.size) {
		packet = cf_packet_at(cpu, segment, *end);
		if (*end && (packet.kind == CF_PACKET_SYNC || (only_header && !strip.in_header)))
			break;
		if (cf_pt_is_guests(&packet, segment.data + *end))
			signs = CF_ALL_GUEST_SIGNS;
		else if (packet.kind == CF_PACKET_VMCS)
			signs |= SIGN_OF_VMX;
		else if (packet.kind == CF_PACKET_CONTEXT && !strip.in_header &&
			 (strip.after_source || !strip.enabled))
			signs |= SIGN_OF_EXIT;
		track_packet(&strip, &packet);
	}
	return signs;
}

/* No packet can be told for sure there, so the bytes of one are enough. */
unsigned int cf_pt_signs_before_sync(const struct cpuflight_cpu *cpu, struct cf_span bytes)
{
	for (size_t at = 0; at + PIP_SIZE <= bytes.size; at++) {
		if (bytes.data[at] == 0x02 && bytes.data[at + 1] == 0x43 &&
		    (is_non_root(bytes.data + at) || may_be_exit(cpu, bytes, at)))
			return SIGN_OF_EXIT;
	}
	return 0;
}

/* Reading packets is slow, so we read only segments that have the bytes of a new sign. */
unsigned int cf_pt_guest_signs(const struct cpuflight_cpu *cpu, struct cf_span bytes)
{
	const u8 *end = bytes.data + bytes.size, *at = bytes.data;
	struct cf_span segment = bytes;
	unsigned int signs = 0;
	size_t size;

	while (signs != CF_ALL_GUEST_SIGNS && end - at > 2 &&
	       (at = memchr(at, 0x02, end - at - 2))) {
		if (at[1] == 0x82 &&
		    cf_packet_at(cpu, bytes, at - bytes.data).kind == CF_PACKET_SYNC) {
			segment = (struct cf_span) { at, end - at };
			signs |= read_signs(cpu, segment, true, &size);
			at += size;
		} else if ((at[1] == 0xc8 && !(signs & SIGN_OF_VMX)) ||
			   (at[1] == 0x43 &&
			    (is_non_root(at) || may_be_exit(cpu, segment, at - segment.data)))) {
			segment.size = cf_segment_end(cpu, segment, 0);
			signs |= read_signs(cpu, segment, false, &size);
			at = segment.data + segment.size > at ? segment.data + segment.size :
			     at + 1;
			segment = (struct cf_span) { at, end - at };
		} else {
			at++;
		}
	}
	return signs;
}
