#include "pmtop/model/cause_rules.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"

void cause_rules_put(struct cause_rules *rules, struct cause_rule rule, size_t *place)
{
	for (struct cause_rule *old = rules->items; old < rules->items + rules->count; old++) {
		if (strcasecmp(old->name, rule.name) == 0) {
			cause_rule_free(old);
			*old = rule;
			return;
		}
	}
	APPEND(rules->items, rules->count, rule);
	memmove(&rules->items[*place + 1], &rules->items[*place],
		(rules->count - 1 - *place) * sizeof(rule));
	rules->items[(*place)++] = rule;
}

void cause_rule_free(struct cause_rule *rule)
{
	free(rule->name);
	free(rule->text);
	free(rule->conditions);
}

void cause_rules_free(struct cause_rules *rules)
{
	for (size_t i = 0; i < rules->count; i++)
		cause_rule_free(&rules->items[i]);
	free(rules->items);
	*rules = (struct cause_rules){ 0 };
}
