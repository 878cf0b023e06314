AM_CPPFLAGS = -include config.h -I$(srcdir)/include -I$(srcdir)/src -DSYSCONFDIR='"$(sysconfdir)"' \
	-DNCURSES_WIDECHAR=1 $(CURSES_CFLAGS) $(PROC_CFLAGS) $(CAP_CFLAGS) $(JANSSON_CFLAGS) \
	$(ZLIB_CFLAGS) $(ZSTD_CFLAGS) $(DW_CFLAGS) $(BPF_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARN_CFLAGS)
ARFLAGS = cr
# musl gives a thread only 128 KiB of stack, unless the program asks for more.
AM_LDFLAGS = -Wl,-z,stack-size=2097152
libraries = $(CURSES_LIBS) $(PROC_LIBS) $(CAP_LIBS) $(JANSSON_LIBS) \
	$(ZLIB_LIBS) $(ZSTD_LIBS) $(DW_LIBS) $(IBERTY_LIBS) $(BPF_LIBS) -lm

bin_PROGRAMS = pmtop
pmtop_SOURCES = src/commands/main.c
pmtop_LDADD = libpmtop.a $(libraries)

noinst_LIBRARIES = libpmtop.a
nodist_libpmtop_a_SOURCES = generated/sets.c
libpmtop_a_SOURCES = \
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
	src/commands/commands.c \
	src/commands/compare.c \
	src/commands/config/cause_section.c \
	src/commands/config/config.c \
	src/commands/config/ini.c \
	src/commands/config/save.c \
	src/commands/config/set_section.c \
	src/commands/config/setwrite.c \
	src/commands/config/userconfig.c \
	src/commands/diff.c \
	src/commands/doctor.c \
	src/commands/explain.c \
	src/commands/flags/flags.c \
	src/commands/flags/named_tasks.c \
	src/commands/flags/options.c \
	src/commands/flags/perf_flags.c \
	src/commands/flags/replay_setup.c \
	src/commands/flags/set_setup.c \
	src/commands/flags/setup.c \
	src/commands/flags/stat_options.c \
	src/commands/flags/stat_setup.c \
	src/commands/flags/unused_flags.c \
	src/commands/gate.c \
	src/commands/interactive/event_prober.c \
	src/commands/interactive/interactive.c \
	src/commands/interactive/screen_backend.c \
	src/commands/interactive/screen_replay.c \
	src/commands/interactive/side_engines.c \
	src/commands/list.c \
	src/commands/print.c \
	src/commands/replay.c \
	src/commands/report.c \
	src/commands/run.c \
	src/commands/run_orders.c \
	src/commands/stat.c \
	src/commands/watch.c \
	src/commands/why.c \
	src/commands/why_set.c \
	src/engine/aggregate_totals.c \
	src/engine/background.c \
	src/engine/engine.c \
	src/engine/orders.c \
	src/engine/overview_job.c \
	src/engine/range_job.c \
	src/engine/totals.c \
	src/engine/worker.c \
	src/events/automatic.c \
	src/events/catalog.c \
	src/events/eventlist.c \
	src/events/eventset.c \
	src/events/formula.c \
	src/events/formula_syntax.c \
	src/events/generic.c \
	src/events/layout.c \
	src/events/pmu/builtin.c \
	src/events/pmu/cpu.c \
	src/events/pmu/cpu_list.c \
	src/events/pmu/diagnose.c \
	src/events/pmu/encode.c \
	src/events/pmu/event_check.c \
	src/events/pmu/group.c \
	src/events/pmu/grouping.c \
	src/events/pmu/inventory.c \
	src/events/pmu/machine_facts.c \
	src/events/pmu/metric_library.c \
	src/events/pmu/plan.c \
	src/events/pmu/probe.c \
	src/events/pmu/sysfs.c \
	src/events/pmu/tables.c \
	src/events/pmu/terms.c \
	src/events/pmu/topdown.c \
	src/events/pmu/topdown_nodes.c \
	src/events/pmu/tracepoint.c \
	src/events/pmu/trial.c \
	src/events/pmu/uprobe.c \
	src/events/pmu/vendor.c \
	src/events/pmu/vendor_metric.c \
	src/events/setlist.c \
	src/events/status.c \
	src/events/topdown_tree.c \
	src/events/vendor/event_entry.c \
	src/events/vendor/linux_tables.c \
	src/events/vendor/perf_list.c \
	src/events/vendor/perfmon_tables.c \
	src/events/vendor/table_file.c \
	src/events/vendor/vendor_tables.c \
	src/linux/bpf/accounting.c \
	src/linux/bpf/btf_subset.c \
	src/linux/bpf/call_counter.c \
	src/linux/bpf/cgroups.c \
	src/linux/bpf/program.c \
	src/linux/bpf/thread_states.c \
	src/linux/bpf/wakeups.c \
	src/linux/cgroup_file.c \
	src/linux/cgroup_mounts.c \
	src/linux/cgroup_usage.c \
	src/linux/child.c \
	src/linux/clock.c \
	src/linux/code_digest.c \
	src/linux/contention.c \
	src/linux/descriptor_calls.c \
	src/linux/file_locks.c \
	src/linux/file_reader.c \
	src/linux/file_request.c \
	src/linux/forced_exit.c \
	src/linux/helper.c \
	src/linux/kept_files.c \
	src/linux/kernel_stack.c \
	src/linux/memory_reads.c \
	src/linux/perf.c \
	src/linux/privilege.c \
	src/linux/proc.c \
	src/linux/proc_calls.c \
	src/linux/proc_cgroup.c \
	src/linux/proc_fd.c \
	src/linux/proc_file.c \
	src/linux/proc_machine.c \
	src/linux/proc_net.c \
	src/linux/proc_placement.c \
	src/linux/proc_relations.c \
	src/linux/proc_thread.c \
	src/linux/procinfo.c \
	src/linux/pseudofile.c \
	src/linux/self.c \
	src/linux/signals.c \
	src/linux/sleeper.c \
	src/linux/socket_diag.c \
	src/linux/sockets.c \
	src/linux/system_calls.c \
	src/linux/target_file.c \
	src/linux/target_rights.c \
	src/linux/tracefs.c \
	src/linux/usage_meter.c \
	src/linux/wait.c \
	src/model/aggregate.c \
	src/model/call_list.c \
	src/model/call_stack.c \
	src/model/cause_rules.c \
	src/model/cgroup_row.c \
	src/model/debug_fetches.c \
	src/model/field.c \
	src/model/frame.c \
	src/model/frame_queue.c \
	src/model/history.c \
	src/model/listing.c \
	src/model/listing_loops.c \
	src/model/packed_row.c \
	src/model/profile.c \
	src/model/profile_lines.c \
	src/model/profile_sum.c \
	src/model/reading.c \
	src/model/recorded_target.c \
	src/model/row.c \
	src/model/row_detail.c \
	src/model/row_sum.c \
	src/model/selection.c \
	src/model/setting.c \
	src/model/settings.c \
	src/model/source_text.c \
	src/model/stack_frame.c \
	src/model/stack_pruning.c \
	src/model/stack_report.c \
	src/model/stack_table.c \
	src/model/symbol_stem.c \
	src/model/task.c \
	src/model/total.c \
	src/model/unread_files.c \
	src/model/wait_reason.c \
	src/model/waits.c \
	src/model/why.c \
	src/output/assembly.c \
	src/output/comparison_report.c \
	src/output/csv.c \
	src/output/destination.c \
	src/output/details.c \
	src/output/difference_report.c \
	src/output/folded.c \
	src/output/json.c \
	src/output/json_profile.c \
	src/output/json_write.c \
	src/output/output.c \
	src/output/pprof.c \
	src/output/prometheus.c \
	src/output/protobuf.c \
	src/output/stat_report.c \
	src/output/text_profile.c \
	src/output/text_table.c \
	src/output/text_write.c \
	src/output/why_report.c \
	src/output/writer.c \
	src/sources/accounts/accounts.c \
	src/sources/accounts/async_io.c \
	src/sources/accounts/call_accounts.c \
	src/sources/accounts/call_sampler.c \
	src/sources/accounts/call_watch.c \
	src/sources/accounts/file_positions.c \
	src/sources/accounts/futex_wait.c \
	src/sources/accounts/libc_locks.c \
	src/sources/accounts/quotas.c \
	src/sources/accounts/row_account.c \
	src/sources/accounts/row_threads.c \
	src/sources/accounts/running_threads.c \
	src/sources/accounts/sleep_poller.c \
	src/sources/accounts/sleep_samples.c \
	src/sources/accounts/sleep_site.c \
	src/sources/accounts/task_account.c \
	src/sources/accounts/thread_account.c \
	src/sources/counters/deltas.c \
	src/sources/counters/open_threads.c \
	src/sources/counters/perf_counters.c \
	src/sources/counters/reconcile.c \
	src/sources/counters/replan.c \
	src/sources/counters/tree_account.c \
	src/sources/counters/uncore.c \
	src/sources/file_formats.c \
	src/sources/fixed/descendants.c \
	src/sources/fixed/one_task.c \
	src/sources/fixed/proc_events.c \
	src/sources/fixed/stat_source.c \
	src/sources/fixed/stat_target.c \
	src/sources/percpu/bpf_rows.c \
	src/sources/percpu/bpf_waits.c \
	src/sources/percpu/cpu_counters.c \
	src/sources/percpu/percpu.c \
	src/sources/percpu/spacers.c \
	src/sources/pertask/descriptor_budget.c \
	src/sources/pertask/pertask.c \
	src/sources/pertask/proc_counters.c \
	src/sources/pertask/read_tasks.c \
	src/sources/pertask/task_counters.c \
	src/sources/pertask/tree.c \
	src/sources/recording/decode_frame.c \
	src/sources/recording/decode_profile.c \
	src/sources/recording/detail_codec.c \
	src/sources/recording/encode_frame.c \
	src/sources/recording/encode_profile.c \
	src/sources/recording/head_codec.c \
	src/sources/recording/json_split.c \
	src/sources/recording/key_table.c \
	src/sources/recording/lines.c \
	src/sources/recording/listing_codec.c \
	src/sources/recording/profile_keys.c \
	src/sources/recording/reader.c \
	src/sources/recording/record_file.c \
	src/sources/recording/recorder.c \
	src/sources/recording/row_codec.c \
	src/sources/recording/segments.c \
	src/sources/recording/set_codec.c \
	src/sources/recording/sleepers.c \
	src/sources/recording/target_codec.c \
	src/sources/recording/upgrade.c \
	src/sources/recording/usage_codec.c \
	src/sources/recording/zstd_file.c \
	src/sources/sampler/assembly.c \
	src/sources/sampler/attachment.c \
	src/sources/sampler/clock_sampler.c \
	src/sources/sampler/code_cache.c \
	src/sources/sampler/cpu_account.c \
	src/sources/sampler/cpu_clocks.c \
	src/sources/sampler/cpu_rings.c \
	src/sources/sampler/debug_fetch.c \
	src/sources/sampler/hot_paths.c \
	src/sources/sampler/kernel_code.c \
	src/sources/sampler/line_lookup.c \
	src/sources/sampler/line_reader.c \
	src/sources/sampler/mappings.c \
	src/sources/sampler/missed_waits.c \
	src/sources/sampler/off_cpu.c \
	src/sources/sampler/perf_record.c \
	src/sources/sampler/processes.c \
	src/sources/sampler/profile_builder.c \
	src/sources/sampler/profile_source.c \
	src/sources/sampler/profile_target.c \
	src/sources/sampler/ring_reader.c \
	src/sources/sampler/sampled_objects.c \
	src/sources/sampler/sampling_events.c \
	src/sources/sampler/sampling_periods.c \
	src/sources/sampler/sampling_plan.c \
	src/sources/sampler/sleeping_stacks.c \
	src/sources/sampler/source_files.c \
	src/sources/sampler/stack_namer.c \
	src/sources/sampler/task_events.c \
	src/sources/sampler/task_stacks.c \
	src/sources/sampler/thread_names.c \
	src/sources/tasks/cgroup_table.c \
	src/sources/tasks/process_table.c \
	src/sources/tasks/refresh.c \
	src/sources/tasks/task_entry.c \
	src/sources/tasks/thread_list.c \
	src/sources/why/busy_threads.c \
	src/sources/why/chain.c \
	src/sources/why/chain_link.c \
	src/sources/why/choose.c \
	src/sources/why/descriptors.c \
	src/sources/why/descriptors/awaited_files.c \
	src/sources/why/descriptors/file_owners.c \
	src/sources/why/descriptors/inet_peers.c \
	src/sources/why/descriptors/likely_owners.c \
	src/sources/why/descriptors/lock_holders.c \
	src/sources/why/descriptors/needs.c \
	src/sources/why/descriptors/networks.c \
	src/sources/why/descriptors/other_ends.c \
	src/sources/why/descriptors/owed_answers.c \
	src/sources/why/descriptors/search_budget.c \
	src/sources/why/descriptors/socket_peers.c \
	src/sources/why/descriptors/socket_table.c \
	src/sources/why/descriptors/tcp_requests.c \
	src/sources/why/descriptors/upstreams.c \
	src/sources/why/descriptors/wait_sets.c \
	src/sources/why/examples.c \
	src/sources/why/explain.c \
	src/sources/why/findings.c \
	src/sources/why/java.c \
	src/sources/why/run_queue.c \
	src/sources/why/runnable.c \
	src/sources/why/running_counts.c \
	src/sources/why/sample.c \
	src/sources/why/tally.c \
	src/sources/why/time_parts.c \
	src/sources/why/turn.c \
	src/sources/why/wait_key.c \
	src/sources/why/waker_tally.c \
	src/sources/why/wakers.c \
	src/sources/why/watched.c \
	src/sources/why/way_in.c \
	src/sources/why/why_source.c \
	src/symbols/arm64_syntax.c \
	src/symbols/att_syntax.c \
	src/symbols/cfi.c \
	src/symbols/code_flow.c \
	src/symbols/debug_file.c \
	src/symbols/debuginfod_cache.c \
	src/symbols/debuginfod_client.c \
	src/symbols/demangle.c \
	src/symbols/disassembler.c \
	src/symbols/download.c \
	src/symbols/dwarf/abbreviations.c \
	src/symbols/dwarf/context.c \
	src/symbols/dwarf/cursor.c \
	src/symbols/dwarf/die.c \
	src/symbols/dwarf/file.c \
	src/symbols/dwarf/functions.c \
	src/symbols/dwarf/line_files.c \
	src/symbols/dwarf/line_table.c \
	src/symbols/dwarf/names.c \
	src/symbols/dwarf/package.c \
	src/symbols/dwarf/ranges.c \
	src/symbols/dwarf/spans.c \
	src/symbols/dwarf/split.c \
	src/symbols/dwarf/units.c \
	src/symbols/dwarf/value.c \
	src/symbols/elf.c \
	src/symbols/elf_copy.c \
	src/symbols/elf_file.c \
	src/symbols/elf_headers.c \
	src/symbols/elf_parts.c \
	src/symbols/elf_section.c \
	src/symbols/fde_index.c \
	src/symbols/frame_records.c \
	src/symbols/frame_search.c \
	src/symbols/instruction_arm64.c \
	src/symbols/instruction_x86.c \
	src/symbols/job_thread.c \
	src/symbols/mapped_file.c \
	src/symbols/object.c \
	src/symbols/object_listing.c \
	src/symbols/object_sites.c \
	src/symbols/object_table.c \
	src/symbols/plt.c \
	src/symbols/refusals.c \
	src/symbols/runtimes/go_frames.c \
	src/symbols/runtimes/go_module.c \
	src/symbols/runtimes/go_program.c \
	src/symbols/runtimes/go_rules.c \
	src/symbols/runtimes/go_table.c \
	src/symbols/runtimes/jit_map.c \
	src/symbols/runtimes/jit_ranges.c \
	src/symbols/runtimes/unnamed_code.c \
	src/symbols/source_frames.c \
	src/symbols/source_lines.c \
	src/symbols/symtab.c \
	src/symbols/unwind.c \
	src/tui/ask.c \
	src/tui/keyboard.c \
	src/tui/keys.c \
	src/tui/question.c \
	src/tui/screen.c \
	src/tui/screens/assembly_view.c \
	src/tui/screens/callers.c \
	src/tui/screens/command_output.c \
	src/tui/screens/details.c \
	src/tui/screens/event_search.c \
	src/tui/screens/fetch_question.c \
	src/tui/screens/flame_graph.c \
	src/tui/screens/functions.c \
	src/tui/screens/help.c \
	src/tui/screens/live_answer.c \
	src/tui/screens/profile_export.c \
	src/tui/screens/profile_state.c \
	src/tui/screens/sort_menu.c \
	src/tui/screens/source_view.c \
	src/tui/screens/syscall_view.c \
	src/tui/screens/tasks.c \
	src/tui/screens/topdown_view.c \
	src/tui/screens/wait_view.c \
	src/tui/state.c \
	src/tui/subject.c \
	src/tui/terminal.c \
	src/tui/tui.c \
	src/tui/widgets/answer_list.c \
	src/tui/widgets/bar.c \
	src/tui/widgets/breakdown.c \
	src/tui/widgets/call_table.c \
	src/tui/widgets/chart.c \
	src/tui/widgets/column_fit.c \
	src/tui/widgets/header.c \
	src/tui/widgets/list.c \
	src/tui/widgets/machine_panel.c \
	src/tui/widgets/page.c \
	src/tui/widgets/paint.c \
	src/tui/widgets/prompt.c \
	src/tui/widgets/row_charts.c \
	src/tui/widgets/row_figures.c \
	src/tui/widgets/task_lines.c \
	src/tui/widgets/timeline.c \
	src/view/compare/baseline.c \
	src/view/compare/build_pairs.c \
	src/view/compare/comparison.c \
	src/view/compare/difference.c \
	src/view/compare/function_match.c \
	src/view/compare/like_measure.c \
	src/view/compare/measure.c \
	src/view/compare/short_lives.c \
	src/view/compare/stat_mean.c \
	src/view/compare/stat_ratio.c \
	src/view/profile/annotation.c \
	src/view/profile/calls.c \
	src/view/profile/flame.c \
	src/view/profile/function_list.c \
	src/view/profile/inlined.c \
	src/view/profile/line_list.c \
	src/view/profile/profile_caption.c \
	src/view/profile/symbol.c \
	src/view/table/call_lines.c \
	src/view/table/caption.c \
	src/view/table/cell.c \
	src/view/table/cell_format.c \
	src/view/table/column.c \
	src/view/table/order.c \
	src/view/table/overview.c \
	src/view/table/process_tally.c \
	src/view/table/shown_order.c \
	src/view/table/table.c \
	src/view/table/table_total.c \
	src/view/table/trends.c \
	src/view/table/wait_summary.c \
	src/view/why/answer.c \
	src/view/why/cause.c \
	src/view/why/gaps.c \
	src/view/why/step_metrics.c \
	src/view/why/step_stack.c \
	src/view/why/step_text.c

