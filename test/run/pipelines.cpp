// Pipelines over containers and streams, with strings, temporaries and exceptions in their work.
// RUN: %compare %s
#include "corpus.h"
#include <fstream>
#include <list>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

static uint64_t stretch(const std::string &text, int rounds) {
  uint64_t hash = 1;
  for (int k = 0; k < rounds; k++)
    for (char letter : text)
      hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15U + static_cast<uint64_t>(letter);
  return hash;
}

KERNEL void append(const std::map<int, std::string> &names, int rounds, std::vector<uint64_t> &to) {
  for (const auto &[number, name] : names) // expect: pipeline
    to.push_back(stretch(name + " and a tail that needs the heap", rounds) + number);
}

KERNEL double update(std::unordered_map<int, std::vector<double>> &series, int rounds) {
  double sum = 0;
  for (auto &[key, values] : series) { // expect: pipeline
    std::vector<double> copy = values;
    for (int k = 0; k < rounds; k++)
      for (size_t j = 1; j < copy.size(); j++)
        copy[j] = (copy[j] + copy[j - 1] * key) / (key + 2);
    double total = 0;
    for (double each : copy)
      total += each;
    sum += values[0] = total;
  }
  return sum;
}

KERNEL uint64_t checked(const std::string &text, int rounds) {
  uint64_t hash = stretch(text, rounds);
  if (hash % 300 == 0)
    throw std::range_error(text);
  return hash;
}

KERNEL void until_thrown(const std::list<std::string> &words, int rounds, uint64_t &sum) {
  for (const std::string &word : words) // expect: pipeline
    sum = sum * 3 + checked(word, rounds);
}

KERNEL uint64_t lines(std::istream &in, int rounds) {
  uint64_t sum = 0;
  std::string line;
  while (std::getline(in, line)) { // expect: pipeline
    uint64_t hash = stretch(line, rounds);
    sum = sum * 3 + hash;
    if (hash % 900 == 0)
      break;
  }
  return sum;
}

static void read_all(std::istream &in, int rounds) {
  while (in) {
    uint64_t sum = lines(in, rounds);
    printf("%lu %d %ld\n", sum, static_cast<int>(in.rdstate()), static_cast<long>(in.tellg()));
  }
}

int main() {
  int rounds = static_cast<int>(opaque(20));
  std::map<int, std::string> names;
  std::unordered_map<int, std::vector<double>> series;
  std::list<std::string> words;
  std::string text;
  for (int k = 0; k < 3000; k++) {
    words.push_back(names[k * 7 % 3001] = std::to_string(random_bits() >> k % 64));
    series[k].assign(5 + k % 30, random_unit());
    text += words.back() + std::string(k / 100, '.') + "\n";
  }
  std::vector<uint64_t> hashes;
  append(names, rounds, hashes);
  digest("hashes", hashes.data(), hashes.size() * sizeof hashes[0]);
  printf("%a\n", update(series, rounds) + update(series, rounds));
  uint64_t sum = 0;
  try {
    until_thrown(words, rounds, sum);
  } catch (const std::range_error &error) {
    printf("%s %lu\n", error.what(), sum);
  }
  text += "the last line has no end";
  std::istringstream from_text(text);
  read_all(from_text, rounds);
  FILE *file = tmpfile();
  fputs(text.c_str(), file);
  fflush(file);
  std::ifstream from_file("/proc/self/fd/" + std::to_string(fileno(file)));
  read_all(from_file, rounds);
}
