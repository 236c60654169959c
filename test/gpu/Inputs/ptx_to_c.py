"""Translates the PTX that LLVM emits for scalar code to C: ptx_to_c.py < in.ptx > out.c

libcuda.c compiles the result, and describes the structures that the two share. A kernel becomes
a function that runs one thread up to its next barrier. It has to be compiled at -O0, which keeps
an operation between the two changes of rounding mode around it, and with -fwrapv.
"""

import math
import re
import sys

PRELUDE = r"""
#include <fenv.h>
#include <math.h>
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;
typedef signed char s8; typedef short s16; typedef int s32; typedef float f32; typedef double f64;
typedef unsigned long u64; typedef long s64; typedef unsigned __int128 u128; typedef __int128 s128;
typedef union { u8 u8; u16 u16; u32 u32; u64 u64; s8 s8; s16 s16; s32 s32; s64 s64;
                f32 f32; f64 f64; } reg;
enum { GENERIC, GLOBAL, SHARED, LOCAL, PARAM, CONST = GLOBAL };
enum { LOAD, STORE, ATOMIC };
enum { READY, EXITED, TRAPPED, BLOCK_BARRIER, WARP_BARRIER };
struct thread { u32 special[13], state, barrier, line; reg *registers; char *local; };
typedef void *locator(int space, u64 address, u64 size, int use, int line);
struct kernel { void (*resume)(struct thread *, locator *);
                u64 registers, local, shared, max_threads, lines; const u32 *parameters; };
struct table { u64 address, size; const void *bytes; };
#define WINDOW(space) (space == GLOBAL ? 0 : (u64)space << 32)
void with_default_fenv(void (*run)(void)) {
  fenv_t saved; fegetenv(&saved); fesetenv(FE_DFL_ENV); run(); fesetenv(&saved);
}
static f32 canonical(f32 a) { return a == a ? a : (reg){.u32 = 0x7fffffff}.f32; }
static f64 minimum(f64 a, f64 b) { return b != b || a < b || (a == b && signbit(a)) ? a : b; }
static f64 maximum(f64 a, f64 b) { return b != b || a > b || (a == b && signbit(b)) ? a : b; }
static s128 clamp(s128 a, s128 low, s128 high) { return a < low ? low : a > high ? high : a; }
static u64 bfe(u64 a, u8 start, u8 length, int bits, int is_signed) {
  int last = start + length > bits ? bits - 1 : start + length - 1;
  u64 sign = is_signed && length ? a >> last & 1 : 0, d = 0;
  for (int i = 0; i < bits; i++) d |= (start + i <= last ? a >> (start + i) & 1 : sign) << i;
  return d;
}
static u64 bfi(u64 a, u64 b, u8 start, u8 length) {
  u64 mask = length < 64 ? (1ul << length) - 1 : -1;
  return start < 64 ? (b & ~(mask << start)) | (a & mask) << start : b;
}
static u32 prmt(u64 bytes, u32 choice) {
  u32 d = 0;
  for (int i = 0; i < 32; i += 8, choice >>= 4) {
    s8 byte = bytes >> (choice & 7) * 8;
    d |= (u32)(u8)(choice & 8 ? byte >> 7 : byte) << i;
  }
  return d;
}
"""

