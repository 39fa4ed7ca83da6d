"""Machine code that XLA can call, with no C compiler and no Python in the way.

The types are those of XLA's stable C interface, `xla/ffi/api/c_api.h`, at version 0.3.
"""

import ctypes
import hashlib
from typing import Any

import jax
import llvmlite.binding

llvm: Any = llvmlite.binding

HANDLER = """
%Version = type { i64, ptr, i32, i32 }
%Metadata = type { i64, %Version, i32 }
%Extension = type { i64, i32, ptr, ptr }
%Api = type { i64, ptr, %Version, ptr, [12 x ptr] }
%Buffer = type { i64, ptr, i32, ptr, i64, ptr }
%Buffers = type { i64, ptr, i64, ptr, ptr }
%Frame = type { i64, ptr, ptr, ptr, i32, %Buffers, %Buffers }

; XLA asks once which version the handler speaks, and afterwards only to execute.
define ptr @handler(ptr %frame.at) {
  %frame = load %Frame, ptr %frame.at
  %extension.at = extractvalue %Frame %frame, 1
  %plain = icmp eq ptr %extension.at, null
  br i1 %plain, label %run, label %extended
extended:
  %extension = load %Extension, ptr %extension.at
  %kind = extractvalue %Extension %extension, 1
  %asks = icmp eq i32 %kind, 1
  br i1 %asks, label %describe, label %run
describe:
  %metadata = extractvalue %Extension %extension, 3
  %version = getelementptr %Metadata, ptr %metadata, i32 0, i32 1
  store %Version { i64 24, ptr null, i32 0, i32 3 }, ptr %version
  %traits = getelementptr %Metadata, ptr %metadata, i32 0, i32 2
  store i32 0, ptr %traits
  ret ptr null
run:
  %api = extractvalue %Frame %frame, 2
  %context = extractvalue %Frame %frame, 3
  %arguments = extractvalue %Frame %frame, 5, 4
  %results = extractvalue %Frame %frame, 6, 4
  %input = call { ptr, i64 } @buffer(ptr %arguments, i64 0)
  %output = call { ptr, i64 } @buffer(ptr %results, i64 0)
  %spare = call { ptr, i64 } @buffer(ptr %results, i64 1)
  %inputs = extractvalue { ptr, i64 } %input, 0
  %count = extractvalue { ptr, i64 } %input, 1
  %outputs = extractvalue { ptr, i64 } %output, 0
  %scratch = extractvalue { ptr, i64 } %spare, 0
  %workers = extractvalue { ptr, i64 } %spare, 1
  %error = call ptr @execute(
    ptr %api, ptr %context, ptr %inputs, ptr %outputs, ptr %scratch, i64 %count, i64 %workers)
  ret ptr %error
}

; A buffer's data, and the length of its first axis.
define internal { ptr, i64 } @buffer(ptr %list, i64 %index) {
  %entry = getelementptr ptr, ptr %list, i64 %index
  %buffer.at = load ptr, ptr %entry
  %buffer = load %Buffer, ptr %buffer.at
  %data = extractvalue %Buffer %buffer, 3
  %shape = extractvalue %Buffer %buffer, 5
  %length = load i64, ptr %shape
  %half = insertvalue { ptr, i64 } poison, ptr %data, 0
  %both = insertvalue { ptr, i64 } %half, i64 %length, 1
  ret { ptr, i64 } %both
}

; Calls the function at `index` in XLA's table.
define internal ptr @xla(ptr %api, i64 %index, ptr %arguments) {
  %entry = getelementptr %Api, ptr %api, i32 0, i32 4, i64 %index
  %function = load ptr, ptr %entry
  %error = call ptr %function(ptr %arguments)
  ret ptr %error
}
"""

ERROR_DESTROY, THREAD_POOL_SCHEDULE = 2, 11

# Compiled executables point into these for as long as the process lives.
_ENGINES: dict[str, Any] = {}


def host_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), opt=1, jit=True
    )


def parse(source: str, machine: Any) -> Any:
    """A module with its variables in registers. Tracing has done the other optimisations that pay."""
    module = llvm.parse_assembly(source, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return module


def register(source: str) -> str:
    """The name of an FFI target for `source`, which has `HANDLER` and defines `@execute`."""
    name = f"nsjax_{hashlib.sha256(source.encode()).hexdigest()[:24]}"
    if name not in _ENGINES:
        machine = host_machine()
        engine = llvm.create_mcjit_compiler(parse(source, machine), machine)
        engine.finalize_object()
        if _ENGINES.setdefault(name, engine) is engine:
            address = ctypes.c_void_p(engine.get_function_address("handler"))
            jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(address), "cpu")
    return name
