/* Inlined functions with linkage names, and those to which GCC gives none. */
#include "marks.h"

namespace shop
{
template <typename T> struct Box {
	INLINE void put(T)
	{
		MARK(member);
	}
};

static INLINE void local(int)
{
	MARK(local);
}

extern "C" INLINE void plain()
{
	MARK(plain);
}

namespace
{
struct Hidden {
	struct Inner;
};

struct Hidden::Inner {
	void run();
};

INLINE void Hidden::Inner::run()
{
	MARK(hidden);
}
} // namespace
} // namespace shop

int main(int count, char **)
{
	shop::Box<int>().put(count);
	shop::local(count);
	shop::plain();
	shop::Hidden::Inner().run();
	[]() ALWAYS { MARK(lambda); }();
	[]() REAL { leaf(); }();
}
