# SPDX-License-Identifier: GPL-2.0-only

obj-m := cpuflight.o
obj-$(CPUFLIGHT_SELFTESTS) += selftests/modules/

cpuflight-y := $(addprefix module/, main.o params.o anchor.o memory.o recorder.o power.o cpu.o \
	stream.o sink.o earlier.o ring.o reserve.o errands.o spare.o take.o stragglers.o freeze.o \
	events.o worker.o notifiers.o triggers.o incident.o hooks.o kprobes.o switches.o changes.o \
	areas.o forgotten.o pinned.o attic.o lifetimes.o guests.o copy.o blob.o scatter.o capture.o \
	snapshot.o region.o previous.o rescue.o console.o status.o debugfs.o)
cpuflight-$(CONFIG_X86_64) += $(addprefix module/x86/, pt.o topa.o nmi.o mark.o patches.o vmx.o)
cpuflight-$(CONFIG_ARM64) += $(addprefix module/arm64/, backend.o etm.o trbe.o etr.o tmc.o \
	topology.o idle.o etr-power.o ipi.o patches.o memory.o)

ccflags-y := -I$(src)/include -I$(src)/include/uapi -I$(src)/module -I$(obj)

# Our hooks run from ftrace, and in NMIs of a dying kernel.
ccflags-remove-y := $(CC_FLAGS_FTRACE)

# Stable kernels backport changes of API, so compat.h asks the compiler, not the version.
probes := MODULE_MEMORY CORESIGHT_MODE FTRACE_REGS_ACCESSORS CORESIGHT_OUT_CONNS \
	CT_STATE_USER CPUID_API RDMSRQ EXPORTS_FOR_KVM

filechk_probes = for probe in $(probes); do \
	if $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
		-DMODULE -DKBUILD_MODNAME='"probe"' -DPROBE_$$probe -fsyntax-only $< 2>/dev/null; \
	then echo "\#define HAVE_$$probe"; fi; done

$(obj)/probed.h: $(src)/module/probes.c FORCE
	$(call filechk,probes)

$(addprefix $(obj)/, $(cpuflight-y)): $(obj)/probed.h
clean-files := probed.h
