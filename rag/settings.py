"""The one frozen settings object. `.env.example` describes each variable."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self
from urllib.parse import urlsplit

import platformdirs
from dotenv import dotenv_values
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    SecretStr,
    ValidationError,
    ValidationInfo,
    create_model,
    field_validator,
)

from rag.errors import InvalidInput
from rag.types import Wait
from rag.vendors import QUOTES, VENDORS, Capability

# Every other variable is its field's name in capitals.
PREFIXED = {"data_dir", "cache_dir", "collection", "url", "token", "allowed_hosts", "allowed_origins"}


def _provider_fields() -> dict[str, Any]:
    """Each provider has NAME_MODEL, NAME_BASE_URL and, if it takes one, NAME_API_KEY."""
    fields: dict[str, Any] = {}
    for name, vendor in VENDORS.items():
        fields[f"{name}_model"] = str | None, None
        fields[f"{name}_base_url"] = str if vendor.base_url else str | None, vendor.base_url
        if vendor.takes_key:
            fields[f"{name}_api_key"] = SecretStr | None, None
    return fields


def _items(given: Any) -> list[str]:
    return given.replace(",", " ").split() if isinstance(given, str) else list(given or ())


if TYPE_CHECKING:
    ProviderName = str
    ProviderSettings = BaseModel
else:
    ProviderName = Literal[(*VENDORS, QUOTES)]
    ProviderSettings = create_model("ProviderSettings", **_provider_fields())


class Settings(ProviderSettings):
    """`Settings()` gives the defaults; only `Settings.from_env()` looks at the environment."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("footnote", appauthor=False))
    cache_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path("footnote", appauthor=False))
    collection: str = "My documents"
    url: str | None = None
    token: SecretStr | None = None
    root_path: str = Field(default="", pattern=r"^(/[\w.~-]+)*/?$")
    allowed_hosts: frozenset[str] | None = None
    allowed_origins: frozenset[str] | None = None

    llm_provider: ProviderName | None = None
    llm_wait: Wait | None = None
    llm_max_tokens: int | None = Field(default=None, gt=0)
    temperature: float | None = Field(default=None, ge=0, le=2)
    context_window: int | None = Field(default=None, ge=1024)
    top_k_chunks: int | None = Field(default=None, gt=0, le=50)

    ollama_host: str | None = None
    anthropic_workspace_id: str | None = None
    compatible_capabilities: frozenset[Capability] | None = None

    embedding_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    multilingual_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    rerank_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    check_model: str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    multilingual_check_model: str = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
    reader_model: str = "deepset/tinyroberta-squad2"
    speech_model: str = "openai/whisper-small"
    chunk_strategy: Literal["structure", "paragraph", "fixed"] = "structure"
    chunk_size: int = Field(default=1100, ge=100, le=8000)
    chunk_overlap: int = Field(default=0, ge=0)
    multi_query: bool = False
    hyde: bool = False
    hf_endpoint: str = "https://huggingface.co"

    review_provider: ProviderName | None = None
    review_model: str | None = None
    review_always: bool = False

    qdrant_url: str | None = None
    qdrant_api_key: SecretStr | None = None
    qdrant_shards: int | None = Field(default=None, gt=0)
    qdrant_replicas: int | None = Field(default=None, gt=0)
    qdrant_quantization: Literal["none", "int8", "binary"] | None = None
    qdrant_on_disk: bool | None = None
    qdrant_oversampling: float = Field(default=4, ge=1, le=100)
    qdrant_batch_size: int = Field(default=128, gt=0, le=2048)
    qdrant_retries: int = Field(default=3, ge=0, le=10)
    database_url: SecretStr | None = None

    link_private_hosts: frozenset[str] | None = None

    log_format: Literal["auto", "json", "text"] = "auto"
    max_answers: int = Field(default=64, gt=0)
    max_queued_files: int = Field(default=20_000, gt=0)
    max_upload_mb: int = Field(default=2048, gt=0)

    # Every other NAME_MODEL in the environment: a role of local model needs no field here.
    _models: dict[str, str] = PrivateAttr(default_factory=dict)

    def local_model(self, setting: str) -> str | None:
        return getattr(self, setting, None) or self._models.get(self.variable(setting))

    @property
    def shared(self) -> bool:
        """Whether several processes may use the library at once."""
        return bool(self.database_url and self.qdrant_url)

    @field_validator("data_dir", "cache_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().absolute()

    @field_validator("llm_provider", "llm_wait", "review_provider", mode="before")
    @classmethod
    def _any_case(cls, name: Any) -> Any:
        return name.lower() if isinstance(name, str) else name

    @field_validator("compatible_capabilities", mode="before")
    @classmethod
    def _listed(cls, names: Any) -> Any:
        return set(names.lower().replace(",", " ").split()) - {"none"} if isinstance(names, str) else names

    @field_validator("link_private_hosts", mode="before")
    @classmethod
    def _hosts(cls, given: Any) -> Any:
        hosts = _items(given)
        if any("/" in host or "*" in host for host in hosts):
            raise ValueError("list hosts, such as wiki.example or 10.0.0.5:8080, and no addresses or ranges")
        return {host.lower().rstrip(".") for host in hosts}

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _host_names(cls, given: Any) -> Any:
        names = {None if {"/", "*"} & set(host) else urlsplit(f"//{host}").hostname for host in _items(given)}
        if None in names:
            raise ValueError("list names, such as host.docker.internal, with no http:// and no *")
        return names

    @field_validator("allowed_origins", mode="before")
    @classmethod
    def _origins(cls, given: Any) -> Any:
        """As a browser spells them."""
        origins = set()
        for each in _items(given):
            parts = urlsplit(each.lower())
            if not (parts.scheme and parts.hostname) or parts.path.strip("/") or "*" in each:
                raise ValueError("list origins, such as app://obsidian.md, with no path and no *")
            usual_port = {"http": ":80", "https": ":443"}.get(parts.scheme, "")
            origins.add(f"{parts.scheme}://{parts.netloc.removesuffix(usual_port)}")
        return origins

    @field_validator("chunk_overlap")
    @classmethod
    def _leaves_room(cls, overlap: int, info: ValidationInfo) -> int:
        if 2 * overlap > info.data.get("chunk_size", 2 * overlap):
            raise ValueError("it must be at most half of CHUNK_SIZE")
        return overlap

    @classmethod
    def variable(cls, field: str) -> str:
        return f"RAG_{field.upper()}" if field in PREFIXED else field.upper()

    @classmethod
    def from_env(cls, environment: Mapping[str, str | None] | None = None, **overrides: Any) -> Self:
        """Read `.env` in the working folder, then the process's environment, which wins. Blank is unset."""
        if environment is None:
            # Notepad writes a byte order mark, which would become part of the first name.
            environment = {**dotenv_values(".env", encoding="utf-8-sig"), **os.environ}
        given = {field: (environment.get(cls.variable(field)) or "").strip() for field in cls.model_fields}
        try:
            settings = cls.model_validate(
                {field: value for field, value in given.items() if value} | overrides
            )
        except ValidationError as error:
            fault = error.errors()[0]
            name = cls.variable(str(fault["loc"][0]))
            raise InvalidInput(f"{name} cannot be {fault['input']!r}. {fault['msg']}.") from None
        others = environment.keys() - map(cls.variable, cls.model_fields)
        settings._models = {
            name: (environment[name] or "").strip() for name in others if name.endswith("_MODEL")
        }
        return settings


# A provider named "qdrant" would be sent QDRANT_API_KEY.
if _taken := sorted(Settings.__annotations__.keys() & ProviderSettings.model_fields.keys()):
    raise ImportError(f"{_taken[0].upper()} already means something else. Give the provider another name.")
