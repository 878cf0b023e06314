// A few seconds of work for the compiler.
#include <regex>

bool matches(const char *pattern, const char *text)
{
	return std::regex_match(text, std::regex(pattern));
}
