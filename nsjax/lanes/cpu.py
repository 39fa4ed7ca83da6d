"""A program on the CPU: a vector of instances at a time, shared out over XLA's own threads."""

import functools
import math
import os
from string import Template

import jax
from jax import Array

from nsjax.lanes import emit_llvm, xla_handler
from nsjax.lanes.program import Program
from nsjax.lanes.xla_handler import llvm

# Waking a thread costs about as much as running a program of this size.
_WORTH_A_THREAD = 8000

_EXECUTE = Template("""
declare ptr @malloc(i64)
declare void @free(ptr)

; Vectors claimed, vectors finished, workers arrived, owners; then inputs, outputs, scratch and the count.
%Job = type { i64, i64, i64, i64, ptr, ptr, ptr, i64 }

; The caller works too, and waits only for vectors that are being computed. So a busy pool cannot block it.
define internal ptr @execute(
    ptr %api, ptr %context, ptr %inputs, ptr %outputs, ptr %scratch, i64 %count, i64 %workers) {
entry:
  %request = alloca { i64, ptr, ptr, ptr, ptr }
  %discard = alloca { i64, ptr, ptr }
  %job = call ptr @malloc(i64 64)
  %job.3 = insertvalue %Job zeroinitializer, i64 %workers, 3
  %job.4 = insertvalue %Job %job.3, ptr %inputs, 4
  %job.5 = insertvalue %Job %job.4, ptr %outputs, 5
  %job.6 = insertvalue %Job %job.5, ptr %scratch, 6
  %job.7 = insertvalue %Job %job.6, i64 %count, 7
  store %Job %job.7, ptr %job
  %request.2 = insertvalue { i64, ptr, ptr, ptr, ptr }
    { i64 40, ptr null, ptr null, ptr @help, ptr null }, ptr %context, 2
  %request.4 = insertvalue { i64, ptr, ptr, ptr, ptr } %request.2, ptr %job, 4
  store { i64, ptr, ptr, ptr, ptr } %request.4, ptr %request
  br label %recruit
recruit:
  %recruited = phi i64 [ 1, %entry ], [ %one.more, %schedule ], [ %one.more, %no.pool ]
  %one.more = add i64 %recruited, 1
  %enough = icmp uge i64 %recruited, %workers
  br i1 %enough, label %join, label %schedule
schedule:
  %error = call ptr @xla(ptr %api, i64 $schedule, ptr %request)
  %scheduled = icmp eq ptr %error, null
  br i1 %scheduled, label %recruit, label %no.pool
no.pool:
  %discard.2 = insertvalue { i64, ptr, ptr } { i64 24, ptr null, ptr null }, ptr %error, 2
  store { i64, ptr, ptr } %discard.2, ptr %discard
  call ptr @xla(ptr %api, i64 $destroy, ptr %discard)
  call void @release(ptr %job)
  br label %recruit
join:
  call void @work(ptr %job)
  %finished.at = getelementptr %Job, ptr %job, i32 0, i32 1
  br label %wait
wait:
  %finished = load atomic i64, ptr %finished.at acquire, align 8
  %covered = mul i64 %finished, $lanes
  %all = icmp uge i64 %covered, %count
  br i1 %all, label %done, label %wait
done:
  call void @release(ptr %job)
  ret ptr null
}

define internal void @help(ptr %job) {
  call void @work(ptr %job)
  call void @release(ptr %job)
  ret void
}

; A helper may arrive after the caller has left, so the last owner frees the job.
define internal void @release(ptr %job) {
  %owners.at = getelementptr %Job, ptr %job, i32 0, i32 3
  %owners = atomicrmw sub ptr %owners.at, i64 1 acq_rel
  %last = icmp eq i64 %owners, 1
  br i1 %last, label %free, label %done
free:
  call void @free(ptr %job)
  br label %done
done:
  ret void
}

define internal void @work(ptr %job) {
entry:
  %lanes.in = alloca [$inputs x <$lanes x $number>]
  %lanes.out = alloca [$outputs x <$lanes x $number>]
  %finished.at = getelementptr %Job, ptr %job, i32 0, i32 1
  %arrived.at = getelementptr %Job, ptr %job, i32 0, i32 2
  %task.at = getelementptr %Job, ptr %job, i32 0, i32 4
  %task = load { ptr, ptr, ptr, i64 }, ptr %task.at
  %inputs = extractvalue { ptr, ptr, ptr, i64 } %task, 0
  %outputs = extractvalue { ptr, ptr, ptr, i64 } %task, 1
  %scratch = extractvalue { ptr, ptr, ptr, i64 } %task, 2
  %count = extractvalue { ptr, ptr, ptr, i64 } %task, 3
  %worker = atomicrmw add ptr %arrived.at, i64 1 monotonic
  %own.scratch = getelementptr [$scratch x <$lanes x $number>], ptr %scratch, i64 %worker
  %last = sub i64 %count, 1
  br label %claim
claim:
  %vector = atomicrmw add ptr %job, i64 1 monotonic
  %first = mul i64 %vector, $lanes
  %left = icmp ult i64 %first, %count
  br i1 %left, label %gather, label %done
gather:
  ; Lanes past the end repeat the last instance, so they ask for no work of their own.
  %lane = phi i64 [ 0, %claim ], [ %next.lane, %gather ]
  %wanted = add i64 %first, %lane
  %instance = call i64 @llvm.umin.i64(i64 %wanted, i64 %last)
  %from = getelementptr [$inputs x $number], ptr %inputs, i64 %instance
  %into = getelementptr $number, ptr %lanes.in, i64 %lane
  call void @copy(ptr %from, i64 1, ptr %into, i64 $lanes, i64 $inputs)
  %next.lane = add i64 %lane, 1
  %full = icmp eq i64 %next.lane, $lanes
  br i1 %full, label %compute, label %gather
compute:
  call void @program(ptr %lanes.in, ptr %lanes.out, ptr %own.scratch)
  br label %scatter
scatter:
  %row = phi i64 [ %first, %compute ], [ %next.row, %scatter ]
  %its.lane = sub i64 %row, %first
  %result = getelementptr $number, ptr %lanes.out, i64 %its.lane
  %place = getelementptr [$outputs x $number], ptr %outputs, i64 %row
  call void @copy(ptr %result, i64 $lanes, ptr %place, i64 1, i64 $outputs)
  %next.row = add i64 %row, 1
  %emptied = icmp eq i64 %row, %instance
  br i1 %emptied, label %report, label %scatter
report:
  atomicrmw add ptr %finished.at, i64 1 release
  br label %claim
done:
  ret void
}

define internal void @copy(ptr %from, i64 %from.stride, ptr %to, i64 %to.stride, i64 %count) {
entry:
  br label %loop
loop:
  %source = phi ptr [ %from, %entry ], [ %next.source, %loop ]
  %target = phi ptr [ %to, %entry ], [ %next.target, %loop ]
  %left = phi i64 [ %count, %entry ], [ %fewer, %loop ]
  %value = load $number, ptr %source
  store $number %value, ptr %target
  %next.source = getelementptr $number, ptr %source, i64 %from.stride
  %next.target = getelementptr $number, ptr %target, i64 %to.stride
  %fewer = sub i64 %left, 1
  %over = icmp eq i64 %fewer, 0
  br i1 %over, label %done, label %loop
done:
  ret void
}
""")


