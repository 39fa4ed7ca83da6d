"""The compiler behind the fused back end, and its emitters."""

from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import KEY
from robots import assert_agrees, drifting, gymnasium_steps, step_program

import nsjax
from nsjax import lanes
from nsjax.lanes import cpu, kernel, xla_handler
from nsjax.physics.fused import solver

NUMBERS = np.random.default_rng(0).normal(0, 3, (1001, 4))


def doubled_if_above_one(_, numbers):
    table, total = lanes.Table(), lanes.Variable(0.0)
    for number in numbers:
        with lanes.if_any(number > 1):
            table.append((lanes.where(number > 1, number, 0.0), 2.0, lanes.Variable(0.0)))
    for number, factor, product in table:
        product.value = number * factor
    for *_, product in table:
        total.value += product.value
    return total.value


def halvings(_, numbers):
    """A loop whose length differs between lanes."""
    size, count = lanes.Variable(abs(numbers[0])), lanes.Variable(0.0)

    def halve(_):
        large = size.value > 0.01
        size.value, count.value = size.value / 2, count.value + lanes.where(large, 1.0, 0.0)
        return large

    lanes.repeat(halve, 100)
    return count.value


def trigonometry(_, angles):
    return lanes.sin(angles), lanes.cos(angles)


def batched(function, native=True):
    return jax.jit(jax.vmap(lambda x: lanes.run(function, None, x, native=native)))


def program_of(function, count=4):
    return kernel.trace(function, None, jax.tree.structure((0,)), ((count,),), np.dtype("float32"))[0]


def expected_sums(numbers):
    return (2 * numbers * (numbers > 1)).sum(-1)


@pytest.mark.parametrize("native", [True, False], ids=["machine code", "JAX operations"])
def test_tables_loops_and_series_equal_numpy(native, x64):
    tolerance = 1e-13 if x64 else 1e-6
    sums = batched(doubled_if_above_one, native)(NUMBERS)
    np.testing.assert_allclose(sums, expected_sums(NUMBERS), rtol=tolerance)
    counts = np.maximum(np.ceil(np.log2(np.abs(NUMBERS[:, 0]) / 0.01)), 0)
    np.testing.assert_array_equal(batched(halvings, native)(NUMBERS), counts)
    angles = np.float32(30 * NUMBERS).astype(float)
    np.testing.assert_allclose(
        batched(trigonometry, native)(angles), (np.sin(angles), np.cos(angles)), rtol=0, atol=tolerance
    )


def test_constants_fold_repeats_are_shared_and_unused_work_is_dropped():
    def wasteful(_, x):
        lanes.sqrt(x[2])
        return (np.eye(4) @ x)[0] * x[1] + x[1] * x[0] + (x[3] - x[3])

    operations = [item.operation for item in program_of(wasteful).main.walk()]
    assert operations == ["input", "input", "multiply", "add", "output"]


def test_work_that_a_loop_does_not_change_is_done_before_it():
    program = program_of(lambda _, x: lanes.fori_loop(0, 3, lambda _, y: y + lanes.sqrt(x[0]), x[1]))
    assert "sqrt" in [getattr(item, "operation", None) for item in program.main.body]


def test_a_traced_number_cannot_steer_python():
    with pytest.raises(TypeError, match="use where or if_any"):
        program_of(lambda _, x: x[0] if x[0] > 0 else x[1])


@pytest.mark.parametrize("count", [0, 1, 15, 16, 17, 1001])
def test_any_batch_size(count):
    np.testing.assert_allclose(
        batched(doubled_if_above_one)(NUMBERS[:count]), expected_sums(NUMBERS[:count]), 1e-6
    )


def test_eagerly_and_inside_nested_maps_and_scans():
    def one(x):
        return lanes.run(doubled_if_above_one, None, x)

    cube = NUMBERS.reshape(7, 11, 13, 4)
    nested = jax.lax.map(jax.vmap(jax.vmap(one), in_axes=1, out_axes=1), cube)
    np.testing.assert_allclose(nested, expected_sums(cube), 1e-6)
    with jax.disable_jit():
        assert one(np.arange(4.0)) == 10


def test_many_threads_can_call_at_once():
    call, numbers = batched(doubled_if_above_one), np.tile(NUMBERS, (20, 1))
    with ThreadPoolExecutor(8) as pool:
        for shift, sums in enumerate(
            pool.map(lambda shift: np.asarray(call(numbers + shift % 3)), range(200))
        ):
            np.testing.assert_allclose(sums, expected_sums(numbers + shift % 3), 1e-5)


def test_a_gradient_is_refused_by_name():
    with pytest.raises(TypeError, match="Fused physics has no derivative"):
        jax.grad(lambda x: lanes.run(doubled_if_above_one, None, x))(jnp.ones(4))


# In the next two tests, a frame_skip that no other test uses makes sure of a fresh compilation.
@pytest.mark.parametrize(("width", "skip"), [(16, 6), (32, 7), (64, 8)], ids=["NEON", "AVX2", "AVX-512"])
def test_each_vector_width_gives_the_same_physics(width, skip, monkeypatch):
    monkeypatch.setattr(cpu, "vector_bytes", lambda: width)
    steps = gymnasium_steps("Hopper-v5", 300, frame_skip=skip)
    assert_agrees(drifting("Hopper-v5", frame_skip=skip), steps, x64=False)


def test_the_line_search_alone_converges(monkeypatch):
    monkeypatch.setattr(solver, "FULL_STEPS", 0)
    with jax.enable_x64():
        assert_agrees(
            drifting("Ant-v5", frame_skip=6), gymnasium_steps("Ant-v5", 300, frame_skip=6), x64=True
        )


@pytest.mark.parametrize("id", ["Hopper-v5", "Swimmer-v5"])
def test_as_jax_operations_the_physics_is_the_same(id):
    with jax.enable_x64():
        assert_agrees(drifting(id, backend="fused-jax"), gymnasium_steps(id, 300), x64=True)


def test_a_robot_compiles_for_arm():
    env = nsjax.make("Hopper-v5")
    program = step_program(env, env.reset(KEY)[0])
    xla_handler.llvm.initialize_all_targets()
    xla_handler.llvm.initialize_all_asmprinters()
    arm = xla_handler.llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
    source = cpu.source(program, lanes=4)
    assert "fmla\tv" in arm.emit_assembly(xla_handler.parse(source, arm))
