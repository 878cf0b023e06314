/* The rules that turn a row's figures into one sentence. pmtop.conf(5) gives their format. */
#ifndef PMTOP_MODEL_CAUSE_RULES_H
#define PMTOP_MODEL_CAUSE_RULES_H

#include <stddef.h>

#define CAUSE_NAME_MAX 64

/* NAME > LIMIT or NAME < LIMIT. */
struct cause_condition {
	char name[CAUSE_NAME_MAX];
	int direction;			 /* 1 above, -1 below */
	char limit_name[CAUSE_NAME_MAX]; /* "" if the limit is a number */
	double limit;
};

struct cause_rule {
	char *name;
	char *text; /* its braces and brackets are in pairs. "" turns the rule off */
	struct cause_condition *conditions;
	size_t condition_count;
};

struct cause_rules {
	struct cause_rule *items; /* the first that holds is used */
	size_t count;
};

/*
 * Takes over the rule's memory. It replaces the one of the same name, or else goes in at *place,
 * which is then advanced.
 */
void cause_rules_put(struct cause_rules *rules, struct cause_rule rule, size_t *place);

void cause_rule_free(struct cause_rule *rule);
void cause_rules_free(struct cause_rules *rules);

#endif
