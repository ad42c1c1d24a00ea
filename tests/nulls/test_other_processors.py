"""One seed gives the same samples on every processor."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.reference import network_of, random_weights
from triads_cli.nulls.binary import fit_binary, fit_bipartite
from triads_cli.nulls.keys import stream
from triads_cli.nulls.models import MODELS
from triads_cli.nulls.sampling import ensemble

SHAPES = [(12, 0.08), (30, 0.05), (60, 0.02), (40, 0.6), (150, 0.02), (400, 0.01), (900, 0.01)]


def links_drawn(multipliers):
    batch = ensemble(multipliers, None, stream(0)).draw(range(40))
    return np.concatenate([batch.offsets, batch.source, batch.target])


def all_links_drawn():
    networks = [network_of(random_weights(seed, *shape)) for seed, shape in enumerate(SHAPES * 3)]
    fits = [fit_binary(network, model) for network in networks for model in MODELS.values()]
    fits.append(fit_bipartite(random_weights(0, 300, 0.05)[:40] > 0))
    return np.concatenate([links_drawn(fit.multipliers) for fit in fits])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("nodes", "density"), SHAPES)
def test_samples_ignore_the_gauge_and_the_last_digits_of_the_multipliers(model, nodes, density):
    fit = fit_binary(network_of(random_weights(1, nodes, density)), MODELS[model]).multipliers
    shift = np.array([[0.37], [-0.37], [0]])[: len(fit.log_x)] + np.random.default_rng(0).normal(
        0, 1e-11, fit.log_x.shape
    )
    assert np.array_equal(links_drawn(fit), links_drawn(fit._replace(log_x=fit.log_x + shift)))


def test_samples_ignore_which_solution_the_linear_program_finds():
    weight = random_weights(0, 200, 0.02)
    weight[weight.T > 0] = 0
    fit = fit_binary(network_of(weight), MODELS["reciprocal"]).multipliers
    # Without mutual pairs, any negative levels for them say the same.
    one, other = (
        np.vstack([fit.levels[:2], -1 - np.random.default_rng(seed).integers(0, 9, len(weight))]) for seed in (0, 1)
    )
    assert np.array_equal(links_drawn(fit._replace(levels=one)), links_drawn(fit._replace(levels=other)))


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names processors of the x86 family")
def test_an_older_processor_draws_the_same_links(tmp_path):
    older = {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "", "OPENBLAS_CORETYPE": "Nehalem"}
    program = f"import sys, numpy, {__name__} as this; numpy.save(sys.argv[1], this.all_links_drawn())"
    command = [sys.executable, "-c", program, tmp_path / "links.npy"]
    subprocess.run(command, env=os.environ | older, cwd=Path(__file__).parents[2], check=True)
    assert np.array_equal(np.load(tmp_path / "links.npy"), all_links_drawn())
