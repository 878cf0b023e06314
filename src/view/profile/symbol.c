#include "pmtop/view/profile/symbol.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/model/offset_name.h"

#define ANONYMOUS "(anonymous namespace)::"

const char *symbol_object_name(const char *object)
{
	return strrchr(object, '/') ? strrchr(object, '/') + 1 : object;
}

bool symbol_object_is_library(const char *object)
{
	const char *name = symbol_object_name(object);

	return text_ends(name, ".so") || strstr(name, ".so.") || strstr(name, ".so ");
}

static bool is_in_standard_namespace(const char *name)
{
	static const char *const starts[] = { "std::",	     "core::", "alloc::",
					      "hashbrown::", "__",     "_mm" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (text_starts(name, starts[i]))
			return true;
	return false;
}

/* Rust's <Type as Trait>::method goes by its type, or by its trait if the type has no path. */
bool symbol_is_standard(const char *symbol)
{
	const char *trait = *symbol == '<' ? strstr(symbol, " as ") : NULL;

	if (trait && !memchr(symbol, ':', (size_t)(trait - symbol)))
		return is_in_standard_namespace(trait + strlen(" as "));
	symbol += strspn(symbol, "<&");
	return is_in_standard_namespace(symbol +
					(text_starts(symbol, "mut ") ? strlen("mut ") : 0));
}

const char *symbol_label(const struct profile_name *name, char out[SYMBOL_TEXT])
{
	if (!*name->object || !text_equal(name->symbol, SYMBOL_UNKNOWN))
		return name->symbol;
	snprintf(out, SYMBOL_TEXT, *name->object == '[' ? "%s" : "[%s]",
		 symbol_object_name(name->object));
	return out;
}

/* The end of the brackets that open at `at`, or NULL. */
static const char *closing_bracket(const char *at, char close)
{
	char open = *at;

	for (int depth = 0; *at; at++) {
		depth += (*at == open) - (*at == close && at[-1] != '-');
		if (!depth)
			return at;
	}
	return NULL;
}

/*
 * vector<int>::size becomes vector<>::size, and Rust's <Vec<T> as Drop>::drop becomes Vec<>::drop.
 */
static void drop_arguments(const char *at, char *out)
{
	const char *end = *at == '<' ? closing_bracket(at, '>') : NULL,
		   *trait = end ? strstr(at, " as ") : NULL;
	size_t length = 0;

	at += end != NULL;
	while (*at && length + 3 < SYMBOL_TEXT) {
		out[length] = '\0';

		const char *closed = text_ends(out, "operator") || text_ends(out, "operator<")
					     ? NULL
				     : *at == '<' ? closing_bracket(at, '>')
				     : *at == '(' ? closing_bracket(at, ')')
						  : NULL;

		if (text_starts(at, ANONYMOUS)) {
			at += strlen(ANONYMOUS);
			continue;
		}
		if (end && at <= end && (at == end || (trait && text_starts(at, " as ")))) {
			at = end + 1;
			continue;
		}
		out[length++] = *at++;
		if (closed)
			out[length++] = *closed, at = closed + 1;
	}
	out[length] = '\0';
}

/* Past the first :: of C++ and Rust, or the first dot of Java. Node's names end in a path. */
static const char *after_namespace(const char *name)
{
	const char *colons = strstr(name, "::"), *dot = strchr(name, '.');

	if (colons)
		return colons[2] ? colons + 2 : NULL;
	return dot && text_ends(name, "()") && isalpha((unsigned char)dot[1]) ? dot + 1 : NULL;
}

const char *symbol_shorten(const char *symbol, int columns, char out[SYMBOL_TEXT])
{
	char shorter[SYMBOL_TEXT];
	const char *rest = shorter, *mark = text_unicode() ? "…" : "~";

	if (text_width(symbol) <= columns)
		return symbol;
	if (is_offset_name(symbol, "/") && (int)strlen(strrchr(symbol, '+')) < columns) {
		for (int width; text_width(symbol) >= columns;)
			text_next(&symbol, &width);
		text_copy(out, SYMBOL_TEXT, mark);
		text_append(out, SYMBOL_TEXT, "%s", symbol);
		return out;
	}
	drop_arguments(symbol, shorter);
	while (text_width(rest) > columns && after_namespace(rest))
		rest = after_namespace(rest);

	bool cut = text_width(rest) > columns && columns > 3;

	text_fit(out, SYMBOL_TEXT, rest, MAX(columns - cut, 0));
	text_append(out, SYMBOL_TEXT, "%s", cut ? mark : "");
	return out;
}
