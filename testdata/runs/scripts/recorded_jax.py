"""JAX with Orbax, recorded by chiphours.Job. Arguments: the step to die after."""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import orbax.checkpoint as ocp

import chiphours
from chiphours.integrations.orbax import CheckpointLogger
from stopwatch import Stopwatch

jax.config.update("jax_compilation_cache_dir", "compiled")
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@jax.jit
def train_step(weights, batch):
    def loss(weights):
        return jnp.mean((jnp.tanh(jnp.tanh(batch @ weights["a"]) @ weights["b"]) - batch) ** 2)

    return jax.tree.map(lambda weight, slope: weight - 0.01 * slope, weights, jax.grad(loss)(weights))


watch = Stopwatch(Path(), int(sys.argv[1]))
watch.mark()
with chiphours.Job("jax-orbax") as job:
    with job.phase("training_prep"):
        manager = ocp.CheckpointManager(Path("checkpoints").absolute(), logger=CheckpointLogger())
        batch = jax.random.normal(jax.random.key(0), (2048, 1536))
        weights = dict.fromkeys("ab", batch[:1536] / 40)
        if (saved := manager.latest_step()) is not None:
            weights = manager.restore(saved, args=ocp.args.StandardRestore(weights))
    for step in range(0 if saved is None else saved + 1, 80):
        job.step(jnp.asarray(step))
        watch.start()
        with chiphours.timed("train_step"):
            weights = jax.block_until_ready(train_step(weights, batch))
        watch.lap("step", step)
        watch.kill_if_due(step)
        if step % 20 == 19:
            manager.save(step, args=ocp.args.StandardSave(weights))
            watch.lap("save", step)
    manager.close()
watch.mark()
