// Deeply inlined C++, to look addresses up in.
#include <algorithm>
#include <deque>
#include <map>
#include <vector>

template <typename T> T churn(int count)
{
	std::map<T, std::vector<T>> groups;
	std::deque<T> queue;
	for (int i = 0; i < count; i++) {
		groups[T(i % 7)].push_back(T(i));
		queue.push_front(T(i));
	}
	for (auto &group : groups)
		std::stable_sort(group.second.begin(), group.second.end(),
				 [](T a, T b) { return a > b; });
	std::sort(queue.begin(), queue.end());
	return groups[0][0] + queue[0];
}

int main(int count, char **)
{
	return churn<int>(count) + int(churn<double>(count));
}
