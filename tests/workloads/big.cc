// Keeps a C++ compiler busy with templates for a few seconds.
#include <iostream>
#include <map>
#include <regex>
#include <string>

int main(int argc, char **argv)
{
	std::map<std::string, int> counts;
	std::regex word(argc > 1 ? argv[1] : "[a-z]+");
	for (std::string line; std::getline(std::cin, line);)
		for (std::sregex_iterator at(line.begin(), line.end(), word), end; at != end; ++at)
			counts[std::regex_replace(at->str(), std::regex("s$"), "")]++;
	for (const auto &[text, count] : counts)
		std::cout << text << ' ' << count << '\n';
}
