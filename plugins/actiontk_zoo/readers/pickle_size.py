"""How large a pickle's content is, counting a shared part each time that it is used.

A few lists or tuples that each hold the one before twice are a kilobyte on disk, and endless to go through.
"""

import itertools
import pickletools
from typing import Any, BinaryIO

import numpy as np

_ITEM_BYTES = 8
_OPCODES_CHECKED = 100_000  # Following every opcode of a large file would double the time to load it.
_IN_PLACE = ("APPEND", "APPENDS", "SETITEM", "SETITEMS", "ADDITEMS", "BUILD")


def check_opcodes(file: BinaryIO, limit: int) -> None:
    """Follow the sizes on the stack before loading, which itself goes through keys and members of sets."""
    stack: list[list[int] | None] = []  # A size is in a list, so that it can be shared. None is a mark.
    memo: dict[Any, list[int] | None] = {}
    for opcode, argument, position in itertools.islice(pickletools.genops(file), _OPCODES_CHECKED):
        if opcode.name == "MARK":
            stack.append(None)
        elif opcode.name == "MEMOIZE":
            memo[len(memo)] = stack[-1]
        elif opcode.name.endswith("PUT"):
            if int(argument or 0) > (position or 0) + 1:  # Python would allocate a table that long.
                raise ValueError("it is damaged")
            memo[argument] = stack[-1]
        elif opcode.name.endswith("GET") or opcode.name == "DUP":
            stack.append(stack[-1] if opcode.name == "DUP" else memo[argument])
        else:
            used = _pop(stack, opcode)
            size = used.pop() if opcode.name in _IN_PLACE else [_ITEM_BYTES]
            size[0] += sum(each[0] for each in used)
            size[0] += len(argument) if isinstance(argument, str | bytes | bytearray) else 0
            _check(size[0], limit)
            stack += [size] * len(opcode.stack_after)


def check_content(content: object, limit: int) -> None:
    """Measure what has been loaded. A list that holds itself raises ``RecursionError``."""
    sizes: dict[int, int] = {}

    def measure(value: object) -> int:
        if isinstance(value, np.ndarray):
            return max(value.nbytes, value.size)
        if isinstance(value, str | bytes | bytearray):
            return _ITEM_BYTES + len(value)
        if not isinstance(value, dict | list | tuple | set | frozenset):
            return _ITEM_BYTES
        if id(value) not in sizes:
            items = itertools.chain(value, value.values()) if isinstance(value, dict) else value
            sizes[id(value)] = _ITEM_BYTES + sum(map(measure, items))
            _check(sizes[id(value)], limit)
        return sizes[id(value)]

    measure(content)


def _pop(stack: list[list[int] | None], opcode: pickletools.OpcodeInfo) -> list[list[int]]:
    """Take an opcode's operands, from the top down."""
    taken = []
    count = len(opcode.stack_before)
    if pickletools.markobject in opcode.stack_before:
        count = opcode.stack_before.index(pickletools.markobject)
        while stack[-1] is not None:
            taken.append(stack.pop())
        stack.pop()
    taken += [stack.pop() for _ in range(count)]
    return [size for size in taken if size is not None]


def _check(size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"it repeats its parts until they are over {limit >> 20:,} MiB, which is the limit")