builtin_sets = src/events/labels.ini src/events/events.ini src/events/sets.ini \
	src/events/topdown.ini src/events/causes.ini

generated/sets.c: $(builtin_sets) build-aux/embed
	$(AM_V_GEN)$(MKDIR_P) generated && (cd $(srcdir) && \
		$(SHELL) build-aux/embed config_builtin_text $(builtin_sets)) >$@.tmp && mv $@.tmp $@

# From clang 20 on the default is v3, whose atomic instructions Linux 5.10 refuses.
bpf_flags = -target $(BPF_TARGET) -mcpu=v2 -I$(srcdir)/include -I$(srcdir)/src $(BPF_CFLAGS) \
	-idirafter /usr/include/$(MULTIARCH)

bpf_programs = generated/accounting_object.c \
	generated/calls_object.c \
	generated/thread_states_object.c \
	generated/wakeups_object.c

if HAVE_BPF
nodist_libpmtop_a_SOURCES += $(bpf_programs)
endif

bpf_sources = $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/src/linux/bpf/*.bpf.c))
bpf_headers = $(wildcard $(srcdir)/src/linux/bpf/*.bpf.h $(srcdir)/include/pmtop/linux/bpf/*_abi.h \
	$(srcdir)/src/linux/bpf/*_abi.h)

# -g makes the BTF that lets one build run on any kernel.
generated/%_object.c: src/linux/bpf/%.bpf.c $(bpf_headers) build-aux/embed
	$(AM_V_GEN)$(MKDIR_P) generated && \
		$(BPF_CC) $(bpf_flags) -Wall -O2 -g -fdebug-prefix-map=$(abs_builddir)=. \
			-c $< -o generated/$*.bpf.o && \
		$(SHELL) $(srcdir)/build-aux/embed $*_object generated/$*.bpf.o >$@.tmp && mv $@.tmp $@

bashdir = $(datadir)/bash-completion/completions
dist_bash_DATA = build-aux/pmtop.bash
dist_zsh_DATA = build-aux/_pmtop
nodist_systemdunit_DATA = generated/pmtop.service

generated/pmtop.service: build-aux/pmtop.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) generated && \
		sed 's|[@]bindir@|$(bindir)|' $(srcdir)/build-aux/pmtop.service.in >$@

dist_man_MANS = doc/pmtop.1 doc/pmtop-compare.1 doc/pmtop-stat.1 doc/pmtop-why.1 \
	doc/pmtop.conf.5 doc/pmtop-events.7
dist_doc_DATA = README.md doc/screen.svg $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/doc/*.md))

CLEANFILES = generated/sets.c $(bpf_programs) generated/*.bpf.o generated/pmtop.service
private_headers = $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/src/*/*.h $(srcdir)/src/*/*/*.h \
	$(srcdir)/src/*/*/*/*.h))
EXTRA_DIST = LICENSE bootstrap include $(private_headers) $(bpf_sources) $(builtin_sets) \
	build-aux/debian \
	build-aux/embed build-aux/lint build-aux/make-deb build-aux/pmtop.service.in

lint: config.h $(BUILT_SOURCES)
	BPF_FLAGS='$(bpf_flags)' $(SHELL) $(srcdir)/build-aux/lint $(srcdir) $(AM_CPPFLAGS)

deb: dist
	$(SHELL) $(srcdir)/build-aux/make-deb $(distdir).tar.gz $(VERSION)

.PHONY: lint deb

include tests/tests.am
