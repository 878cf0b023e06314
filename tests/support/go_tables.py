"""The smallest tables of a Go program, in each of their formats."""
import struct

MAGIC = {16: 0xfffffffa, 18: 0xfffffff0, 20: 0xfffffff1}
FUNCTION_SIZE = 32


def runs(*pairs):
    """Small values for stretches of code, as (value, length)."""
    out, before = b"", -1
    for value, length in pairs:
        change = value - before
        out += bytes([2 * change if change >= 0 else -2 * change - 1, length])
        before = value
    return out + b"\0"


def go_image(version, base, word=8):
    """A segment for the address `base`, with two functions from base + 32 on. Each has line 10 of
    a.go, and then line 20, inlined from main.inner at line 10."""
    def words(*numbers):
        return struct.pack(f"{len(numbers)}{'Q' if word == 8 else 'I'}", *numbers)

    def references(*numbers):
        return words(*numbers) if version == 16 else struct.pack(f"{len(numbers)}I", *numbers)

    def add(data):
        image.extend(bytes(-len(image) % 8))
        image.extend(data)
        return base + len(image) - len(data)

    image = bytearray([word])
    text = add(bytes(24 + 2 * FUNCTION_SIZE)) + 24
    names = b"main.outer\0main.other\0main.inner\0"
    inner = names.index(b"main.inner")
    tree = add(struct.pack("4I", 0, inner, 4, 0) if version == 20
               else struct.pack("5I", 0, 0, 0, inner, 4))
    values = [b"\0", runs((0, 4), (16, 27), (0, 1)), runs((0, 32)), runs((10, 16), (20, 16)),
              runs((-1, 16), (0, 16))]
    sizes, files, lines, calls = (len(b"".join(values[:count])) for count in range(1, 5))
    starts = [(text if version == 16 else 0) + FUNCTION_SIZE * number for number in range(3)]
    index, records = b"", b""
    for start, name in zip(starts, (0, names.index(b"main.other"))):
        index += references(start, len(references(*[0] * 6)) + len(records))
        records += references(start) + struct.pack("8I", name, 0, 0, sizes, files, lines, 3, 0)
        records += bytes(4 * (version == 20)) + bytes([0, 0, 0, 4]) + struct.pack("3I", 0, 0, calls)
        records += references(*([0, 0, 0, tree] if version == 16 else [0xffffffff] * 3 + [0]))
    header = add(struct.pack("I4B", MAGIC[version], 0, 0, 1, word) + words(2, *[0] * 7))
    module = [header]
    for section in (names, bytes(4), b"/a.go\0", b"".join(values),
                    index + references(starts[2], 0) + records):
        module += [add(section), len(section), len(section)]
    end = text + 2 * FUNCTION_SIZE
    module += [module[-3], 3, 3, 0, text, end, text, end]
    add(words(*module, *[0] * (16 if version == 20 else 14), tree))
    return bytes(image)
