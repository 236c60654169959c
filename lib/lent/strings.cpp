// The members of std::string, which a program before C++20 leaves to the library. The plugin embeds
// their bitcode: see driver/lending.c.
#include <string>

template class std::basic_string<char>;