def call(program: Program, inputs: Array) -> Array:
    """From `[instances, program.inputs]` to `[instances, program.outputs]`."""
    lanes = vector_bytes() // program.dtype.itemsize
    vectors = math.ceil(len(inputs) / lanes)
    workers = min(os.cpu_count() or 1, vectors, 1 + vectors * program.size // _WORTH_A_THREAD)
    shapes = [(len(inputs), program.outputs), (workers, program.scratch, lanes)]
    results = [jax.ShapeDtypeStruct(shape, program.dtype) for shape in shapes]
    return jax.ffi.ffi_call(_target(program, lanes), results)(inputs)[0]


def vector_bytes() -> int:
    """The width of AVX-512, of AVX, or else of SSE and NEON."""
    features = llvm.get_host_cpu_features()
    return 64 if features.get("avx512f") else 32 if features.get("avx") else 16


def source(program: Program, lanes: int) -> str:
    execute = _EXECUTE.substitute(
        number=emit_llvm.number_type(program),
        lanes=lanes,
        inputs=program.inputs,
        outputs=program.outputs,
        scratch=program.scratch,
        schedule=xla_handler.THREAD_POOL_SCHEDULE,
        destroy=xla_handler.ERROR_DESTROY,
    )
    return xla_handler.HANDLER + execute + emit_llvm.emit(program, lanes)


@functools.lru_cache(maxsize=64)
def _target(program: Program, lanes: int) -> str:
    return xla_handler.register(source(program, lanes))