# An instruction without its type, as a C expression. {0}, {1}... are the sources, {n} is the width
# of the type, {wide} is the type of twice that width and {f} is libm's suffix for it.
LOGIC = {"mov": "{0}", "and": "{0} & {1}", "or": "{0} | {1}", "xor": "{0} ^ {1}", "not": "~{0}"}
INTEGER = LOGIC | {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul.lo": "{0} * {1}",
    "mul.hi": "({wide}){0} * {1} >> {n}",
    "mul.wide": "({wide}){0} * {1}",
    "mad.lo": "{0} * {1} + {2}",
    "mad.hi": "(({wide}){0} * {1} >> {n}) + {2}",
    "mad.wide": "({wide}){0} * {1} + {2}",
    "div": "{1} ? ({wide}){0} / {1} : -1",
    "rem": "{1} ? ({wide}){0} % {1} : -1",
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "abs": "{0} < 0 ? -{0} : {0}",
    "neg": "-{0}",
    "shl": "{1} < {n} ? {0} << {1} : 0",
    "shr": "({wide}){0} >> ({1} < {n} ? {1} : {n})",
    "shf.l.wrap": "((u64){1} << 32 | {0}) << ({2} & 31) >> 32",
    "shf.r.wrap": "((u64){1} << 32 | {0}) >> ({2} & 31)",
    "shf.l.clamp": "((u64){1} << 32 | {0}) << ({2} < 32 ? {2} : 32) >> 32",
    "shf.r.clamp": "((u64){1} << 32 | {0}) >> ({2} < 32 ? {2} : 32)",
    "bfe": "bfe({0}, {1}, {2}, {n}, ({wide})-1 < 0)",
    "bfi": "bfi({0}, {1}, {2}, {3})",
    "prmt": "prmt((u64){1} << 32 | {0}, {2})",
    "clz": "{0} ? __builtin_clzl({0}) - 64 + {n} : {n}",
    "popc": "__builtin_popcountl({0})",
    "brev": "__builtin_bitreverse{n}({0})",
    "selp": "{2} ? {0} : {1}",
}
ROUNDED = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "rcp": "1 / {0}",
    "sqrt": "sqrt{f}({0})",
    "fma": "fma{f}({0}, {1}, {2})",
}
EXACT = {
    "min": "minimum({0}, {1})",
    "max": "maximum({0}, {1})",
    "abs": "fabs{f}({0})",
    "neg": "-{0}",
    "copysign": "copysign{f}({1}, {0})",
}
ATOMIC = {name: INTEGER[name] for name in ("add", "and", "or", "xor", "min", "max")}
ATOMIC |= {"exch": "{1}", "cas": "{0} == {1} ? {2} : {0}"}
ORDERED = {"eq": "{0} == {1}", "ne": "{0} < {1} || {0} > {1}", "num": "{0} == {0} && {1} == {1}"}
ORDERED |= {"lt": "{0} < {1}", "le": "{0} <= {1}", "gt": "{0} > {1}", "ge": "{0} >= {1}"}
OPPOSITES = {
    "equ": "ne",
    "neu": "eq",
    "ltu": "ge",
    "leu": "gt",
    "gtu": "le",
    "geu": "lt",
    "nan": "num",
}
TESTS = {f"setp.{name}": test for name, test in ORDERED.items()}
TESTS |= {f"setp.{name}": f"!({ORDERED[other]})" for name, other in OPPOSITES.items()}
TESTS |= {
    f"setp.{a}": ORDERED[b] for a, b in {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}.items()
}
TESTS |= {
    "testp.finite": "isfinite({0})",
    "testp.infinite": "isinf({0})",
    "testp.number": "!isnan({0})",
    "testp.notanumber": "isnan({0})",
    "testp.normal": "isnormal({0}) || {0} == 0",
    "testp.subnormal": "fpclassify({0}) == FP_SUBNORMAL",
}
# The sources, by position, that do not have the type of their instruction.
SOURCE_TYPES = {"shl": {1: "u32"}, "shr": {1: "u32"}, "selp": {2: "pred"}}
ROUNDINGS = {"rn": None, "rz": "FE_TOWARDZERO", "rm": "FE_DOWNWARD", "rp": "FE_UPWARD"}
TO_INTEGRAL = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
SPECIAL = [f"%{name}.{axis}" for name in ("tid", "ntid", "ctaid", "nctaid") for axis in "xyz"]
SPECIAL += ["%laneid"]
SPACES = {"global", "shared", "local", "param", "const"}
# These say nothing to threads that take turns.
ORDERINGS = {"nc", "volatile", "weak", "relaxed", "acquire", "release", "acq_rel"}
ORDERINGS |= {"cta", "gpu", "sys"}

VARIABLE = re.compile(
    r"\.(global|const|shared|local|param)\s+(?:\.align (\d+)\s+)?\.[busf](\d+)\s+"
    r"(?:\.ptr\s+(?:\.\w+\s+)?\.align \d+\s+)?([\w$]+)(?:\[(\d*)\])?(?:\s*=([^;]*))?"
)
FUNCTION = re.compile(
    r"\.(entry|func)\s+([\w$]*)([^{;]*)(?:;|\{(.*?)^\})", re.DOTALL | re.MULTILINE
)
STATEMENT = re.compile(r"[\s{}]*(?:([\w$]+):(?!\s*\.branchtargets)|([^;]+);)")


def c_type(ptx_type):
    if not re.fullmatch(r"pred|[bus](8|16|32|64)|f(32|64)", ptx_type):
        raise KeyError(ptx_type)
    return ptx_type.replace("b", "u")


def bits_of(literal):
    return int(re.sub("^0[fd]", "0x", literal.rstrip("U")), 0)


def size_of(variable):
    return int(variable[3]) // 8 * (1 if variable[5] is None else int(variable[5] or 0))


def elements(operand):
    return operand.strip("{}").replace(",", " ").split()


