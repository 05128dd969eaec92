# SPDX-License-Identifier: GPL-2.0-only

obj-m := cpuflight.o
obj-$(CPUFLIGHT_SELFTESTS) += selftests/modules/

cpuflight-y += $(addprefix module/core/, anchor.o btf.o compat.o counter_param.o deferred_work.o \
	hooks.o kprobes.o memory.o params.o)
cpuflight-y += $(addprefix module/mem/, capbuf.o log.o mirror.o recover.o reserved_mem.o ring.o \
	scatter.o set.o span.o writer.o)
cpuflight-y += $(addprefix module/text/, change_log.o changes.o dirty_ranges.o forgotten.o hooks.o \
	init.o load_events.o pinned.o store.o)
cpuflight-y += $(addprefix module/recorder/, alloc.o buffer.o claim.o control.o counters.o \
	counts.o cpu.o earlier.o filter.o freeze.o kvm.o onset.o perf_events.o power.o registers.o \
	sink.o spares.o stream.o swap.o swap_local.o unresponsive.o update.o worker.o xcall.o)
cpuflight-y += $(addprefix module/events/, capture.o console.o crash_hooks.o detectors.o \
	entry_probes.o errors.o event.o incident.o incident_copy.o kdump.o klog.o listener.o \
	live_copy.o locks.o messages.o notifiers.o object_probes.o reclaim.o sched_probe.o sleepers.o \
	slots.o snapshot.o stall.o triggers.o \
	$(if $(CONFIG_PREEMPT_RT),lock_rt.o,lock_waiters.o))
cpuflight-y += $(addprefix module/, debugfs.o main.o status.o)

cpuflight-$(CONFIG_X86_64) += $(addprefix module/, core/arch_x86.o text/patches_x86.o \
	text/timestamp_x86.o recorder/ipi_x86.o)
cpuflight-$(CONFIG_X86_64) += $(addprefix module/hw/intel_pt/, nohz.o pt.o topa.o vmx.o)

cpuflight-$(CONFIG_ARM64) += $(addprefix module/, core/arch_arm64.o text/patches_arm64.o \
	recorder/ipi_arm64.o)
cpuflight-$(CONFIG_ARM64) += $(addprefix module/hw/coresight/, backend.o catu.o dma_pages.o etm.o \
	etm_filter.o etr.o etr_power.o etr_ring.o idle.o tmc.o topology.o trbe.o trbe_device.o)

# Each suite includes the file that it tests.
obj-$(CPUFLIGHT_SELFTESTS) += $(if $(CONFIG_KUNIT),cpuflight_kunit.o)
cpuflight_kunit-y := $(patsubst %,selftests/modules/kunit/%_kunit.o,span log ranges recover \
	$(if $(CONFIG_X86_64),topa))

ccflags-y := -I$(src)/include -I$(src)/include/uapi -I$(src)/module -I$(obj)

# Our hooks run from ftrace, and in NMIs of a dying kernel.
ccflags-remove-y := $(CC_FLAGS_FTRACE)

# Stable and enterprise kernels backport changes of API, so compat.h asks the compiler, not the
# version. It also gets an EXPORTS_name for each of these symbols that the kernel exports.
probe_source := $(src)/module/core/feature_tests.c
probe_exports := ftrace_free_filter __tracepoint_console this_cpu_has_cap

quiet_cmd_probes = PROBE   $@
      cmd_probes = { \
	echo "/* Linux $(KERNELRELEASE) */"; \
	for probe in $$(sed -n 's/^.ifdef PROBE_//p' $<); do \
		$(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
			-DMODULE -DKBUILD_MODNAME='"probe"' -DPROBE_$$probe -fsyntax-only $< \
			2>/dev/null || continue; \
		echo "$(pound)define HAVE_$$probe 1"; \
	done; \
	for name in $(probe_exports); do \
		grep -qsw $$name $(objtree)/Module.symvers || continue; \
		echo "$(pound)define EXPORTS_$$name 1"; \
	done; } >$@

targets += probed.h
$(obj)/probed.h: $(probe_source) $(objtree)/include/generated/autoconf.h FORCE
	$(call if_changed,probes)

$(addprefix $(obj)/, $(cpuflight-y) $(cpuflight_kunit-y) selftests/modules): $(obj)/probed.h
