AM_CPPFLAGS = -include config.h -I$(srcdir)/include -DSYSCONFDIR='"$(sysconfdir)"' \
	-DNCURSES_WIDECHAR=1 $(CURSES_CFLAGS) $(PROC_CFLAGS) $(CAP_CFLAGS) $(JANSSON_CFLAGS) \
	$(ZLIB_CFLAGS) $(ZSTD_CFLAGS) $(DW_CFLAGS) $(BPF_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARN_CFLAGS)
ARFLAGS = cr
# musl gives a thread only 128 KiB of stack, unless the program asks for more.
AM_LDFLAGS = -Wl,-z,stack-size=2097152
libraries = $(CURSES_LIBS) $(PROC_LIBS) $(CAP_LIBS) $(JANSSON_LIBS) \
	$(ZLIB_LIBS) $(ZSTD_LIBS) $(DW_LIBS) $(IBERTY_LIBS) $(BPF_LIBS) -lm

bin_PROGRAMS = pmtop
pmtop_SOURCES = src/app/main.c
pmtop_LDADD = libpmtop.a $(libraries)

noinst_LIBRARIES = libpmtop.a
nodist_libpmtop_a_SOURCES = generated/sets.c
libpmtop_a_SOURCES = \
	src/accounts/accounts.c \
	src/accounts/async_io.c \
	src/accounts/futex_wait.c \
	src/accounts/quotas.c \
	src/accounts/sampler.c \
	src/accounts/sleep_samples.c \
	src/accounts/sleep_site.c \
	src/accounts/task_account.c \
	src/accounts/thread_account.c \
	src/app/batch.c \
	src/app/event_prober.c \
	src/app/excerpt.c \
	src/app/host.c \
	src/app/host_replay.c \
	src/app/interactive.c \
	src/app/run.c \
	src/app/run_orders.c \
	src/app/run_source.c \
	src/app/side_engine.c \
	src/app/stat.c \
	src/base/advice.c \
	src/base/alloc.c \
	src/base/cgroup_name.c \
	src/base/cpu_id.c \
	src/base/error.c \
	src/base/files.c \
	src/base/number.c \
	src/base/quantity.c \
	src/base/safe_path.c \
	src/base/scrollback.c \
	src/base/signal_name.c \
	src/base/statistics.c \
	src/base/text.c \
	src/base/time_spec.c \
	src/base/timespan.c \
	src/cli/flags.c \
	src/cli/options.c \
	src/cli/perf_flags.c \
	src/cli/replay_setup.c \
	src/cli/set_setup.c \
	src/cli/setup.c \
	src/cli/stat_options.c \
	src/cli/stat_setup.c \
	src/cli/unused_flags.c \
	src/cli/userconfig.c \
	src/commands/compare.c \
	src/commands/diff.c \
	src/commands/doctor.c \
	src/commands/explain.c \
	src/commands/gate.c \
	src/commands/list.c \
	src/commands/report.c \
	src/config/cause_section.c \
	src/config/config.c \
	src/config/ini.c \
	src/config/save.c \
	src/config/set_section.c \
	src/config/settings_section.c \
	src/config/setwrite.c \
	src/engine/aggregate_totals.c \
	src/engine/background.c \
	src/engine/engine.c \
	src/engine/orders.c \
	src/engine/overview_job.c \
	src/engine/profile_range.c \
	src/engine/range_job.c \
	src/engine/totals.c \
	src/engine/worker.c \
	src/model/aggregate.c \
	src/model/automatic.c \
	src/model/catalog.c \
	src/model/cause_rules.c \
	src/model/cgroup_row.c \
	src/model/eventlist.c \
	src/model/eventset.c \
	src/model/field.c \
	src/model/formula.c \
	src/model/formula_syntax.c \
	src/model/frame.c \
	src/model/frame_queue.c \
	src/model/function_name.c \
	src/model/generic.c \
	src/model/history.c \
	src/model/layout.c \
	src/model/packed_row.c \
	src/model/profile.c \
	src/model/profile_sum.c \
	src/model/reading.c \
	src/model/recorded_target.c \
	src/model/row.c \
	src/model/row_sum.c \
	src/model/row_total.c \
	src/model/selection.c \
	src/model/setlist.c \
	src/model/settings.c \
	src/model/source_text.c \
	src/model/stack_pruning.c \
	src/model/stack_report.c \
	src/model/stack_table.c \
	src/model/symbol_stem.c \
	src/model/task.c \
	src/model/topdown_tree.c \
	src/model/unread_files.c \
	src/model/wait_reason.c \
	src/model/waits.c \
	src/output/comparison.c \
	src/output/csv.c \
	src/output/destination.c \
	src/output/difference.c \
	src/output/folded.c \
	src/output/json.c \
	src/output/json_profile.c \
	src/output/json_waits.c \
	src/output/json_write.c \
	src/output/output.c \
	src/output/pprof.c \
	src/output/prometheus.c \
	src/output/stat.c \
	src/output/text.c \
	src/output/writer.c \
	src/percpu/bpf_rows.c \
	src/percpu/bpf_waits.c \
	src/percpu/cpu_counters.c \
	src/percpu/percpu.c \
	src/percpu/spacers.c \
	src/percpu/uncore.c \
	src/pertask/attach.c \
	src/pertask/descriptor_budget.c \
	src/pertask/one_run.c \
	src/pertask/one_task.c \
	src/pertask/perf_counters.c \
	src/pertask/pertask.c \
	src/pertask/proc_counters.c \
	src/pertask/read_tasks.c \
	src/pertask/reconcile.c \
	src/pertask/remainder.c \
	src/pertask/task_counters.c \
	src/pertask/tree.c \
	src/pertask/tree_account.c \
	src/pmu/breakpoint.c \
	src/pmu/builtin.c \
	src/pmu/cpu.c \
	src/pmu/cpu_list.c \
	src/pmu/deltas.c \
	src/pmu/diagnose.c \
	src/pmu/encode.c \
	src/pmu/event_check.c \
	src/pmu/group.c \
	src/pmu/grouping.c \
	src/pmu/inventory.c \
	src/pmu/machine_facts.c \
	src/pmu/metric_library.c \
	src/pmu/plan.c \
	src/pmu/probe.c \
	src/pmu/replan.c \
	src/pmu/sysfs.c \
	src/pmu/tables.c \
	src/pmu/terms.c \
	src/pmu/threads.c \
	src/pmu/topdown.c \
	src/pmu/topdown_nodes.c \
	src/pmu/tracepoint.c \
	src/pmu/trial.c \
	src/pmu/uprobe.c \
	src/pmu/vendor.c \
	src/pmu/vendor_metric.c \
	src/profile/attachment.c \
	src/profile/cfi.c \
	src/profile/cpu_account.c \
	src/profile/cpu_clocks.c \
	src/profile/cpu_rings.c \
	src/profile/debug_file.c \
	src/profile/demangle.c \
	src/profile/elf.c \
	src/profile/elf_copy.c \
	src/profile/jit_map.c \
	src/profile/kernel_code.c \
	src/profile/kernel_modules.c \
	src/profile/line_table.c \
	src/profile/mapped_file.c \
	src/profile/mappings.c \
	src/profile/object.c \
	src/profile/object_table.c \
	src/profile/off_cpu.c \
	src/profile/perf_record.c \
	src/profile/plt.c \
	src/profile/processes.c \
	src/profile/profile_source.c \
	src/profile/profiler.c \
	src/profile/refusals.c \
	src/profile/registers.c \
	src/profile/ring_buffer.c \
	src/profile/ring_reader.c \
	src/profile/sampling_events.c \
	src/profile/sampling_periods.c \
	src/profile/sampling_plan.c \
	src/profile/source_files.c \
	src/profile/source_lines.c \
	src/profile/stack_namer.c \
	src/profile/symtab.c \
	src/profile/target.c \
	src/profile/unnamed_code.c \
	src/profile/unwind.c \
	src/settings/setting.c \
	src/stat/descendants.c \
	src/stat/proc_events.c \
	src/stat/stat_source.c \
	src/stat/target.c \
	src/store/decode.c \
	src/store/encode.c \
	src/store/json_split.c \
	src/store/json_values.c \
	src/store/lines.c \
	src/store/profile_codec.c \
	src/store/reader.c \
	src/store/record_file.c \
	src/store/recorder.c \
	src/store/replay.c \
	src/store/segments.c \
	src/store/sleepers.c \
	src/store/target_codec.c \
	src/store/usage_codec.c \
	src/store/waits_codec.c \
	src/store/zstd_file.c \
	src/sys/accounting.c \
	src/sys/btf_subset.c \
	src/sys/cgroup_file.c \
	src/sys/cgroup_mounts.c \
	src/sys/cgroup_usage.c \
	src/sys/cgroups.c \
	src/sys/child.c \
	src/sys/clock.c \
	src/sys/cmdlines.c \
	src/sys/code_digest.c \
	src/sys/contention.c \
	src/sys/file_reader.c \
	src/sys/file_request.c \
	src/sys/forced_exit.c \
	src/sys/helper.c \
	src/sys/kept_files.c \
	src/sys/memory_reads.c \
	src/sys/perf.c \
	src/sys/privilege.c \
	src/sys/proc.c \
	src/sys/proc_cgroup.c \
	src/sys/proc_file.c \
	src/sys/proc_machine.c \
	src/sys/proc_thread.c \
	src/sys/procinfo.c \
	src/sys/pseudofile.c \
	src/sys/self.c \
	src/sys/signals.c \
	src/sys/sleeper.c \
	src/sys/system_calls.c \
	src/sys/target_file.c \
	src/sys/target_rights.c \
	src/sys/tracefs.c \
	src/sys/usage_meter.c \
	src/sys/wait.c \
	src/tables/event_entry.c \
	src/tables/linux_tables.c \
	src/tables/perf_list.c \
	src/tables/perfmon_tables.c \
	src/tables/table_file.c \
	src/tables/vendor_tables.c \
	src/tasks/cgroup_table.c \
	src/tasks/process_table.c \
	src/tasks/refresh.c \
	src/tasks/task_entry.c \
	src/tasks/thread_list.c \
	src/tui/ask.c \
	src/tui/bar.c \
	src/tui/breakdown.c \
	src/tui/callers.c \
	src/tui/chart.c \
	src/tui/column_fit.c \
	src/tui/cpu_meters.c \
	src/tui/details.c \
	src/tui/events.c \
	src/tui/flame_graph.c \
	src/tui/header.c \
	src/tui/help.c \
	src/tui/keyboard.c \
	src/tui/keys.c \
	src/tui/machine_panel.c \
	src/tui/notices.c \
	src/tui/output.c \
	src/tui/page.c \
	src/tui/paint.c \
	src/tui/profile.c \
	src/tui/profile_keys.c \
	src/tui/profile_state.c \
	src/tui/prompt.c \
	src/tui/question.c \
	src/tui/row_charts.c \
	src/tui/row_members.c \
	src/tui/screen.c \
	src/tui/sort_menu.c \
	src/tui/source_view.c \
	src/tui/state.c \
	src/tui/task_lines.c \
	src/tui/tasks.c \
	src/tui/terminal.c \
	src/tui/timeline.c \
	src/tui/topdown_view.c \
	src/tui/tui.c \
	src/tui/wait_view.c \
	src/view/baseline.c \
	src/view/build_pairs.c \
	src/view/calls.c \
	src/view/caption.c \
	src/view/cause.c \
	src/view/cell.c \
	src/view/cell_format.c \
	src/view/column.c \
	src/view/comparison.c \
	src/view/difference.c \
	src/view/flame.c \
	src/view/function_list.c \
	src/view/function_match.c \
	src/view/like_measure.c \
	src/view/measure.c \
	src/view/order.c \
	src/view/overview.c \
	src/view/process_tally.c \
	src/view/profile_caption.c \
	src/view/short_lives.c \
	src/view/shown_order.c \
	src/view/stat_mean.c \
	src/view/stat_ratio.c \
	src/view/symbol.c \
	src/view/table.c \
	src/view/table_total.c \
	src/view/trends.c \
	src/view/wait_summary.c

