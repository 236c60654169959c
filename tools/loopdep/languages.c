/* Tells a source's language. clang must not be left to do so: it hands what it cannot compile to
 * gcc. */
#include "tool.h"

#include <string.h>

static bool has_fixed_form_ending(const char *file) {
  return matches(file,
                 WORDS("*.[fF]", "*.for", "*.FOR", "*.ftn", "*.FTN", "*.fpp", "*.FPP", "*.[fF]77"));
}

static language language_of_file(const char *file) {
  if (matches(file, WORDS("*.[cCi]", "*.cc", "*.cp", "*.cpp", "*.CPP", "*.cxx", "*.c++", "*.ii",
                          "*.cppm")))
    return C_OR_CPP;
  return has_fixed_form_ending(file) ||
                 matches(file, WORDS("*.[fF]9[05]", "*.[fF]0[38]", "*.[fF]18", "*.[fF]23"))
             ? FORTRAN
             : OTHER_LANGUAGE;
}

language language_of(const command *what) {
  const char *name = what->stated_language;
  if (!name)
    return language_of_file(what->file);
  if (matches(name, WORDS("c", "c++", "c++-module", "cpp-output", "c++-cpp-output")))
    return C_OR_CPP;
  return matches(name, WORDS("f77", "f95", "f77-cpp-input", "f95-cpp-input")) ? FORTRAN
                                                                              : OTHER_LANGUAGE;
}

bool is_source_name(const char *word) {
  return word[0] != '-' && language_of_file(word) != OTHER_LANGUAGE;
}

bool is_fixed_form(const command *what) {
  return has_fixed_form_ending(what->file) ||
         (what->stated_language && after_prefix(what->stated_language, "f77") &&
          language_of_file(what->file) != FORTRAN);
}

bool needs_preprocessor(const command *what) {
  return what->stated_language ? strstr(what->stated_language, "-cpp-input") != NULL
                               : matches(strrchr(what->file, '.'), WORDS(".F*", ".fpp"));
}
