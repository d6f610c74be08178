"""The caller's choices, which hold even when another process does the work."""

from rag.vendors import VENDORS
from ui.cli.client import Client


def collection(client: Client, given: str | None) -> str | None:
    """None leaves it to the owner of the data folder."""
    if given is None and "collection" in client.settings.model_fields_set:
        return client.settings.collection
    return given


def provider_and_model(
    client: Client, provider: str | None = None, model: str | None = None
) -> tuple[str | None, str | None]:
    provider = provider or client.settings.llm_provider
    models = {name: getattr(client.settings, f"{name}_model") for name in VENDORS}
    if model is None and any(models.values()):
        # A model's name belongs to one provider, so it matters which one will answer.
        provider = provider or client.get("/rag/provider")["provider"]
        model = models.get(provider)
    return provider, model
