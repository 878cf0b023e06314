#include "pmtop/model/symbol_stem.h"

#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define DIGITS "0123456789"
#define RUST_HASH_DIGITS 16

/* Ends the name before a suffix, unless nothing would be left. */
static bool cut(char *name, const char *suffix)
{
	size_t length = strlen(name), tail = strlen(suffix);

	if (length <= tail || !text_ends(name, suffix))
		return false;
	name[length - tail] = '\0';
	return true;
}

/* As in f.isra.0, or f.1 for a local name. OpenMP's numbered bodies are functions of their own. */
static bool cut_numbered(char *name)
{
	static const char *const words[] = { ".isra",	    ".constprop", ".part",  ".cold",
					     ".llvm",	    ".lto_priv",  ".clone", ".specialized",
					     ".localalias", ".__uniq",	  ".__part" };
	char *dot = strrchr(name, '.');

	if (!dot || dot == name || !dot[1] || dot[1 + strspn(dot + 1, DIGITS)])
		return false;
	*dot = '\0';
	if (text_ends(name, "._omp_fn") || text_ends(name, ".omp_outlined")) {
		*dot = '.';
		return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(words) && !cut(name, words[i]); i++)
		continue;
	return true;
}

/* A demangler writes the suffix as in "f(int) [clone .cold]". */
static bool cut_clone(char *name)
{
	char *bracket = strrchr(name, '[');

	if (!bracket || bracket < name + 2 || !text_starts(bracket - 1, " [clone .") ||
	    !text_ends(bracket, "]") || strstr(bracket, "._omp_fn"))
		return false;
	bracket[-1] = '\0';
	return true;
}

static bool cut_rust_hash(char *name, const char *before, const char *after)
{
	size_t length = strlen(name), tail = strlen(before) + RUST_HASH_DIGITS + strlen(after);

	if (length <= tail)
		return false;

	char *start = name + length - tail;

	if (!text_starts(start, before) || !text_ends(start, after) ||
	    strspn(start + strlen(before), DIGITS "abcdef") != RUST_HASH_DIGITS)
		return false;
	*start = '\0';
	return true;
}

char *symbol_stem(const char *symbol)
{
	char *name = xstrdup(symbol);

	while (cut_numbered(name) || cut(name, ".cold") || cut(name, ".localalias") ||
	       cut_clone(name))
		continue;
	if (!cut_rust_hash(name, "::h", ""))
		cut_rust_hash(name, "17h", "E");
	return name;
}

/* Returns where :LINE:COLUMN starts, or else the end. */
static const char *find_position(const char *file)
{
	const char *end = file + strlen(file);

	for (const char *at = end; at > file && strchr(DIGITS ":", at[-1]); at--)
		if (at[-1] == ':')
			end = at - 1;
	return end;
}

/* V8 writes "JS:*NAME FILE:LINE:COLUMN", and Python "py::NAME:FILE". */
char *symbol_stem_of_jit(const char *symbol, char **file)
{
	bool python = text_starts(symbol, "py::");
	bool v8 = text_starts(symbol, "JS:") || text_starts(symbol, "LazyCompile:") ||
		  text_starts(symbol, "Function:");

	*file = NULL;
	if (!python && !v8)
		return xstrdup(symbol);

	const char *name = symbol + strcspn(symbol, ":") + 1;

	name += python ? 1 : strspn(name, "~^+*'");

	const char *end = strstr(name, python ? ":" : " /");

	if (v8 && !end)
		end = strrchr(name, ' ');
	if (!end)
		return xstrdup(name);

	const char *position = find_position(end + 1);

	*file = xstrndup(end + 1, (size_t)(position - end - 1));
	return end == name ? xstrdup(position) : xstrndup(name, (size_t)(end - name));
}
