"""Makes a library's collection on a Qdrant server, and keeps it as the settings ask."""

from contextlib import suppress
from typing import Literal, NamedTuple

from qdrant_client import QdrantClient, models

from storage.errors import StorageError
from storage.index.base import CONTENT_KEY, DENSE, SPARSE

OLDEST_SERVER = (1, 19)  # the first that weighs a word by the documents searched, and not by all

# The small copies stay in memory, wherever the full vectors are.
QUANTIZATIONS: dict[str, models.ScalarQuantization | models.BinaryQuantization] = {
    "int8": models.ScalarQuantization(
        scalar=models.ScalarQuantizationConfig(type=models.ScalarType.INT8, always_ram=True)
    ),
    "binary": models.BinaryQuantization(binary=models.BinaryQuantizationConfig(always_ram=True)),
}


class Tuning(NamedTuple):
    """None leaves a choice to the server, and an existing collection as it is."""

    shards: int | None = None
    replicas: int | None = None
    batch_size: int = 128  # points in a request
    retries: int = 3
    quantization: Literal["none", "int8", "binary"] | None = None
    on_disk: bool | None = None  # for the full vectors; by default they go there if they are quantised
    oversampling: float = 4.0

    @property
    def vectors_on_disk(self) -> bool | None:
        if self.on_disk is None and self.quantization:
            return self.quantization != "none"
        return self.on_disk


def check_version(client: QdrantClient) -> None:
    """An older server would ignore what it does not know, and rank differently without a word."""
    version = client.info().version
    with suppress(ValueError):
        if tuple(map(int, version.split(".")[:2])) >= OLDEST_SERVER:
            return
    raise StorageError(
        f"The Qdrant server at QDRANT_URL has version {version[:20]}, and Footnote's keyword search needs "
        f"{OLDEST_SERVER[0]}.{OLDEST_SERVER[1]} or later. Upgrade the server."
    )


def create(client: QdrantClient, name: str, dimension: int, tuning: Tuning) -> None:
    dense = models.VectorParams(size=dimension, distance=models.Distance.DOT, on_disk=tuning.vectors_on_disk)
    client.create_collection(
        name,
        vectors_config={DENSE: dense},
        sparse_vectors_config={SPARSE: _sparse(tuning)},
        quantization_config=QUANTIZATIONS.get(tuning.quantization or ""),
        shard_number=tuning.shards,
        replication_factor=tuning.replicas,
    )


def adjust(client: QdrantClient, name: str, tuning: Tuning) -> None:
    """The server converts a collection in the background. Only a change is sent, since it starts that."""
    if tuning.vectors_on_disk is None:
        return
    config = client.get_collection(name).config
    wanted = QUANTIZATIONS.get(tuning.quantization or "")
    if tuning.quantization and type(config.quantization_config) is not type(wanted):
        client.update_collection(name, quantization_config=wanted or models.Disabled.DISABLED)
    assert isinstance(config.params.vectors, dict) and config.params.sparse_vectors
    if _is_on_disk(config.params.vectors[DENSE]) != tuning.vectors_on_disk:
        dense = models.VectorParamsDiff(on_disk=tuning.vectors_on_disk)
        client.update_collection(name, vectors_config={DENSE: dense})
    if _is_on_disk(config.params.sparse_vectors[SPARSE].index) != tuning.vectors_on_disk:
        client.update_collection(name, sparse_vectors_config={SPARSE: _sparse(tuning)})


def index_contents(client: QdrantClient, name: str) -> None:
    """Before any point, so that the graph gets links for searching within a document."""
    client.create_payload_index(name, CONTENT_KEY, models.PayloadSchemaType.KEYWORD)


def _sparse(tuning: Tuning) -> models.SparseVectorParams:
    index = models.SparseIndexParams(on_disk=tuning.vectors_on_disk)
    return models.SparseVectorParams(index=index, modifier=models.Modifier.IDF)


def _is_on_disk(part: models.VectorParams | models.SparseIndexParams | None) -> bool:
    if part is None:
        return False
    return part.memory == models.Memory.COLD if part.memory else bool(part.on_disk)
