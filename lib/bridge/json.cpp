#include "bridge/json.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/StringSaver.h>

#include <cstring>

using namespace llvm;

struct ld_json_writer {
  struct Scope {
    bool IsObject, IsMember;
  };

  std::string Text;
  raw_string_ostream Stream{Text};
  json::OStream Out{Stream, 1};
  SmallVector<Scope> Scopes;

  void open(const char *Key, bool IsObject) {
    if (Key)
      Out.attributeBegin(Key);
    IsObject ? Out.objectBegin() : Out.arrayBegin();
    Scopes.push_back({IsObject, Key != nullptr});
  }

  void write(const char *Key, const json::Value &Value) {
    Key ? Out.attribute(Key, Value) : Out.value(Value);
  }
};

ld_json_writer *ld_json_start(void) { return new ld_json_writer; }

char *ld_json_finish(ld_json_writer *writer) {
  const std::unique_ptr<ld_json_writer> Owner(writer);
  return strdup((writer->Text + "\n").c_str());
}

void ld_json_open_object(ld_json_writer *writer, const char *key) { writer->open(key, true); }

void ld_json_open_array(ld_json_writer *writer, const char *key) { writer->open(key, false); }

void ld_json_close(ld_json_writer *writer) {
  const ld_json_writer::Scope Closed = writer->Scopes.pop_back_val();
  Closed.IsObject ? writer->Out.objectEnd() : writer->Out.arrayEnd();
  if (Closed.IsMember)
    writer->Out.attributeEnd();
}

void ld_json_string(ld_json_writer *writer, const char *key, const char *text) {
  if (text)
    writer->write(key, json::isUTF8(text) ? std::string(text) : json::fixUTF8(text));
  else
    writer->write(key, nullptr);
}

void ld_json_integer(ld_json_writer *writer, const char *key, int64_t value) {
  writer->write(key, value);
}

void ld_json_boolean(ld_json_writer *writer, const char *key, bool value) {
  writer->write(key, value);
}

static const json::Value *unwrap(const ld_json *V) {
  static const json::Value Null = nullptr;
  return V ? reinterpret_cast<const json::Value *>(V) : &Null;
}

static const ld_json *wrap(const json::Value *V) { return reinterpret_cast<const ld_json *>(V); }

ld_json *ld_json_read(const char *path, char **error, bool *is_readable) {
  const auto File = MemoryBuffer::getFile(path);
  *is_readable = static_cast<bool>(File);
  if (!File) {
    *error = strdup(File.getError().message().c_str());
    return nullptr;
  }
  return ld_json_parse((*File)->getBufferStart(), (*File)->getBufferSize(), error);
}

// LLVM's parser recurses without a limit.
static bool isTooDeep(StringRef Text) {
  constexpr int Deepest = 64;
  int Depth = 0;
  bool InString = false;
  for (size_t At = 0; At < Text.size() && Depth <= Deepest; At++) {
    const char C = Text[At];
    InString ^= C == '"';
    At += InString && C == '\\';
    Depth += InString ? 0 : (C == '[' || C == '{') - (C == ']' || C == '}');
  }
  return Depth > Deepest;
}

ld_json *ld_json_parse(const char *text, size_t length, char **error) {
  StringRef Text(text, length);
  Text.consume_front("\xEF\xBB\xBF");
  if (isTooDeep(Text)) {
    *error = strdup("values are nested too deeply");
    return nullptr;
  }
  Expected<json::Value> Parsed = json::parse(Text);
  if (!Parsed) {
    *error = strdup(toString(Parsed.takeError()).c_str());
    return nullptr;
  }
  return reinterpret_cast<ld_json *>(new json::Value(std::move(*Parsed)));
}

void ld_json_dispose(ld_json *document) { delete reinterpret_cast<json::Value *>(document); }

const ld_json *ld_json_member(const ld_json *object, const char *key) {
  const json::Object *Members = unwrap(object)->getAsObject();
  return Members ? wrap(Members->get(key)) : nullptr;
}

int ld_json_length(const ld_json *array) {
  const json::Array *Elements = unwrap(array)->getAsArray();
  return Elements ? static_cast<int>(Elements->size()) : -1;
}

const ld_json *ld_json_element(const ld_json *array, int index) {
  return index < ld_json_length(array) ? wrap(&(*unwrap(array)->getAsArray())[index]) : nullptr;
}

const char *ld_json_text(const ld_json *string, size_t *length) {
  const std::optional<StringRef> Text = unwrap(string)->getAsString();
  *length = Text ? Text->size() : 0;
  return Text ? Text->data() : nullptr;
}

// LLVM would convert the floating-point 2^63, which overflows.
static std::optional<int64_t> integerOf(const json::Value *V) {
  const bool IsHugeReal = !V->getAsUINT64() && V->getAsNumber().value_or(0) >= 0x1p63;
  return IsHugeReal ? std::nullopt : V->getAsInteger();
}

int64_t ld_json_number(const ld_json *number) { return integerOf(unwrap(number)).value_or(0); }

bool ld_json_is_true(const ld_json *boolean) {
  return unwrap(boolean)->getAsBoolean().value_or(false);
}

int64_t ld_json_count(const ld_json *number) { return integerOf(unwrap(number)).value_or(-1); }

char *ld_valid_utf8(const char *text) {
  return strdup(json::isUTF8(text) ? text : json::fixUTF8(text).c_str());
}

void ld_split_command(const char *command, void (*add)(void *state, const char *word),
                      void *state) {
  BumpPtrAllocator Memory;
  StringSaver Saver(Memory);
  SmallVector<const char *> Words;
  cl::TokenizeGNUCommandLine(command, Saver, Words);
  for (const char *Word : Words)
    add(state, Word);
}
