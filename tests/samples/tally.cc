/* Nearly all of its time is in functions that are inlined into main. */
#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <unordered_map>
#include <vector>

#define INLINE inline __attribute__((always_inline))

namespace tally
{
INLINE unsigned lookup(std::unordered_map<unsigned, unsigned> &counts,
		       const std::vector<unsigned> &keys)
{
	unsigned sum = 0;

	for (unsigned key : keys)
		sum += counts[key % 5000]++;
	return sum;
}

INLINE void scramble(std::vector<unsigned> &keys)
{
	std::transform(keys.begin(), keys.end(), keys.begin(),
		       [](unsigned key) { return key * 2654435761U % (key | 0x10001) + key; });
}
} // namespace tally

int main()
{
	std::unordered_map<unsigned, unsigned> counts;
	std::vector<unsigned> keys(20000);
	volatile unsigned sum = 0;

	std::generate(keys.begin(), keys.end(), [&] { return sum = sum + 7919; });
	for (clock_t end = clock() + CLOCKS_PER_SEC; clock() < end;) {
		sum = tally::lookup(counts, keys);
		for (int i = rand() % 3; i > 0; i--) /* out of step with any clock */
			tally::scramble(keys);
	}
}
