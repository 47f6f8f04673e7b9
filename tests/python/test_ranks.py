"""The adapters in real groups of processes, on loopback: torch.distributed's and JAX's."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import stoker
from frameworks import RECORDS, bars, order, torchrun
from support import python, reserved_port

TRAINED = 301
SHUFFLES = pytest.mark.parametrize("which", [0, 1], ids=["shuffled", "blocks"])


def flat(lists):
    return [item for items in lists for item in items]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """What each of two ranks did until they were killed, and then each of three."""
    folder, script = tmp_path_factory.mktemp("job"), Path(__file__).with_name("torch_rank.py")
    stoker.pack(iter(bars(TRAINED)), folder / "data.stoker", shard_size="16K")
    assert "SIGKILL" in torchrun(script, 2, folder, 8, status=1).stderr
    torchrun(script, 3, folder, 5)
    return [
        [json.loads((folder / f"{rank}-of-{ranks}.json").read_text()) for rank in range(ranks)]
        for ranks in (2, 3)
    ]


@SHUFFLES
def test_a_job_killed_on_two_ranks_and_resumed_on_three_sees_each_record_once(job, which):
    killed, resumed = job
    saved = flat(rank["steps"][which][: rank["saved_step"]] for rank in killed)
    rest = flat(rank["steps"][which] for rank in resumed)
    assert len(flat(saved)) == 80
    assert sorted(flat(saved + rest)) == list(range(TRAINED))
    assert [len(rank["steps"][which]) for rank in resumed] == [15] * 3


@SHUFFLES
def test_the_resumed_model_has_learnt_and_is_judged_on_each_record_once(job, which):
    assert [rank["right"][which] for rank in job[1]] == [[TRAINED, TRAINED]] * 3


def test_keras_on_pytorch_gives_each_rank_a_share_of_the_same_size(job):
    for number, rank in enumerate(job[1]):
        share, whole = rank["keras"]
        assert share == [place % TRAINED for place in range(number, 303, 3)]
        assert whole == list(range(TRAINED))


def surveyed(job, kind):
    """For data sets of several sizes, some under the number of ranks: each rank's batches."""
    surveys = [rank["survey"] for rank in job[1]]
    return [(int(count), [survey[count][kind] for survey in surveys]) for count in surveys[0]]


@pytest.mark.parametrize(
    "kind", ["stored", "blocks unpadded", "stored padded", "shuffled", "blocks"]
)
def test_the_ranks_together_count_each_record_once(job, kind):
    for count, ranks in surveyed(job, kind):
        assert sorted(flat(flat(ranks))) == list(range(count))


@pytest.mark.parametrize(
    "kind", ["stored padded", "shuffled", "blocks", "shuffled whole", "blocks whole"]
)
def test_padded_ranks_have_as_many_batches(job, kind):
    for count, ranks in surveyed(job, kind):
        samples = -(-count // 3)
        batches = samples // 4 if "whole" in kind else -(-samples // 4)
        assert list(map(len, ranks)) == [batches] * 3


JAX_PROCESS = """
    import functools, itertools, json, os
    import jax
    from frameworks import bars

    # JAX has no setting for this, and would listen on the address of the host's name.
    from jaxlib import _jax
    make = _jax.make_gloo_tcp_collectives
    _jax.make_gloo_tcp_collectives = functools.partial(make, interface="lo")

    address, process = sys.argv[1], int(sys.argv[2])
    jax.distributed.initialize(
        address, 2, process, cluster_detection_method="deactivate", coordinator_bind_address=address
    )
    mesh = jax.sharding.Mesh(jax.devices(), ["batch"])
    rows = jax.NamedSharding(mesh, jax.P("batch"))
    gather = jax.jit(lambda batch: batch, out_shardings=jax.NamedSharding(mesh, jax.P()))

    def loader(dataset, batch_size=4, **options):
        fields = ("index", "valid")
        return stoker.jax.Loader(dataset, batch_size, fields=fields, device=rows, **options)

    def seen(batches):
        whole = (jax.device_get(gather(batch)) for batch in batches)
        return [row for index, valid in whole for row in index[valid].tolist()]

    found = {"stored": seen(loader(bars())), "one": seen(loader(bars(1)))}
    for shuffle in True, "blocks":
        before, after = loader(bars(), shuffle=shuffle), loader(bars(), 6, shuffle=shuffle)
        start = seen(itertools.islice(before, 2))
        after.load_state_dict(before.state_dict())
        found[str(shuffle)] = {"start": start, "rest": seen(after), "state": before.state_dict()}

    def by_keras(dataset):
        return [row for (index,) in dataset for row in index.tolist()]

    os.environ["KERAS_BACKEND"] = "jax"
    import keras
    dataset = stoker.keras.PyDataset(bars(8), 2, fields=("index",))
    assert by_keras(dataset) == list(range(process, 8, 2))
    keras.distribution.set_distribution(keras.distribution.DataParallel())
    assert by_keras(dataset) == list(range(8))
    keras.distribution.distribution().auto_shard_dataset = False
    assert by_keras(dataset) == list(range(process, 8, 2))
    print(json.dumps(found), file=open(sys.argv[3], "w"), flush=True)
"""


def test_two_jax_processes_share_global_batches_and_resume(tmp_path):
    def process(number):
        python(JAX_PROCESS, f"127.0.0.1:{port}", number, tmp_path / str(number))
        return json.loads((tmp_path / str(number)).read_text())

    with reserved_port() as port, ThreadPoolExecutor() as pool:
        found, other = pool.map(process, range(2))
    assert found == other
    assert sorted(found["stored"]) == list(range(RECORDS)) and found["one"] == [0]
    assert sorted(found["True"]["start"]) == sorted(order(bars(), 0)[:16])
    for shuffle in True, "blocks":
        start, rest, state = found[str(shuffle)].values()
        assert sorted(start + rest) == list(range(RECORDS))
        alone = stoker.Loader(bars(), 7, shuffle=shuffle, fields=("index",))
        alone.load_state_dict(state)
        assert sorted(flat(index.tolist() for (index,) in alone)) == sorted(rest)
