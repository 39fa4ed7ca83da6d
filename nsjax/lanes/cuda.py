"""A program on an NVIDIA GPU, as one kernel with an instance in each thread. The driver assembles it."""

import ctypes
import functools
import math
from string import Template
from typing import Any

import jax
from jax import Array

from nsjax.lanes import emit_llvm, xla_handler
from nsjax.lanes.program import Program
from nsjax.lanes.xla_handler import llvm

_WARP = 32
# More warps than this would queue, each holding its scratch memory.
_MOST_WARPS = 1024

_KERNEL = Template("""
define ptx_kernel void @kernel(ptr %inputs, ptr %outputs, ptr %scratch, i64 %count) {
entry:
  %thread.32 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %warp.32 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %warps.32 = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %thread = zext i32 %thread.32 to i64
  %warp = zext i32 %warp.32 to i64
  %warps = zext i32 %warps.32 to i64
  %own.scratch = getelementptr [$scratch x [$warp x $number]], ptr %scratch, i64 %warp, i64 0, i64 %thread
  %before = mul i64 %warp, $warp
  %first = add i64 %before, %thread
  %stride = mul i64 %warps, $warp
  br label %next
next:
  %instance = phi i64 [ %first, %entry ], [ %later, %compute ]
  %left = icmp ult i64 %instance, %count
  br i1 %left, label %compute, label %done
compute:
  %from = getelementptr [$inputs x $number], ptr %inputs, i64 %instance
  %to = getelementptr [$outputs x $number], ptr %outputs, i64 %instance
  call void @program(ptr %from, ptr %to, ptr %own.scratch)
  %later = add i64 %instance, %stride
  br label %next
done:
  ret void
}
""")

_EXECUTE = Template("""
@failure = private constant [$length x i8] c"$failure\\00"

define internal ptr @execute(
    ptr %api, ptr %context, ptr %inputs, ptr %outputs, ptr %scratch, i64 %count, i64 %workers) {
  %query = alloca { i64, ptr, ptr, ptr }
  %report = alloca { i64, ptr, ptr, i32 }
  %values = alloca { ptr, ptr, ptr, i64 }
  %arguments = alloca [4 x ptr]
  %query.2 = insertvalue { i64, ptr, ptr, ptr } { i64 32, ptr null, ptr null, ptr null }, ptr %context, 2
  store { i64, ptr, ptr, ptr } %query.2, ptr %query
  %no.stream = call ptr @xla(ptr %api, i64 $stream_get, ptr %query)
  %found = icmp eq ptr %no.stream, null
  br i1 %found, label %launch, label %lost
lost:
  ret ptr %no.stream
launch:
  %stream.at = getelementptr ptr, ptr %query, i64 3
  %stream = load ptr, ptr %stream.at
$arguments
  %warps = trunc i64 %workers to i32
  %status = call i32 inttoptr (i64 $launch to ptr)(ptr inttoptr (i64 $kernel to ptr),
    i32 %warps, i32 1, i32 1, i32 $warp, i32 1, i32 1, i32 0, ptr %stream, ptr %arguments, ptr null)
  %launched = icmp eq i32 %status, 0
  br i1 %launched, label %done, label %failed
failed:
  store { i64, ptr, ptr, i32 } { i64 28, ptr null, ptr @failure, i32 13 }, ptr %report
  %error = call ptr @xla(ptr %api, i64 $error_create, ptr %report)
  ret ptr %error
done:
  ret ptr null
}
""")

_ARGUMENT = Template("""
  %value.$index = getelementptr ptr, ptr %values, i64 $index
  store $value, ptr %value.$index
  %argument.$index = getelementptr ptr, ptr %arguments, i64 $index
  store ptr %value.$index, ptr %argument.$index
""")


def call(program: Program, inputs: Array) -> Array:
    """From `[instances, program.inputs]` to `[instances, program.outputs]`."""
    warps = min(math.ceil(len(inputs) / _WARP), _MOST_WARPS)
    shapes = [(len(inputs), program.outputs), (warps, program.scratch, _WARP)]
    results = [jax.ShapeDtypeStruct(shape, program.dtype) for shape in shapes]
    return jax.ffi.ffi_call(_target(program), results)(inputs)[0]


def ptx(program: Program) -> str:
    """For the oldest card that JAX supports. The driver adapts it to the one at hand."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine(cpu="sm_60", opt=2)
    source = emit_llvm.emit(program, lanes=1, scratch_stride=_WARP) + _KERNEL.substitute(
        number=emit_llvm.number_type(program),
        warp=_WARP,
        inputs=program.inputs,
        outputs=program.outputs,
        scratch=program.scratch,
    )
    return machine.emit_assembly(xla_handler.parse(source, machine))


@functools.lru_cache(maxsize=64)
def _target(program: Program) -> str:
    code, driver = ptx(program), ctypes.CDLL("libcuda.so.1")
    # A library belongs to no context, so one serves every card.
    library, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    _check(
        driver, driver.cuLibraryLoadData(ctypes.byref(library), code.encode(), None, None, 0, None, None, 0)
    )
    _check(driver, driver.cuLibraryGetKernel(ctypes.byref(kernel), library, b"kernel"))
    values = ("ptr %inputs", "ptr %outputs", "ptr %scratch", "i64 %count")
    failure = "The CUDA driver could not launch nsjax's kernel"
    source = _EXECUTE.substitute(
        arguments="".join(_ARGUMENT.substitute(index=i, value=value) for i, value in enumerate(values)),
        launch=ctypes.cast(driver.cuLaunchKernel, ctypes.c_void_p).value,
        kernel=kernel.value,
        warp=_WARP,
        failure=failure,
        length=len(failure) + 1,
        stream_get=xla_handler.STREAM_GET,
        error_create=xla_handler.ERROR_CREATE,
    )
    return xla_handler.register(source, "CUDA", identity=code)


def _check(driver: Any, status: int) -> None:
    if status:
        message = ctypes.c_char_p()
        driver.cuGetErrorString(status, ctypes.byref(message))
        raise RuntimeError(f"The CUDA driver could not load nsjax's kernel: {message.value!r}")