builtin_sets = src/config/labels.ini src/config/events.ini src/config/sets.ini \
	src/config/topdown.ini src/config/causes.ini

generated/sets.c: $(builtin_sets) build-aux/embed
	$(AM_V_GEN)$(MKDIR_P) generated && (cd $(srcdir) && \
		$(SHELL) build-aux/embed config_builtin_text $(builtin_sets)) >$@.tmp && mv $@.tmp $@

# From clang 20 on the default is v3, whose atomic instructions Linux 5.10 refuses.
bpf_flags = -target $(BPF_TARGET) -mcpu=v2 -I$(srcdir)/include $(BPF_CFLAGS) \
	-idirafter /usr/include/$(MULTIARCH)

if HAVE_BPF
nodist_libpmtop_a_SOURCES += generated/accounting.c
endif

bpf_sources = src/sys/accounting.bpf.c src/sys/accounting_cgroups.bpf.h \
	src/sys/accounting_counters.bpf.h src/sys/accounting_waits.bpf.h

# -g makes the BTF that lets one build run on any kernel.
generated/accounting.c: $(bpf_sources) include/pmtop/sys/accounting_abi.h build-aux/embed
	$(AM_V_GEN)$(MKDIR_P) generated && \
		$(BPF_CC) $(bpf_flags) -Wall -O2 -g -fdebug-prefix-map=$(abs_builddir)=. \
			-c $(srcdir)/src/sys/accounting.bpf.c -o generated/accounting.bpf.o && \
		$(SHELL) $(srcdir)/build-aux/embed accounting_object generated/accounting.bpf.o >$@.tmp && \
		mv $@.tmp $@

