"""Operators on JAX arrays."""

import os
import subprocess
import sys

import numpy as np
import pytest
import zoo
from oracles import assert_close

import gramsym as gs

jax = pytest.importorskip("jax")
jax.config.update("jax_enable_x64", True)
jnp = jax.numpy


def draw(shape, seed=0):
    return jnp.asarray(np.random.default_rng(seed).normal(size=shape))


@pytest.mark.parametrize("name", zoo.ALL)
def test_values_and_derivatives(name):
    op, matrix = zoo.with_matrix(name)
    c, d = draw((2, *op.column_shape)), draw(op.row_shape, 1)
    product = jax.jit(jax.vmap(op.apply))(c)
    assert isinstance(product, jax.Array)
    assert_close(product.reshape(2, -1), c.reshape(2, -1) @ matrix.T)
    assert_close(jax.jit(jax.grad(op.inner, 1))(d, c[0]).ravel(), d.ravel() @ matrix)
    inverse = np.linalg.pinv(matrix, 1e-12)
    got = jax.jit(jax.jacrev(lambda b: op.solve(b, pseudo=True)))(d)
    assert_close(got.reshape(inverse.shape), inverse, 1e-8)


@pytest.mark.parametrize("name", ["circulant", "unsymmetric banded", "operator", "bending"])
def test_hessians(name):
    op, matrix = zoo.with_matrix(name)
    c = draw(op.column_shape)
    assert_close(jax.jit(jax.hessian(op.energy))(c).reshape(op.shape), matrix + matrix.T)
    assert_close(op.energy(c), op.energy(np.asarray(c)))
    assert_close(op.gradient(1j * c), op.gradient(1j * np.asarray(c)))
    assert_close(op.solve(c, pseudo=True), op.solve(np.asarray(c), pseudo=True))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_low_precision(dtype):
    op = gs.gram(gs.Space.uniform(3, 64, "periodic"), 2)
    c = (100 + jnp.sin(jnp.arange(64) * jnp.pi / 32)).astype(dtype)
    assert op.energy(c).dtype == (op @ c).dtype == dtype
    assert_close(
        float(op.energy(c)), op.energy(np.asarray(c, float)), 4 * float(jnp.finfo(dtype).eps)
    )


def test_two_separate_jits_leak_no_tracer():
    op, c = gs.gram(zoo.BENT, 2), draw(zoo.BENT.dim)
    with jax.checking_leaks():
        energy = jax.jit(lambda z: op.energy(z))(c)
        gradient = jax.jit(jax.grad(lambda z: op.energy(z)))(c)
    assert_close(gradient, 2 * op.toarray() @ c)
    assert_close(energy, c @ gradient / 2)


def test_a_singular_solve_keeps_its_error_type():
    with pytest.raises(gs.SingularError):
        jax.jit(gs.gram(zoo.RING, 2).solve)(draw(8))


def test_distance_and_area():
    c, d = draw((8, 2)), draw((7, 2), 1)
    got = jax.jit(lambda u, v: gs.distance(zoo.RING, u, zoo.LOOP, v) + gs.area(zoo.RING, u))(c, d)
    c, d = np.asarray(c), np.asarray(d)
    assert_close(got, gs.distance(zoo.RING, c, zoo.LOOP, d) + gs.area(zoo.RING, c))


SHARDED = """
import jax, numpy as np, gramsym as gs
from jax.sharding import Mesh, NamedSharding, PartitionSpec
op = gs.gram(gs.Space.uniform(3, 9, "clamped"), 2)
c = np.random.default_rng(0).normal(size=(8, 12)).astype("f4")
spread = jax.device_put(c, NamedSharding(Mesh(jax.devices(), "batch"), PartitionSpec("batch")))
for got, expected in zip(op.energy_and_gradient(spread, 1), op.energy_and_gradient(c, 1)):
    assert [len(shard.data) for shard in got.addressable_shards] == [4, 4]
    assert abs(got - expected).max() < 1e-5 * abs(expected).max()
"""


def test_a_batch_sharded_over_two_devices():
    flags = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", SHARDED], env=os.environ | flags, check=True)
