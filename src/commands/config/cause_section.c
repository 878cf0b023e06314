#include "commands/config/cause_section.h"

#include <ctype.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/number.h"
#include "pmtop/base/text.h"

#define CONDITIONS_MAX 16

static bool is_name(const char *text, size_t length)
{
	return length && length < CAUSE_NAME_MAX && isalpha((unsigned char)*text) &&
	       strcspn(text, " <>={}[]") >= length;
}

static bool parse_condition(char *text, struct cause_condition *condition)
{
	char *sign = text + strcspn(text, "<>");

	if (!*sign)
		return false;
	condition->direction = *sign == '>' ? 1 : -1;
	*sign = '\0';

	char *name = text_trim(text), *limit = text_trim(sign + 1);

	text_copy(condition->name, sizeof(condition->name), name);
	if (is_name(limit, strlen(limit)))
		text_copy(condition->limit_name, sizeof(condition->limit_name), limit);
	else if (text_ends(limit, "%"))
		limit[strlen(limit) - 1] = '\0';
	return is_name(name, strlen(name)) &&
	       (*condition->limit_name || number_parse_real(text_trim(limit), &condition->limit));
}

static bool key_when(struct cause_rule *rule, const char *value, struct error *error)
{
	AUTO_FREE char *copy = xstrdup(value);
	char *rest = copy;
	bool valid = true;

	while (valid && rest && rule->condition_count <= CONDITIONS_MAX) {
		struct cause_condition condition = { 0 };

		valid = parse_condition(strsep(&rest, ","), &condition);
		APPEND(rule->conditions, rule->condition_count, condition);
	}
	if (rule->condition_count > CONDITIONS_MAX)
		return error_usage(error, "a cause has at most %d conditions; remove some",
				   CONDITIONS_MAX);
	return valid ||
	       error_usage(error,
			   "'%.100s' is no list of conditions; write, say, queued > 20, ipc < 0.5",
			   value);
}

static bool key_say(struct cause_rule *rule, const char *value, struct error *error)
{
	bool optional = false, valid = true;

	for (const char *at = value; valid && *at; at++) {
		size_t length = *at == '{' ? strcspn(at + 1, "}") : 0;

		if (*at == '{') {
			valid = at[length + 1] && is_name(at + 1, length);
			at += valid ? length + 1 : 0;
		} else if (*at == '[' || *at == ']') {
			valid = optional == (*at == ']');
			optional = !optional;
		} else {
			valid = *at != '}';
		}
	}
	xreplace(&rule->text, value);
	return (valid && !optional) || error_usage(error,
						   "'%.100s' has a stray brace or bracket; write, "
						   "say, Queued {queued}%%[, behind {neighbour}]",
						   value);
}

bool cause_section_apply(struct cause_rule *rule, const struct ini_entry *entry,
			 struct error *error)
{
	if (!*entry->name && text_equal(entry->key, "when"))
		return key_when(rule, entry->value, error);
	if (!*entry->name && text_equal(entry->key, "say"))
		return key_say(rule, entry->value, error);
	return error_usage(error,
			   "a cause has no key '%s%s%s'; its keys are when, say, cpu, needs, smt",
			   entry->key, *entry->name ? " " : "", entry->name);
}