bashdir = $(datadir)/bash-completion/completions
dist_bash_DATA = build-aux/pmtop.bash
dist_zsh_DATA = build-aux/_pmtop
nodist_systemdunit_DATA = generated/pmtop.service

generated/pmtop.service: build-aux/pmtop.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) generated && \
		sed 's|[@]bindir@|$(bindir)|' $(srcdir)/build-aux/pmtop.service.in >$@

dist_man_MANS = doc/pmtop.1 doc/pmtop.conf.5
dist_doc_DATA = README.md doc/screen.svg $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/doc/*.md))

CLEANFILES = generated/sets.c generated/accounting.c generated/accounting.bpf.o generated/pmtop.service
EXTRA_DIST = LICENSE bootstrap include $(builtin_sets) $(bpf_sources) build-aux/debian \
	build-aux/embed build-aux/lint build-aux/make-deb build-aux/pmtop.service.in

lint: config.h $(BUILT_SOURCES)
	BPF_FLAGS='$(bpf_flags)' $(SHELL) $(srcdir)/build-aux/lint $(srcdir) $(AM_CPPFLAGS)

deb: dist
	$(SHELL) $(srcdir)/build-aux/make-deb $(distdir).tar.gz $(VERSION)

.PHONY: lint deb

include tests/tests.am
