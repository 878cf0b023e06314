#include "pmtop/events/pmu/topdown_nodes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/tables.h"

#define DEPTH_MAX 8

static const struct {
	const char *metric, *title;
	const char *vendor_name; /* without its tma_; NULL at level 1 */
} built_in[] = {
	{ "frontend_bound_percent", "Front end bound", NULL },
	{ "fetch_latency_percent", "Fetch latency", "fetch_latency" },
	{ "fetch_bandwidth_percent", "Fetch bandwidth", "fetch_bandwidth" },
	{ "bad_speculation_percent", "Bad speculation", NULL },
	{ "mispredicts_percent", "Mispredicts", "branch_mispredicts" },
	{ "machine_clears_percent", "Machine clears", "machine_clears" },
	{ "backend_bound_percent", "Back end bound", NULL },
	{ "memory_bound_percent", "Memory bound", "memory_bound" },
	{ "core_bound_percent", "Core bound", "core_bound" },
	{ "retiring_percent", "Retiring", NULL },
	{ "light_operations_percent", "Light operations", "light_operations" },
	{ "heavy_operations_percent", "Heavy operations", "heavy_operations" },
	{ "smt_contention_percent", "SMT contention", NULL },
};

struct builder {
	struct topdown_tree tree;
	const struct vendor_tables *tables; /* may be NULL */
	bool *placed;			    /* by metric of the tables */
};

static const char *without_prefix(const char *name)
{
	return name + (strncasecmp(name, "tma_", strlen("tma_")) == 0 ? strlen("tma_") : 0);
}

/* Turns tma_dram_bound into "DRAM bound". */
static char *title_of(const char *name)
{
	static const char acronyms[] =
		"dram,dsb,mite,lsd,itlb,dtlb,stlb,fp,alu,ms,lcp,amx,pmm,cisc,fb,sq";
	char *title = text_lower(xstrdup(without_prefix(name)));

	for (char *word = title; *word;) {
		size_t length = strcspn(word, "_");
		AUTO_FREE char *alone = xstrndup(word, length);

		for (size_t i = 0; i < length; i++)
			if (text_lists(acronyms, alone) || word + i == title ||
			    (!i && isdigit((unsigned char)word[1])))
				word[i] = (char)toupper((unsigned char)word[i]);
		word += length;
		if (*word)
			*word++ = ' ';
	}
	return title;
}

/* Intel's descriptions open with the same few phrases, which would fill most of a line. */
static char *help_of(const char *help)
{
	static const char *const openings[] = { "This metric ", "This category ", "roughly ",
						"represents ",	"estimates ",	  "the " };

	help = help ? help : "";
	for (size_t i = 0; i < ARRAY_SIZE(openings); i++)
		help += text_starts(help, openings[i]) ? strlen(openings[i]) : 0;
	return xasprintf("%c%s", toupper((unsigned char)*help), help + (*help != '\0'));
}

static void add_children(struct builder *self, const char *parent, size_t depth)
{
	for (size_t i = 0; self->tables && depth < DEPTH_MAX && i < self->tables->metric_count;
	     i++) {
		const struct vendor_metric *metric = &self->tables->metrics[i];
		size_t index = self->tree.count, known = 0;

		if (self->placed[i] || !metric->parent ||
		    strcasecmp(without_prefix(metric->parent), parent) != 0 ||
		    text_equal(metric->pmu, "cpu_atom"))
			continue;
		self->placed[i] = true;
		if (metric->sample)
			vendor_tables_find_event(self->tables, metric->sample, &known);
		APPEND(self->tree.nodes, self->tree.count,
		       (struct topdown_node){ .metric = xstrdup(metric->name),
					      .title = title_of(metric->name),
					      .help = help_of(metric->help),
					      .sample = known ? xstrdup(metric->sample) : NULL,
					      .sample_name = known ? xstrdup(metric->sample) : NULL,
					      .depth = depth });
		add_children(self, without_prefix(metric->name), depth + 1);
		self->tree.nodes[index].end = self->tree.count;
	}
}

static void add_built_in(struct builder *self, const struct eventset *set,
			 const struct metric *metric, size_t which)
{
	int event = metric->sample ? eventset_find_event(set, metric->sample) : -1;
	size_t index = self->tree.count;

	APPEND(self->tree.nodes, self->tree.count,
	       (struct topdown_node){
		       .metric = xstrdup(metric->name),
		       .title = xstrdup(built_in[which].title),
		       .help = help_of(appearance_help(&metric->look)),
		       .sample = xstrdup(event < 0 ? metric->sample : set->events[event].spec),
		       .sample_name = xstrdup(metric->sample),
		       .depth = built_in[which].vendor_name != NULL });
	if (built_in[which].vendor_name)
		add_children(self, built_in[which].vendor_name, 2);
	self->tree.nodes[index].end = self->tree.count;
}

struct topdown_tree topdown_nodes_find(const struct setlist *sets)
{
	const struct eventset *first = setlist_choose(sets, "topdown"),
			      *second = setlist_choose(sets, "topdown2");
	bool has_second = eventset_find_metric(second, built_in[0].metric) >= 0;
	const struct eventset *set = has_second ? second : first;
	struct error error = { 0 };
	struct builder self = { .tables = has_second ? tables_get(&error) : NULL };
	size_t root = 0;

	self.placed = xcalloc(self.tables ? self.tables->metric_count : 0, sizeof(*self.placed));
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++) {
		int index = eventset_find_metric(set, built_in[i].metric);

		if (index < 0)
			continue;
		root = built_in[i].vendor_name ? root : self.tree.count;
		add_built_in(&self, set, &set->metrics[index], i);
		self.tree.nodes[root].end = self.tree.count;
	}
	free(self.placed);
	if (error.kind)
		self.tree.note =
			xasprintf("Deeper levels need the vendor's tables, but %s", error.text);
	else if (!has_second)
		self.tree.note = xstrdup(self.tree.count ? second->note : first->note);
	return self.tree;
}