def rounded(rounding, statement):
    mode = ROUNDINGS[rounding]
    return f"fesetround({mode}); {statement} fesetround(FE_TONEAREST);" if mode else statement


class Kernel:
    """The translation of one .entry. A KeyError means an unknown instruction or operand."""

    def __init__(self, tables):
        self.addresses = {table[4]: f"tables[{i}].address" for i, table in enumerate(tables)}
        self.sizes = {"param": 0, "local": 0, "shared": 0}
        self.declared = set()  # Register names, without their numbers.
        self.registers = {"carry": 0}
        self.branch_targets = {}
        self.barriers = []
        self.line = 0

    def place(self, variable):
        space, alignment = variable[1], int(variable[2] or int(variable[3]) // 8)
        offset = -(-self.sizes[space] // alignment) * alignment
        self.sizes[space] = offset + size_of(variable)
        self.addresses[variable[4]] = f"{offset}ul"
        return offset

    def register(self, name):
        if name.rstrip("0123456789") not in self.declared:
            raise KeyError(name)
        return f"r[{self.registers.setdefault(name, len(self.registers))}]"

    def read(self, operand, kind):
        if operand[0] == "!":
            return "!" + self.read(operand[1:], kind)
        if operand in SPECIAL:
            return f"({kind})t->special[{SPECIAL.index(operand)}]"
        if operand in self.addresses:
            return f"({kind}){self.addresses[operand]}"
        if not re.match(r"-?\d", operand):
            value = self.register(operand)
            return f"({value}.u8 & 1)" if kind == "pred" else f"{value}.{kind}"
        bits = bits_of(operand) % 2**64
        # Volatile, or the compiler would convert it in the default rounding mode.
        member = {"0f": "f32", "0d": "f64"}[operand[:2]] if kind[0] == "f" else kind
        value = f"({kind})(volatile reg){{.u64 = {bits}ul}}.{member}"
        return str(bits & 1) if kind == "pred" else value

    def write(self, operand, kind, value):
        """Integers are extended, as ld and cvt do when the register is wider than the type."""
        if operand == "_":
            return f"(void)({value});"
        if kind == "f32":
            return f"{self.register(operand)}.f32 = canonical({value});"
        if kind == "f64":
            return f"{self.register(operand)}.f64 = {value};"
        return f"{self.register(operand)}.u64 = ({kind.replace('pred', 'u8')})({value});"

    def compute(self, name, kind, target, *sources):
        if name in ("mov", "selp"):
            kind = kind.replace("f", "u")
        n, rounding = 1 if kind == "pred" else int(kind[1:]), "rn"
        result, wide = kind, f"{kind[0]}{2 * n}"
        if name in TESTS:
            template, result = f"!!({TESTS[name]})", "pred"
        elif kind[0] != "f":
            template = (LOGIC if kind == "pred" else INTEGER)[name]
            result = wide if name.endswith(".wide") else kind
        elif name in ROUNDED:
            raise ValueError("without a rounding mode, ptxas may fuse or approximate it")
        elif name in EXACT:
            template = EXACT[name]
        else:
            name, _, rounding = name.partition(".")
            template = ROUNDED[name]
        if f"{{{len(sources) - 1}}}" not in template:
            raise ValueError("too many operands")
        kinds = {2: wide} if name == "mad.wide" else SOURCE_TYPES.get(name, {})
        values = [self.read(source, kinds.get(i, kind)) for i, source in enumerate(sources)]
        value = template.format(*values, n=n, wide=wide, f="f" * (n == 32))
        return rounded(rounding, self.write(target, result, value))

    def carry(self, name, kind, target, *sources):
        kind, sign = "u" + kind[1:], "+" if name.startswith("add") else "-"
        terms = [self.read(source, kind) for source in sources] + ["r[0].u8"] * (name[3] == "c")
        carry_out = f"r[0].u8 = x >> {kind[1:]} & 1;" if name.endswith(".cc") else ""
        return f"u128 x = (u128){sign.join(terms)}; {self.write(target, kind, 'x')} {carry_out}"

    def repack(self, kind, target, source):
        parts = elements(target if target[0] == "{" else source)
        n = int(kind[1:]) // len(parts)
        if target[0] == "{":
            writes = (self.write(part, f"u{n}", f"x >> {i * n}") for i, part in enumerate(parts))
            return f"u64 x = {self.read(source, kind)};" + "".join(writes)
        reads = (f"(u64){self.read(part, f'u{n}')} << {i * n}" for i, part in enumerate(parts))
        return self.write(target, kind, " | ".join(reads))

    def convert(self, modifiers, target, source):
        to, of = map(c_type, modifiers[-2:])
        modes, value, n = [m for m in modifiers[:-2] if m != "sat"], self.read(source, of), to[1:]
        (mode,) = modes or ["rn"]
        if mode in TO_INTEGRAL:
            value, mode = f"{TO_INTEGRAL[mode]}({value})", "rn"
        if to[0] == "f":
            value = f"minimum(maximum({value}, 0), 1)" if "sat" in modifiers else value
            return rounded(mode, self.write(target, to, f"(long double){value}"))
        top = f"((s128)1 << {int(n) - 1})"
        limits = f"-{top}, {top} - 1" if to[0] == "s" else f"0, 2 * {top} - 1"
        if of[0] == "f":
            nan = top if "64" in to + of else "0"
            value = f"isnan({value}) ? {nan} : clamp(fmax(fmin({value}, 1e30), -1e30), {limits})"
        elif "sat" in modifiers:
            value = f"clamp({value}, {limits})"
        return rounded(mode, self.write(target, to, value))

    def access(self, name, modifiers, operands):
        kind, rest = c_type(modifiers[-1]), set(modifiers[:-1]) - ORDERINGS - SPACES
        (space,) = SPACES.intersection(modifiers) or ["generic"]
        target = operands.pop(0) if name in ("ld", "atom") else "_"
        base, _, offset = operands.pop(0).strip("[]").partition("+")
        address = f"{self.read(base, 'u64')} + {offset or 0}"
        if space == "generic" and self.addresses.get(base, "").endswith("ul"):
            raise ValueError("a generic access to a variable needs cvta")
        count, use = 1, {"ld": "LOAD", "st": "STORE"}.get(name, "ATOMIC")
        if use == "ATOMIC":
            if kind == "f32":
                raise ValueError("it flushes subnormal numbers to zero")
            values = [self.read(operand, kind) for operand in operands]
            code = f"{kind} x = *p; *p = {ATOMIC['.'.join(rest)].format('x', *values)};"
            code += self.write(target, kind, "x")
        else:
            kind, count = kind.replace("f", "u"), {"": 1, "v2": 2, "v4": 4}[".".join(rest)]
            parts = enumerate(elements(target if name == "ld" else operands[0]))
            if name == "ld":
                code = "".join(self.write(part, kind, f"p[{i}]") for i, part in parts)
            else:
                code = "".join(f"p[{i}] = {self.read(part, kind)};" for i, part in parts)
        size = count * int(kind[1:]) // 8
        return f"{kind} *p = locate({space.upper()}, {address}, {size}, {use}, {self.line}); {code}"

    def stop(self, state, barrier=0):
        return f"t->state = {state}; t->barrier = {barrier}; t->line = {self.line}; return;"

    def wait(self, opcode, operand):
        state = "WARP_BARRIER" if "warp" in opcode else "BLOCK_BARRIER"
        barrier = self.read(operand, "u32")
        if opcode in ("bar.sync", "barrier.sync.aligned"):  # All must reach this very instruction.
            barrier += f" + 16 * {self.line}"
        self.barriers.append(self.line)
        return f"{self.stop(state, barrier)} after{self.line}:;"

    def instruction(self, opcode, operands):
        name, *modifiers = opcode.split(".")
        if {"approx", "full", "ftz"}.intersection(modifiers):
            raise ValueError("its result is not the one that IEEE 754 defines")
        if name in ("ret", "exit", "trap"):
            return self.stop("TRAPPED" if name == "trap" else "EXITED")
        if name in ("membar", "fence"):
            return ""
        if name == "bra":
            return f"goto {operands[0]};"
        if name == "brx":
            targets = enumerate(self.branch_targets[operands[1]])
            cases = "".join(f"case {i}: goto {label};" for i, label in targets)
            return f"switch ({self.read(operands[0], 'u32')}) {{ {cases} }} {self.stop('TRAPPED')}"
        if opcode in ("bar.sync", "barrier.sync", "barrier.sync.aligned", "bar.warp.sync"):
            return self.wait(opcode, *operands)
        if name in ("ld", "st", "atom", "red"):
            return self.access(name, modifiers, operands)
        if name == "cvt":
            return self.convert(modifiers, *operands)
        name, _, kind = opcode.rpartition(".")
        kind = c_type(kind)
        if name.startswith("cvta.") and modifiers[-2] in SPACES:
            window = f"{'-' if 'to' in modifiers else '+'} WINDOW({modifiers[-2].upper()})"
            return self.write(operands[0], kind, f"{self.read(operands[1], kind)} {window}")
        if re.fullmatch(r"(add|sub)(c|c?\.cc)", name):
            return self.carry(name, kind, *operands)
        if name == "mov" and "{" in "".join(operands):
            return self.repack(kind, *operands)
        return self.compute(name, kind, *operands)

    def statement(self, text):
        if text.startswith(".reg"):
            names = elements(text.split(None, 2)[2])
            self.declared.update(re.sub(r"<\d+>|\d+$", "", name) for name in names)
        elif variable := VARIABLE.match(text):
            self.place(variable)
        elif table := re.fullmatch(r"(\S+): \.branchtargets (.*)", text):
            self.branch_targets[table[1]] = elements(table[2])
        elif not text.startswith(".pragma"):
            guard, opcode, rest = re.fullmatch(r"(?:@(\S+) )?(\S+)(.*)", text).groups()
            code = self.instruction(opcode, re.findall(r"\{.*?\}|[^,]+", rest.replace(" ", "")))
            return f"if ({self.read(guard, 'pred')}) {{ {code} }}" if guard else f"{{ {code} }}"
        return ""

    def body(self, function):
        ptx, position = function.string, function.start(4)
        self.line = ptx.count("\n", 0, position) + 1
        while match := STATEMENT.match(ptx, position, function.end(4)):
            self.line += ptx.count("\n", position, match.end())
            position, text = match.end(), " ".join((match[2] or "").split())
            try:
                yield f"{match[1]}:;" if match[1] else self.statement(text)
            except (KeyError, IndexError, TypeError):
                sys.exit(f"ptx_to_c: line {self.line}: unknown instruction: {text}")
            except ValueError as error:
                sys.exit(f"ptx_to_c: line {self.line}: rejected instruction: {text}: {error}")

    def translate(self, function, shared):
        name, header, words = function[2], function[3], re.findall(r"[\w$]+", function[4])
        parameters = "".join(f"{size_of(p)}, {self.place(p)}, " for p in VARIABLE.finditer(header))
        shared = [variable for variable in shared if variable[4] in words]
        for variable in filter(size_of, shared):
            self.place(variable)
        self.addresses |= {v[4]: f"dynamic_{name} + 0ul" for v in shared if not size_of(v)}
        code = "\n".join(self.body(function))
        if not all(map(size_of, shared)):  # Dynamic shared memory follows the rest.
            self.sizes["shared"] += -self.sizes["shared"] % 16
        limit = re.search(r"\.(?:max|req)ntid([\d,\s]+)", header)
        max_threads = math.prod(map(int, elements(limit[1]))) if limit else 1024
        cases = "".join(f"case {line}: goto after{line};" for line in self.barriers)
        return f"""enum {{ dynamic_{name} = {self.sizes["shared"]} }};
static void resume_{name}(struct thread *t, locator *locate) {{
reg *r = t->registers; switch (t->line) {{ {cases} }}
{code}
{self.stop("EXITED")} }}
struct kernel kernel_{name} = {{resume_{name}, {len(self.registers)}, {self.sizes["local"]},
  {self.sizes["shared"]}, {max_threads}, {self.line + 1}, (u32[]){{{parameters}0}}}};"""


def table_entry(variable):
    if re.search(r"(?<!\w)[A-Za-z_$]", variable[6] or ""):
        sys.exit(f"ptx_to_c: the table {variable[4]} holds addresses")
    values = ", ".join(f"{bits_of(value)}ul" for value in elements((variable[6] or "0").strip()))
    return f"{{0, {size_of(variable)}, (u{variable[3]}[{variable[5] or 1}]){{{values}}}}}, "


def main():
    ptx = re.sub(r"//.*|^[ \t]*\.(loc|file)\s.*", "", sys.stdin.read(), flags=re.MULTILINE)
    if not re.search(r"^\.address_size 64", ptx, re.MULTILINE):
        sys.exit("ptx_to_c: the image is not 64-bit PTX")
    if call := re.search(r"^\s*(call[.\s][^;]*)", ptx, re.MULTILINE):
        sys.exit(f"ptx_to_c: unknown instruction: {' '.join(call[1].split())}")
    variables = list(VARIABLE.finditer(FUNCTION.sub("", ptx)))
    shared = [variable for variable in variables if variable[1] == "shared"]
    tables = [variable for variable in variables if variable[1] in ("global", "const")]
    print(PRELUDE, f"struct table tables[] = {{{''.join(map(table_entry, tables))}{{0}}}};")
    for function in FUNCTION.finditer(ptx):
        if function[1] == "entry":
            print(Kernel(tables).translate(function, shared))


if __name__ == "__main__":
    main()
