#include "sources/recording/profile_keys.h"

const struct key profile_figure_keys[] = {
	KEY("lead", AS_COUNT, profile, lead),
	KEY("rings", AS_COUNT, profile, rings),
	KEY("backoffs", AS_COUNT, profile, backoffs),
	KEY("raced", AS_FLAG, profile, raced),
	KEY("ended", AS_FLAG, profile, ended),
	KEY("off_cpu", AS_FLAG, profile, detail.off_cpu),
	KEY("lines", AS_FLAG, profile, detail.lines),
	KEY("no_inline", AS_FLAG, profile, detail.no_inline),
	KEY("by_thread", AS_FLAG, profile, detail.by_thread),
	KEY("lacks_inlined", AS_FLAG, profile, lacks_inlined),
	KEY("cpu_ns", AS_COUNT, profile, cpu_ns),
	KEY("target_ns", AS_COUNT, profile, target_ns),
	KEY("sampled_ns", AS_COUNT, profile, sampled_ns),
	KEY("children_ns", AS_COUNT, profile, children_ns),
	KEY("lost", AS_COUNT, profile, lost),
	KEY("throttled", AS_COUNT, profile, throttled),
	KEY("frequency", AS_COUNT, profile, rate.frequency),
	KEY("period", AS_COUNT, profile, rate.period),
	{ 0 },
};

const char *const unnamed_reasons[UNNAMED_COUNT] = {
	[UNNAMED_UNMAPPED] = "unmapped",   [UNNAMED_UNOPENED] = "unopened",
	[UNNAMED_NO_SYMBOL] = "no symbol", [UNNAMED_NOT_IN_JIT_MAP] = "not in JIT map",
	[UNNAMED_GUEST] = "guest",
};
