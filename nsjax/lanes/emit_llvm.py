"""A program as LLVM's assembly language, over vectors with a lane for each instance."""

import struct
from typing import Any

from nsjax.lanes.program import Block, Column, Instruction, Program

_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"less": "olt", "less_equal": "ole"}
_INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "round": "rint"}


def number_type(program: Program) -> str:
    return {4: "float", 8: "double"}[program.dtype.itemsize]


def emit(program: Program, lanes: int) -> str:
    """The function `@program(inputs, outputs, scratch)`. Each points to an array of `lanes`-wide values."""
    return _Emitter(program, lanes).function()


class _Emitter:
    def __init__(self, program: Program, lanes: int) -> None:
        self.program, self.lanes = program, lanes
        self.number = number_type(program)
        self.real, self.mask = f"<{lanes} x {self.number}>", f"<{lanes} x i1>"
        self.suffix = f"v{lanes}f{8 * program.dtype.itemsize}"
        self.names: dict[Any, str] = {}
        self.lines: list[str] = []

    def function(self) -> str:
        self.block_body(self.program.main)
        variables = [x for x in self.names if isinstance(x, Column)]
        bits = 8 * self.program.dtype.itemsize * self.lanes
        return "\n".join(
            [
                *(
                    f"declare {self.real} @llvm.{name}.{self.suffix}({self.real})"
                    for name in _INTRINSICS.values()
                ),
                "define internal void @program(",
                "ptr noalias %inputs, ptr noalias %outputs, ptr noalias %scratch)",
                f'nounwind "min-legal-vector-width"="{bits}" {{',
                *(f"{self.name(variable)} = alloca {self.real}" for variable in variables),
                *self.lines,
                "ret void\n}",
            ]
        )

    def name(self, x: Any) -> str:
        if isinstance(x, Instruction | Block | Column):
            return self.names.setdefault(x, f"%v{len(self.names)}")
        # LLVM spells a float of either size as the bits of a double.
        return f"splat ({self.number} 0x{struct.pack('>d', self.program.dtype.type(x)).hex()})"

    def block_body(self, block: Block) -> None:
        for item in block.body:
            if isinstance(item, Instruction):
                self.instruction(item)
                continue
            label = self.name(item)
            branch = f"label {label}, label {label}.end"
            entry = f"br i1 {self.any(item)}, {branch}" if item.kind == "if" else f"br label {label}"
            self.lines += [entry, f"{label[1:]}:"]
            self.block_body(item)
            leave = f"br i1 {self.any(item)}, {branch}" if item.kind == "repeat" else f"br label {label}.end"
            self.lines += [leave, f"{label[1:]}.end:"]

    def any(self, block: Block) -> str:
        if not isinstance(block.condition, Instruction):
            return "true" if block.condition else "false"
        condition, name = self.name(block.condition), self.name(block)
        self.lines.append(f"{name}.bits = bitcast {self.mask} {condition} to i{self.lanes}")
        self.lines.append(f"{name}.any = icmp ne i{self.lanes} {name}.bits, 0")
        return f"{name}.any"

    def instruction(self, item: Instruction) -> None:
        name, real, write = self.name(item), self.real, self.lines.append
        align = f"align {self.program.dtype.itemsize}"
        match item.operation, *item.operands:
            case "input", position:
                write(f"{name}.at = getelementptr {real}, ptr %inputs, i64 {position}")
                write(f"{name} = load {real}, ptr {name}.at, {align}")
            case "output", position, value:
                write(f"{name}.at = getelementptr {real}, ptr %outputs, i64 {position}")
                write(f"store {real} {self.name(value)}, ptr {name}.at, {align}")
            case "row", number:
                write(f"{name}.lane = extractelement {real} {self.name(number)}, i32 0")
                write(f"{name}.index = fptosi {self.number} {name}.lane to i32")
                write(f"{name} = getelementptr {real}, ptr %scratch, i32 {name}.index")
            case "load", column, row:
                write(f"{name} = load {real}, ptr {self.address(name, column, row)}, {align}")
            case "store", column, row, value:
                write(f"store {real} {self.name(value)}, ptr {self.address(name, column, row)}, {align}")
            case operation, *operands:
                write(f"{name} = {self.expression(operation, *map(self.name, operands))}")

    def address(self, name: str, column: Column, row: Instruction | None) -> str:
        if row is None:
            return self.name(column)
        offset = self.program.offsets[column]
        self.lines.append(f"{name}.at = getelementptr {self.real}, ptr {self.name(row)}, i64 {offset}")
        return f"{name}.at"

    def expression(self, operation: str, *operands: str) -> str:
        real, listed = self.real, ", ".join(operands)
        if operation in _ARITHMETIC:
            # `contract` allows fused multiply-adds, and no other liberty with rounding.
            return f"{_ARITHMETIC[operation]} contract {real} {listed}"
        if operation in _COMPARISONS:
            return f"fcmp {_COMPARISONS[operation]} {real} {listed}"
        if operation in _INTRINSICS:
            return f"call {real} @llvm.{_INTRINSICS[operation]}.{self.suffix}({real} {listed})"
        if operation == "negate":
            return f"fneg {real} {listed}"
        if operation == "select":
            return f"select {self.mask} {operands[0]}, {real} {operands[1]}, {real} {operands[2]}"
        return f"{operation} {self.mask} {listed}"
