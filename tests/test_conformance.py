import equinox as eqx
import jax.numpy as jnp
import pytest

import nsjax
from nsjax.domains import POSITIVE
from nsjax.envs import registry
from nsjax.spaces import Box, Discrete

pytestmark = pytest.mark.usefixtures("quick_compile")


@pytest.mark.parametrize(
    ("id", "options"),
    [
        # These families each share one class, and differ in tables.
        *((id, {}) for id in nsjax.registered() if "/" not in id),
        *((f"skagent/{name}", {}) for name in ("D-1", "D-3", "U-3", "resource_extraction")),
        ("nasim/small-gen", {"fully_obs": True}),
        ("InvertedPendulum-v5", {"backend": "mjx"}),
        ("Bridge-v0", {"split_probs": True}),
    ],
)
def test_every_environment_conforms(id, options):
    """`check_env` raises if not, as the broken environments below show."""
    nsjax.check_env(id, **options)


class Walk(nsjax.Dynamics):
    parameters = (nsjax.Parameter("stride", 1.0, POSITIVE, "length of a step"),)
    action_space = Discrete(2)
    observation_space = Box.symmetric(100)

    def reset(self, params, rng):
        return rng.uniform((2,))

    def step(self, params, physical, action, rng):
        return physical + params["stride"] * rng.normal((2,)), 0, False

    def observe(self, physical):
        return physical[:1]


class ChangesType(Walk):
    def reset(self, params, rng):
        return jnp.zeros(2, jnp.int32)


class WeaklyTyped(Walk):
    def reset(self, params, rng):
        return jnp.full(2, 0.0)

    def step(self, params, physical, action, rng):
        return physical + 1.0, 0, False


class OnlyFloat32(Walk):
    def reset(self, params, rng):
        return jnp.zeros(2, jnp.float32)


class OnlyFloat64(Walk):
    def reset(self, params, rng):
        return jnp.zeros(2, jnp.float64)


class WrongShape(Walk):
    def observe(self, physical):
        return physical


class OutOfBounds(Walk):
    observation_space = Box((-9,), (-8,))


class Explodes(Walk):
    def step(self, params, physical, action, rng):
        return physical / 0, 0, False


class NotDeterministic(Walk):
    deterministic = True


class Leaks(Walk):
    def step(self, params, physical, action, rng):
        return physical.at[1].set(params["stride"]), 0, False


@pytest.mark.parametrize(
    ("dynamics", "message"),
    [
        (ChangesType, "reset gives the physical state"),
        (WeaklyTyped, "weakly typed"),
        (OnlyFloat32, "With x64 on: reset gives"),
        (OnlyFloat64, "With x64 off: .*float64"),
        (WrongShape, r"observe gives float32\[2\]"),
        (OutOfBounds, "outside observation_space"),
        (Explodes, "not finite"),
        (NotDeterministic, "step is random"),
        (Leaks, "shows a planner the drifted stride"),
    ],
)
def test_a_broken_environment_is_caught(dynamics, message):
    with pytest.raises(nsjax.ConformanceError, match=message):
        nsjax.check_env(dynamics())


def test_a_registered_environment_that_compiles_again_is_caught(monkeypatch):
    class Unstable(Walk):
        token: object = eqx.field(static=True, default_factory=object)

    monkeypatch.setattr(registry, "_FACTORIES", {})
    nsjax.register("Walk-v0", Walk)
    nsjax.register("Unstable-v0", Unstable)
    nsjax.check_env("Walk-v0")
    with pytest.raises(nsjax.ConformanceError, match="compiled again"):
        nsjax.check_env("Unstable-v0")
