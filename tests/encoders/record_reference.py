"""Records reference.json, the outputs of the original models on torch.

Run it in an environment of its own: pip install torch transformers
"""

import json
from pathlib import Path

import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

QUERY = "When does the ferry leave in winter?"
PASSAGES = [
    "From November to March the ferry departs at 7:40 and 15:10, weather permitting.",
    "Die Fähre fährt im Winter zweimal täglich. 冬季渡轮每天两班。",
    "Quarterly revenue rose 12% to $4.3 million, while costs were flat.",
    # Longer than every model's window.
    " ".join(f"Berth {number} is inspected on day {number * 3} of the season." for number in range(70)),
]
# name: window, query prefix, passage prefix, as each model's card gives them
EMBEDDERS = {
    "sentence-transformers/all-MiniLM-L6-v2": (256, "", ""),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (128, "", ""),
    "intfloat/e5-small-v2": (512, "query: ", "passage: "),
}
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
CHECKER = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
CLAIMS = ["The ferry runs in winter.", "Revenue fell.", "Berth 2 is inspected on day 6."]


def rounded(vector):
    return [round(value, 4) for value in torch.nn.functional.normalize(vector, dim=0).tolist()]


def embed(name, window, query_prefix, passage_prefix):
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    texts = [query_prefix + QUERY, *(passage_prefix + passage for passage in PASSAGES)]
    inputs = [tokenizer(text, truncation=True, max_length=window, return_tensors="pt") for text in texts]
    query, *passages = [model(**given).last_hidden_state[0] for given in inputs]
    return {
        "query": rounded(query.mean(0)),
        "passages": [rounded(states.mean(0)) for states in passages],
        "query_cls": rounded(query[0]),
        "query_max": rounded(query.amax(0)),
        "tokens": [len(tokenizer.tokenize(passage)) for passage in PASSAGES],
    }


def rerank():
    tokenizer = AutoTokenizer.from_pretrained(RERANKER)
    model = AutoModelForSequenceClassification.from_pretrained(RERANKER)
    inputs = [tokenizer(QUERY, passage, truncation=True, return_tensors="pt") for passage in PASSAGES]
    return [round(model(**given).logits.item(), 4) for given in inputs]


def entail():
    tokenizer = AutoTokenizer.from_pretrained(CHECKER)
    model = AutoModelForSequenceClassification.from_pretrained(CHECKER)
    recorded = []
    for premise in PASSAGES:
        for claim in CLAIMS:
            given = tokenizer(premise, claim, truncation=True, max_length=512, return_tensors="pt")
            odds = model(**given).logits[0].log_softmax(0).tolist()
            named = {model.config.id2label[index]: round(value, 4) for index, value in enumerate(odds)}
            recorded.append({"premise": PASSAGES.index(premise), "claim": claim, **named})
    return recorded


if __name__ == "__main__":
    with torch.inference_mode():
        embedders = {name: embed(name, *recipe) for name, recipe in EMBEDDERS.items()}
        reference = {"query": QUERY, "passages": PASSAGES, "embedders": embedders, "logits": rerank()}
        reference["entailment"] = entail()
    text = json.dumps(reference, ensure_ascii=False, separators=(",", ":"))
    Path(__file__).with_name("reference.json").write_text(text + "\n", encoding="utf-8")
