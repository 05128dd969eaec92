// SPDX-License-Identifier: GPL-2.0-or-later
/* A bare loop round OpenCSD, which checks nothing. */
#include "bench.h"
#include "decode/etm/opencsd.h"

static ocsd_datapath_resp_t add_element(const void *context, ocsd_trc_index_t index, uint8_t id,
					const ocsd_generic_trace_elem *element)
{
	struct tally *tally = (struct tally *)context;

	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		tally->insns += element->num_instr_range;
	else if (element->elem_type == OCSD_GEN_TRC_ELEM_TIMESTAMP)
		tally->last_time = element->timestamp;
	return OCSD_RESP_CONT;
}

int count_by_opencsd(const struct cf_trace *trace, struct tally *tally)
{
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	uint32_t used;
	u8 id;
	ocsd_err_t err = cf_etm_add_decoder(tree, &trace->cpu->desc, OCSD_CREATE_FLG_FULL_DECODER,
					    &id) ?:
			 ocsd_dt_set_gen_elem_outfn(tree, add_element, tally);

	vec_for_each(range, &trace->capture->code.ranges)
		err = err ?: ocsd_dt_add_buffer_mem_acc(tree, range->address, OCSD_MEM_SPACE_ANY,
							range->bytes.data, range->bytes.count);
	if (!err && trace->bytes.size) {
		ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, trace->bytes.size, trace->bytes.data,
				     &used);
		ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	}
	ocsd_destroy_dcd_tree(tree);
	return err ? cf_fail("OpenCSD's error %d", err) : 0;
}
